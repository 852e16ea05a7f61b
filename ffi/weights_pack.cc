#include "ffi/weights_pack.h"

#include "ffi/artifact.h"
#include "ffi/checksum.h"
#include "ffi/records.h"

namespace kiln::ffi {
namespace {

constexpr uint64_t kPackVersion = 1;

struct Fields {
  uint64_t version;
  int64_t code_fingerprint;
  int64_t bytes;
};

Error Refusal(const char* why) { return {kKilnArtifactError, why}; }

}  // namespace

std::string EncodePackHeader(const SeparateWeights& wanted) {
  std::string header = std::string(kPackMagic) + BytesOf(Fields{kPackVersion, wanted.code_fingerprint, wanted.bytes});
  header.resize(kWeightsAlignment);
  return header;
}

std::string EncodePackTrailer(uint64_t weights_checksum) { return BytesOf(weights_checksum); }

Result<std::string_view> ParsePack(std::string_view file, const SeparateWeights& wanted) {
  constexpr size_t kOverhead = kWeightsAlignment + sizeof(uint64_t);
  if (!file.starts_with(kPackMagic)) return Refusal("not a pack of weights; `kiln pack-weights` makes one");
  if (file.size() < kOverhead) return Refusal("the pack is truncated");
  const auto fields = ReadAt<Fields>(file.data() + kPackMagic.size());
  if (fields.version != kPackVersion) return Error{kKilnUnsupportedError, "the pack needs a newer Kiln"};
  if (fields.code_fingerprint != wanted.code_fingerprint || fields.bytes != wanted.bytes) {
    return Refusal("the pack was made for another artifact; make one for this with `kiln pack-weights`");
  }
  if (file.size() - kOverhead != static_cast<uint64_t>(fields.bytes))
    return Refusal("the pack is truncated or damaged");
  return file.substr(kWeightsAlignment, fields.bytes);
}

Result<std::string_view> ParsePackAndWeights(std::string_view file, const SeparateWeights& wanted) {
  Result<std::string_view> weights = ParsePack(file, wanted);
  if (!weights.ok() || file.ends_with(EncodePackTrailer(Checksum::Of(*weights)))) return weights;
  return Refusal("the pack is damaged: its weights fail the checksum");
}

std::string DefaultPackPath(std::string_view artifact_path) { return std::string(artifact_path).append(kPackSuffix); }

}  // namespace kiln::ffi
