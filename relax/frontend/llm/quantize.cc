// Scales are bfloat16, which has the range for any weights. Its few digits cost nothing, since the codes are chosen for
// the scale as it is stored.
#include "relax/frontend/llm/quantize.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "ir/node/status.h"
#include "ir/parallel/parallel_for.h"
#include "relax/frontend/llm/matrix.h"
#include "relax/op/linear.h"

namespace kiln::relax::llm {
namespace {

constexpr size_t kLanes = 8;  // Of the sums, which the compiler may not reorder itself.
constexpr float kLeastPeak = 1e-30F;

// Where the largest weight may fall, in steps beyond the lowest code.
constexpr auto kOvershoots = std::to_array({0.0F, -1.0F, -0.75F, -0.5F, -0.25F, 0.25F, 0.5F, 0.75F});

uint16_t BitsOf(float scale) { return (std::bit_cast<uint32_t>(scale) + 0x8000) >> 16; }
float AsStored(float scale) { return std::bit_cast<float>(uint32_t{BitsOf(scale)} << 16); }

// From -`zero` up to `zero` - 1.
float CodeOf(float steps, float zero) {
  constexpr float kRounder = 0x1.8p23F;
  return std::min(std::max(steps, -zero), zero - 1) + kRounder - kRounder;
}

float ErrorOf(std::span<const float> group, float scale, float zero) {
  const float inverse = 1 / scale;
  std::array<float, kLanes> sums = {};
  for (size_t first = 0; first < group.size(); first += kLanes) {
    for (size_t lane = 0; lane < kLanes; ++lane) {
      const float weight = group[first + lane], error = weight - CodeOf(weight * inverse, zero) * scale;
      sums[lane] += error * error;
    }
  }
  float total = 0;
  for (const float sum : sums) total += sum;
  return total;
}

// Its sign gives the largest weight the side that has one code more.
float ChooseScale(std::span<const float> group, float zero) {
  const auto [lowest, highest] = std::ranges::minmax(group);
  const float peak = -lowest > highest ? lowest : std::max(highest, kLeastPeak);
  float best = AsStored(peak / -zero), least = std::numeric_limits<float>::infinity();
  for (const float overshoot : kOvershoots) {
    const float scale = AsStored(peak / -(zero + overshoot)), error = ErrorOf(group, scale, zero);
    if (error < least) std::tie(best, least) = std::pair(scale, error);
  }
  return best;
}

// Gives the scales, and hands over the signed codes of each row.
absl::StatusOr<Array> Quantize(const Array& matrix, int bits, int64_t group_size,
                               absl::FunctionRef<void(int64_t row, std::span<const float> codes)> store) {
  const int64_t groups = (matrix.shape()[1] + group_size - 1) / group_size;
  const auto zero = static_cast<float>(1 << (bits - 1));
  Array scales = Array::Zeros(kBFloat16, {matrix.shape()[0], groups});
  std::atomic<bool> is_finite = true;
  ParallelFor(matrix.shape()[0], UsableCpus(), [&](size_t index, int /*worker*/) {
    const auto row = static_cast<int64_t>(index);
    std::vector<float> values(groups * group_size);
    ReadRow(matrix, row, values);
    if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
      is_finite = false;
      return;
    }
    for (int64_t group = 0; group < groups; ++group) {
      const std::span<float> members = std::span(values).subspan(group * group_size, group_size);
      const float scale = ChooseScale(members, zero), inverse = 1 / scale;
      scales.values<uint16_t>()[row * groups + group] = BitsOf(scale);
      for (float& value : members) value = CodeOf(value * inverse, zero);
    }
    store(row, values);
  });
  if (!is_finite) return Error("it has a NaN or an infinity, which cannot be quantised");
  return scales;
}

}  // namespace

absl::StatusOr<Quantized> QuantizeForProducts(const Array& matrix, int bits, int64_t group_size) {
  const int64_t groups = (matrix.shape()[1] + group_size - 1) / group_size, step = ElementsOfStep(bits);
  const Array codes = Array::Zeros(kInt32, {matrix.shape()[0], groups, group_size / step, kWordsOfStep});
  const auto pack = [&](int64_t row, std::span<const float> values) {
    uint32_t* words = &codes.values<uint32_t>()[row * std::ssize(values) / step * kWordsOfStep];
    for (const float* next = values.data(); next != std::to_address(values.end()); words += kWordsOfStep) {
      for (int bit = 0; bit < kInt32.bits; bit += bits) {
        for (int word = 0; word < kWordsOfStep; ++word)
          words[word] |= static_cast<uint32_t>(static_cast<int>(*next++) + (1 << (bits - 1))) << bit;
      }
    }
  };
  KILN_ASSIGN_OR_RETURN(const Array scales, Quantize(matrix, bits, group_size, pack));
  return Quantized{codes, scales};
}

absl::StatusOr<Quantized> QuantizeForLookUps(const Array& matrix, int64_t group_size) {
  const int64_t rows = matrix.shape()[0], groups = (matrix.shape()[1] + group_size - 1) / group_size;
  const Array codes = Array::Zeros(kInt8, {rows, groups, group_size});
  const auto copy = [&](int64_t row, std::span<const float> values) {
    std::ranges::transform(values, &codes.values<int8_t>()[row * std::ssize(values)],
                           [](float code) { return static_cast<int8_t>(code); });
  };
  KILN_ASSIGN_OR_RETURN(const Array scales, Quantize(matrix, kInt8.bits, group_size, copy));
  return Quantized{codes, scales.Reshaped({rows, groups, 1})};
}

}  // namespace kiln::relax::llm
