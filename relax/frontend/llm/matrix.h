#pragma once

// Cuts and joins matrices of weights, whose elements are floats of up to 32 bits.

#include <cstdint>
#include <span>
#include <vector>

#include "ir/expr/array.h"

namespace kiln::relax::llm {

struct Range {
  int64_t begin = 0, size = 0;

  Range Times(int64_t factor) const { return {begin * factor, size * factor}; }
};

void ReadRow(const Array& matrix, int64_t row, std::span<float> to);

// With the columns whole, it shares its bytes.
Array Part(const Array& matrix, Range rows, Range columns);

Array Transposed(const Array& matrix);
Array AsFloat32(const Array& matrix);

// One below the other.
Array Stacked(std::vector<Array> matrices);

}  // namespace kiln::relax::llm
