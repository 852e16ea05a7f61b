#include "codegen/link/parts.h"

#include <algorithm>

#include "absl/log/check.h"
#include "ffi/artifact.h"
#include "ffi/checksum.h"
#include "ffi/weights_pack.h"
#include "ir/node/status.h"

namespace kiln::codegen {
namespace {

// Code reaches its data by offsets of 32 bits.
constexpr uint64_t kMostDataBytes = uint64_t{2000} << 20;

// Returns their checksum.
absl::StatusOr<uint64_t> AppendWeights(std::vector<PlacedWeight> weights, int64_t total_bytes, AppendBytes append) {
  std::erase_if(weights, [](const PlacedWeight& weight) { return weight.array.bytes() == 0; });
  std::ranges::sort(weights, {}, &PlacedWeight::offset);
  ffi::Checksum checksum;
  const auto add = [&](std::string_view bytes) {
    checksum.Add(bytes);
    return append(bytes);
  };
  int64_t end = 0;
  for (const auto& [offset, array] : weights) {
    CHECK_GE(offset, end) << "weights overlap";
    KILN_RETURN_IF_ERROR(add(std::string(offset - end, '\0')));
    KILN_RETURN_IF_ERROR(add({reinterpret_cast<const char*>(array.data()), static_cast<size_t>(array.bytes())}));
    end = offset + array.bytes();
  }
  KILN_RETURN_IF_ERROR(add(std::string(total_bytes - end, '\0')));
  return checksum.value();
}

}  // namespace

int64_t ArtifactParts::weights_bytes() const {
  int64_t bytes = 0;
  for (const auto& [offset, array] : weights) bytes = std::max(bytes, offset + array.bytes());
  return bytes;
}

Payload::Payload(const ArtifactParts& parts) {
  if (!parts.metadata.separate_weights) {
    weights_ = parts.weights;
    weights_bytes_ = parts.weights_bytes();
  }
  prefix_ = ffi::EncodePayloadPrefix(parts.metadata, weights_bytes_);
}

absl::Status Payload::AppendAfter(std::string_view library, AppendBytes append) const {
  KILN_RETURN_IF_ERROR(append(library));
  KILN_RETURN_IF_ERROR(append(prefix_));
  KILN_ASSIGN_OR_RETURN(const uint64_t checksum, AppendWeights(weights_, weights_bytes_, append));
  return append(ffi::EncodeTrailer(library, bytes(), checksum));
}

absl::StatusOr<std::string> Payload::AsData() const {
  if (bytes() > kMostDataBytes) {
    return Error("this kind of library cannot hold ", bytes() >> 20, " MiB of weights; use --separate-weights");
  }
  std::string data;
  data.reserve(bytes() + sizeof(ffi::Trailer));
  KILN_RETURN_IF_ERROR(AppendAfter("", [&](std::string_view part) {
    data += part;
    return absl::OkStatus();
  }));
  return data;
}

absl::Status WritePack(const ArtifactParts& parts, AppendBytes append) {
  const ffi::SeparateWeights& wanted = parts.metadata.separate_weights.value();
  KILN_RETURN_IF_ERROR(append(ffi::EncodePackHeader(wanted)));
  KILN_ASSIGN_OR_RETURN(const uint64_t checksum, AppendWeights(parts.weights, wanted.bytes, append));
  return append(ffi::EncodePackTrailer(checksum));
}

int64_t PackBytes(const ArtifactParts& parts) {
  const ffi::SeparateWeights& wanted = parts.metadata.separate_weights.value();
  return std::ssize(ffi::EncodePackHeader(wanted)) + wanted.bytes + std::ssize(ffi::EncodePackTrailer(0));
}

}  // namespace kiln::codegen
