// A library and its pack of weights in one ustar archive, which the runtime loads as it is.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "ffi/error.h"

namespace kiln::ffi {

// An archive is its members, each with its header before it and its padding after it, and then its end. A name has
// fewer than 100 bytes.
std::string EncodeMemberHeader(std::string_view name, uint64_t bytes);
std::string EncodeMemberPadding(uint64_t bytes);
std::string EncodeBundleEnd();

// The first member of that name in an archive.
std::optional<std::string_view> FindMember(std::string_view file, std::string_view name);

struct Bundle {
  std::string_view library;
  std::optional<std::string_view> pack;
};

// The parts of an archive, known by their contents. Any other file is taken for a library alone. A part that is cut
// short stays so, for its own reader to refuse. Two of a kind are an error.
Result<Bundle> Unbundle(std::string_view file);

// Whether `file` starts as an artifact does, and so is not a model.
bool LooksLikeArtifact(std::string_view file);

}  // namespace kiln::ffi
