// The file that holds an artifact's weights when they are kept apart, in the layout that its code expects:
//
//   magic, version, code fingerprint, size | padding to 4 KiB | weights | their checksum
//
// Each number has 8 bytes, little-endian.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ffi/error.h"
#include "ffi/metadata.h"

namespace kiln::ffi {

inline constexpr std::string_view kPackMagic = "KILNPACK";
inline constexpr std::string_view kPackSuffix = ".weights";

// What precedes the weights, and what follows them.
std::string EncodePackHeader(const SeparateWeights& wanted);
std::string EncodePackTrailer(uint64_t weights_checksum);

// The weights, if `file` was made for the artifact that wants them. It does not touch them.
Result<std::string_view> ParsePack(std::string_view file, const SeparateWeights& wanted);

// The same, but it also reads the weights and checks them.
Result<std::string_view> ParsePackAndWeights(std::string_view file, const SeparateWeights& wanted);

// Where an artifact's weights are unless its user says otherwise: "model.so.weights" for "model.so".
std::string DefaultPackPath(std::string_view artifact_path);

}  // namespace kiln::ffi
