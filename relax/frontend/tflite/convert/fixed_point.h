#pragma once

// The integer arithmetic of TFLite's reference kernels, for the tables and multipliers that are made when compiling.
// A fraction is an int32 with 31 bits after the point.

#include <cstdint>
#include <optional>

namespace kiln::relax::tflite {

// fraction * 2^exponent
struct Multiplier {
  static Multiplier Of(double real);

  // Rounds twice, as relax::Rescale does.
  int32_t Times(int32_t x) const;

  int32_t fraction = 0;
  int exponent = 0;
};

int32_t RoundedShift(int32_t x, int bits);

// exp(x) as a fraction, for x <= 0 with 26 bits after the point.
int32_t ExpOfNegative(int32_t x);

// 1 / sqrt(x), for 0 < x < 512.
Multiplier InverseSqrt(int32_t x);

// With 16 bits throughout. `x` is a code less its zero point, and so is the result.
int32_t HardSwish(int32_t x, float input_scale, float output_scale);

// TFLite's fully connected layers round `sum * real` as a double, with ties away from zero. For all results of 8 bits,
// (min(|sum|, limit) * multiplier + 2^53) >> 54 is the same without floats.
struct WideMultiplier {
  static constexpr int kShift = 54;

  // Nothing if no multiplier agrees at every step, as when the doubles break their ties both ways.
  static std::optional<WideMultiplier> Of(double real);

  int64_t multiplier, limit;
};

}  // namespace kiln::relax::tflite
