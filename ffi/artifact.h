// The layout of an artifact, which the linker writes and the runtime reads:
//
//   library | padding | PayloadHeader, metadata, padding, weights | Trailer
//                     ^-------------------payload-----------------^
//
// The trailer locates the payload without knowledge of the library's format, so an artifact is checked before it is
// loaded, and can be inspected on any machine. Integers are little-endian.
//
//   ELF             The last PT_LOAD segment is patched after linking to map the payload read-only.
//   WebAssembly     The padding and all that follows it are the last custom section.
//   Mach-O, static  Nothing may follow these, so the payload and the trailer are constant data within them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "ffi/error.h"
#include "ffi/metadata.h"

namespace kiln::ffi {

inline constexpr char kModelSymbol[] = "__kiln_model";  // A KilnLinkedModel.
inline constexpr char kShimSymbol[] = "__tvm_ffi_main";

// The file offset of the payload is a multiple of the largest page size among the targets.
inline constexpr uint64_t kPayloadAlignment = 64 * 1024;
// The offset of the weights in the payload is a multiple of this.
inline constexpr uint64_t kWeightsAlignment = 4 * 1024;

// `magic` and `version` keep their place in every version of these two.
struct PayloadHeader {
  uint64_t magic;
  uint64_t version;
  uint64_t metadata_bytes;  // The metadata follows the header.
  uint64_t metadata_checksum;
  uint64_t weights_offset;  // From the start of the payload.
  uint64_t weights_bytes;
};

struct Trailer {
  uint64_t weights_checksum;
  uint64_t library_checksum;  // Of all that precedes the payload.
  uint64_t payload_offset;
  uint64_t payload_bytes;
  uint64_t version;
  uint64_t magic;
};

// The part of the payload that precedes the weights, padding included.
std::string EncodePayloadPrefix(const Metadata& metadata, uint64_t weights_bytes);

// `library` is all that precedes the payload: already patched and padded. It is empty if the payload lies within it.
std::string EncodeTrailer(std::string_view library, uint64_t payload_bytes, uint64_t weights_checksum);

struct Payload {
  Metadata metadata;
  std::string_view weights;
};

enum class Container : uint8_t { kElf, kMachO, kWebAssembly, kStaticLibrary };

// Going by the start of `file`.
std::optional<Container> ContainerOf(std::string_view file);

// Checks the bytes of a whole file and finds its payload. Does not touch the weights, so `file` is best mapped.
Result<Payload> ParseArtifact(std::string_view file);

// The same, but it also reads the weights and checks them.
Result<Payload> ParseArtifactAndWeights(std::string_view file);

// For a library that is already loaded, given its KilnLinkedModel's `payload`.
Result<Payload> ParseLoadedPayload(const void* address);

}  // namespace kiln::ffi
