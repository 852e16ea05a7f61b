#include "relax/frontend/llm/settings.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "ir/node/status.h"

namespace kiln::relax::llm {
namespace {

constexpr int64_t kLeastGroup = 32, kLargestGroup = 1024;
constexpr int64_t kMostShards = 1024;

absl::StatusOr<DType> CacheTypeNamed(std::string_view name) {
  for (const DType dtype : {kFloat32, kFloat16, kBFloat16}) {
    if (dtype.name() == name) return dtype;
  }
  return Error("--cache-type takes float32, float16 or bfloat16, not `", name, "`");
}

}  // namespace

absl::StatusOr<Settings> Settings::Of(const LanguageOptions& options) {
  Settings settings;
  if (!options.quantize.empty()) {
    if (options.quantize != "int4" && options.quantize != "int8")
      return Error("--quantize takes int8 or int4, not `", options.quantize, "`");
    settings.bits = options.quantize == "int4" ? 4 : 8;
    settings.cache_type = kFloat16;
  }
  if (!options.group_size.empty()) {
    int64_t& size = settings.group_size;
    if (settings.bits == 0) return Error("--group-size needs --quantize");
    if (!absl::SimpleAtoi(options.group_size, &size) || size < kLeastGroup || size > kLargestGroup ||
        size % kLeastGroup != 0)
      return Error("--group-size takes a multiple of ", kLeastGroup, " up to ", kLargestGroup, ", not `",
                   options.group_size, "`");
  }
  if (!options.cache_type.empty()) {
    KILN_ASSIGN_OR_RETURN(settings.cache_type, CacheTypeNamed(options.cache_type));
  }
  if (!options.shard.empty()) {
    const std::pair<std::string_view, std::string_view> parts = absl::StrSplit(options.shard, absl::MaxSplits('/', 1));
    if (!absl::SimpleAtoi(parts.first, &settings.shard) || !absl::SimpleAtoi(parts.second, &settings.shards) ||
        settings.shard < 0 || settings.shard >= settings.shards || settings.shards > kMostShards) {
      return Error("--shard takes RANK/COUNT with the rank counted from 0, such as 0/2, not `", options.shard, "`");
    }
  }
  return settings;
}

Range Settings::ShareOf(int64_t count, int64_t granule) const {
  const int64_t runs = (count + granule - 1) / granule;
  const auto start_of = [&](int64_t rank) { return std::min(count, runs * rank / shards * granule); };
  return {start_of(shard), start_of(shard + 1) - start_of(shard)};
}

}  // namespace kiln::relax::llm
