#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "ir/expr/dtype.h"
#include "relax/frontend/import_options.h"
#include "relax/frontend/llm/matrix.h"

namespace kiln::relax::llm {

// LanguageOptions, parsed and with their defaults.
struct Settings {
  static absl::StatusOr<Settings> Of(const LanguageOptions& options);

  // This shard's part of `count` things, which it takes in runs of `granule`.
  Range ShareOf(int64_t count, int64_t granule = 1) const;

  int bits = 0;  // With 0, weights stay as they are stored.
  int64_t group_size = 32;
  DType cache_type = kFloat32;
  int64_t shard = 0, shards = 1;
};

}  // namespace kiln::relax::llm
