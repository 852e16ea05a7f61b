#include "relax/frontend/llm/matrix.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>

namespace kiln::relax::llm {
namespace {

// Scaling the shifted bits mends their exponent, and normalises those that were subnormal.
float FromHalf(uint32_t bits) {
  const uint32_t magnitude = (bits & 0x7FFF) << 13;
  const uint32_t scaled = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) * 0x1p112F);
  const bool is_finite = (bits & 0x7C00) != 0x7C00;
  return std::bit_cast<float>((is_finite ? scaled : magnitude | 0x7F800000) | (bits & 0x8000) << 16);
}

template <class Element>
void Transpose(const Array& from, const Array& to) {
  constexpr int64_t kBand = 32;
  const int64_t rows = from.shape()[0], columns = from.shape()[1];
  const Element* source = from.values<Element>().data();
  Element* target = to.values<Element>().data();
  for (int64_t first = 0; first < rows; first += kBand) {
    for (int64_t column = 0; column < columns; ++column) {
      for (int64_t row = first; row < std::min(rows, first + kBand); ++row)
        target[column * rows + row] = source[row * columns + column];
    }
  }
}

}  // namespace

void ReadRow(const Array& matrix, int64_t row, std::span<float> to) {
  const int64_t columns = matrix.shape()[1];
  if (matrix.dtype() == kFloat32) {
    std::ranges::copy(matrix.values<float>().subspan(row * columns, columns), to.begin());
    return;
  }
  const auto halves = matrix.values<uint16_t>().subspan(row * columns, columns);
  if (matrix.dtype() == kFloat16) {
    std::ranges::transform(halves, to.begin(), FromHalf);
  } else {
    std::ranges::transform(halves, to.begin(), [](uint32_t bits) { return std::bit_cast<float>(bits << 16); });
  }
}

Array Part(const Array& matrix, Range rows, Range columns) {
  const int64_t element = matrix.dtype().bytes(), stride = matrix.shape()[1] * element;
  std::byte* first = matrix.data() + rows.begin * stride + columns.begin * element;
  if (columns.size == matrix.shape()[1])
    return {matrix.dtype(), {rows.size, columns.size}, {std::make_shared<Array>(matrix), first}};
  Array part = Array::Zeros(matrix.dtype(), {rows.size, columns.size});
  for (int64_t row = 0; row < rows.size; ++row)
    std::memcpy(part.data() + row * columns.size * element, first + row * stride, columns.size * element);
  return part;
}

Array Transposed(const Array& matrix) {
  Array turned = Array::Zeros(matrix.dtype(), {matrix.shape()[1], matrix.shape()[0]});
  matrix.dtype() == kFloat32 ? Transpose<uint32_t>(matrix, turned) : Transpose<uint16_t>(matrix, turned);
  return turned;
}

Array AsFloat32(const Array& matrix) {
  if (matrix.dtype() == kFloat32) return matrix;
  Array wide = Array::Zeros(kFloat32, matrix.shape());
  for (int64_t row = 0; row < matrix.shape()[0]; ++row)
    ReadRow(matrix, row, wide.values<float>().subspan(row * matrix.shape()[1]));
  return wide;
}

Array Stacked(std::vector<Array> matrices) {
  if (matrices.size() == 1) return matrices[0];
  if (std::ranges::count(matrices, matrices[0].dtype(), &Array::dtype) != std::ssize(matrices))
    std::ranges::transform(matrices, matrices.begin(), AsFloat32);
  int64_t rows = 0;
  for (const Array& matrix : matrices) rows += matrix.shape()[0];
  Array stack = Array::Zeros(matrices[0].dtype(), {rows, matrices[0].shape()[1]});
  std::byte* end = stack.data();
  for (const Array& matrix : matrices) end = std::copy_n(matrix.data(), matrix.bytes(), end);
  return stack;
}

}  // namespace kiln::relax::llm
