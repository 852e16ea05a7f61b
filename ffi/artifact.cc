#include "ffi/artifact.h"

#include <optional>
#include <utility>

#include "ffi/checksum.h"
#include "ffi/records.h"

namespace kiln::ffi {
namespace {

constexpr uint64_t kPayloadMagic = 0x4441'4f4c'4e4c'494b;  // "KILNLOAD"
constexpr uint64_t kTrailerMagic = 0x4c49'4154'4e4c'494b;  // "KILNTAIL"

bool Fits(uint64_t offset, uint64_t size, uint64_t limit) { return offset <= limit && size <= limit - offset; }

uint64_t WeightsOffset(uint64_t metadata_bytes) {
  return (sizeof(PayloadHeader) + metadata_bytes + kWeightsAlignment - 1) / kWeightsAlignment * kWeightsAlignment;
}

Error Damaged(const std::string& how) { return {kKilnArtifactError, "the artifact is damaged: " + how}; }

MaybeError CheckVersion(uint64_t version) {
  if (version == kFormatVersion) return std::nullopt;
  return Error{kKilnUnsupportedError, "the artifact has format version " + std::to_string(version) +
                                          ", but this Kiln reads " + std::to_string(kFormatVersion) +
                                          "; compile the model again"};
}

Result<Payload> ParsePayload(const char* start, uint64_t limit) {
  if (limit < sizeof(PayloadHeader)) return Damaged("its payload has no header");
  const auto header = ReadAt<PayloadHeader>(start);
  if (header.magic != kPayloadMagic) return Damaged("its payload has no header");
  if (MaybeError error = CheckVersion(header.version)) return *error;
  if (!Fits(header.weights_offset, header.weights_bytes, limit) ||
      !Fits(sizeof(header), header.metadata_bytes, header.weights_offset) ||
      header.weights_offset != WeightsOffset(header.metadata_bytes)) {
    return Damaged("the sizes in its header do not add up");
  }
  const std::string_view encoded(start + sizeof(header), header.metadata_bytes);
  if (Checksum::Of(encoded) != header.metadata_checksum) return Damaged("its metadata fails the checksum");
  Result<Metadata> metadata = DecodeMetadata(encoded);
  if (!metadata.ok()) return metadata.error();
  if (metadata->entries.empty()) return Damaged("its metadata describes no entry");
  return Payload{std::move(*metadata), {start + header.weights_offset, header.weights_bytes}};
}

Error NoPayload() { return {kKilnArtifactError, "not a Kiln artifact, or one that was truncated or stripped"}; }

// Cuts `file` down to what the trailer describes, which is all of it unless the payload lies within the library.
std::string_view WithoutSurroundings(std::string_view file, Container container) {
  if (container == Container::kElf || container == Container::kWebAssembly) return file;
  const size_t start = file.find(BytesOf(kPayloadMagic));
  if (!Fits(start, sizeof(PayloadHeader), file.size())) return {};
  const auto header = ReadAt<PayloadHeader>(file.data() + start);
  return file.substr(start, header.weights_offset + header.weights_bytes + sizeof(Trailer));
}

Result<Payload> Parse(std::string_view file, bool checks_weights) {
  const std::optional<Container> container = ContainerOf(file);
  if (!container) return Error{kKilnArtifactError, "not a Kiln artifact"};
  file = WithoutSurroundings(file, *container);
  if (file.size() <= sizeof(Trailer)) return NoPayload();
  if (const auto header = ReadAt<PayloadHeader>(file.data()); header.magic == kPayloadMagic) {
    if (MaybeError error = CheckVersion(header.version)) return *error;
  }
  const size_t body_bytes = file.size() - sizeof(Trailer);
  const auto trailer = ReadAt<Trailer>(file.data() + body_bytes);
  if (trailer.magic != kTrailerMagic) return NoPayload();
  if (MaybeError error = CheckVersion(trailer.version)) return *error;
  if (!Fits(trailer.payload_offset, trailer.payload_bytes, body_bytes)) return Damaged("a part of it is missing");
  if (Checksum::Of(file.substr(0, trailer.payload_offset)) != trailer.library_checksum) {
    return Damaged("its code fails the checksum");
  }
  Result<Payload> payload = ParsePayload(file.data() + trailer.payload_offset, trailer.payload_bytes);
  if (payload.ok() && checks_weights && Checksum::Of(payload->weights) != trailer.weights_checksum) {
    return Damaged("its weights fail the checksum");
  }
  return payload;
}

}  // namespace

std::string EncodePayloadPrefix(const Metadata& metadata, uint64_t weights_bytes) {
  const std::string encoded = EncodeMetadata(metadata);
  const PayloadHeader header = {
      .magic = kPayloadMagic,
      .version = kFormatVersion,
      .metadata_bytes = encoded.size(),
      .metadata_checksum = Checksum::Of(encoded),
      .weights_offset = WeightsOffset(encoded.size()),
      .weights_bytes = weights_bytes,
  };
  std::string prefix = BytesOf(header) + encoded;
  prefix.resize(header.weights_offset);
  return prefix;
}

std::string EncodeTrailer(std::string_view library, uint64_t payload_bytes, uint64_t weights_checksum) {
  return BytesOf(Trailer{
      .weights_checksum = weights_checksum,
      .library_checksum = Checksum::Of(library),
      .payload_offset = library.size(),
      .payload_bytes = payload_bytes,
      .version = kFormatVersion,
      .magic = kTrailerMagic,
  });
}

std::optional<Container> ContainerOf(std::string_view file) {
  if (file.starts_with("\177ELF")) return Container::kElf;
  if (file.starts_with("\xcf\xfa\xed\xfe")) return Container::kMachO;
  if (file.starts_with(std::string_view("\0asm", 4))) return Container::kWebAssembly;
  if (file.starts_with("!<arch>\n")) return Container::kStaticLibrary;
  return std::nullopt;
}

Result<Payload> ParseArtifact(std::string_view file) { return Parse(file, /*checks_weights=*/false); }

Result<Payload> ParseArtifactAndWeights(std::string_view file) { return Parse(file, /*checks_weights=*/true); }

Result<Payload> ParseLoadedPayload(const void* address) {
  return ParsePayload(static_cast<const char*>(address), UINT64_MAX);
}

}  // namespace kiln::ffi
