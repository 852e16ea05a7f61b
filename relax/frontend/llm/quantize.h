#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "ir/expr/array.h"

namespace kiln::relax::llm {

struct Quantized {
  Array codes, scales;
};

// As GroupedLinear takes a matrix. Its rows are padded with zeros to whole groups. Fails if a weight is not finite.
absl::StatusOr<Quantized> QuantizeForProducts(const Array& matrix, int bits, int64_t group_size);

// As int8 codes (row, group, element) that are just multiplied by their scales (row, group, 1).
absl::StatusOr<Quantized> QuantizeForLookUps(const Array& matrix, int64_t group_size);

}  // namespace kiln::relax::llm
