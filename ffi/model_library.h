// What Kiln adds to an archive in the Model Library Format, so that a client knows the model in a board's firmware.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ffi/error.h"
#include "ffi/metadata.h"

namespace kiln::ffi {

// Encoded Metadata of one entry, whose one attachment is a fingerprint of the code and the weights.
inline constexpr std::string_view kModelLibraryMember = "kiln/metadata";
inline constexpr std::string_view kFingerprintAttachment = "fingerprint";

// Nothing unless `file` is such an archive.
std::optional<Result<Metadata>> ReadModelLibrary(std::string_view file);

inline const std::string& FingerprintOf(const Metadata& model) { return model.attachments.front().bytes; }

}  // namespace kiln::ffi
