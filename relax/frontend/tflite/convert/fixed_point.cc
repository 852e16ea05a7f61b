#include "relax/frontend/tflite/convert/fixed_point.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace kiln::relax::tflite {
namespace {

int32_t Saturated(int64_t x) { return static_cast<int32_t>(std::clamp<int64_t>(x, INT32_MIN, INT32_MAX)); }
int32_t Fraction(double real) { return Saturated(std::llround(std::ldexp(real, 31))); }
int32_t Times(int32_t a, int32_t b) { return Saturated((int64_t{a} * b + (1 << 30)) >> 31); }
int32_t Scaled(int32_t x, int bits) { return Saturated(x * (int64_t{1} << bits)); }

// By Taylor's series around -1/8, for a fraction from -1/4 up to 0.
int32_t ExpOfSmall(int32_t fraction) {
  const int32_t x = fraction + Fraction(0.125), x2 = Times(x, x), x3 = Times(x2, x), x4 = Times(x2, x2);
  const int32_t higher_terms = RoundedShift(Times(RoundedShift(x4, 2) + x3, Fraction(1.0 / 3)) + x2, 1);
  const int32_t at_centre = Fraction(std::exp(-0.125));
  return Saturated(int64_t{at_centre} + Times(at_centre, x + higher_terms));
}

int32_t Short(int64_t x) { return static_cast<int32_t>(std::clamp<int64_t>(x, INT16_MIN, INT16_MAX)); }

int32_t TimesShort(int32_t x, const Multiplier& by) {
  return Short((x * int64_t{Short((int64_t{by.fraction} + (1 << 15)) >> 16)} + (1 << 14)) >> 15);
}

}  // namespace

Multiplier Multiplier::Of(double real) {
  Multiplier made;
  int64_t fraction = std::llround(std::ldexp(std::frexp(std::clamp(real, -0x1p29, 0x1p29), &made.exponent), 31));
  if (fraction > INT32_MAX) {
    fraction /= 2;
    ++made.exponent;
  }
  made.fraction = static_cast<int32_t>(fraction);
  return made.exponent < -31 ? Multiplier() : made;
}

int32_t Multiplier::Times(int32_t x) const {
  return RoundedShift(tflite::Times(x << std::max(exponent, 0), fraction), std::max(-exponent, 0));
}

int32_t RoundedShift(int32_t x, int bits) {
  if (bits == 0) return x;
  bits = std::min(bits, 40);
  return static_cast<int32_t>((x + (int64_t{1} << (bits - 1)) - (x < 0 ? 1 : 0)) >> bits);
}

int32_t ExpOfNegative(int32_t x) {
  constexpr int kPoint = 26;
  constexpr int32_t kQuarter = 1 << (kPoint - 2);
  if (x == 0) return INT32_MAX;
  const int32_t small = (x & (kQuarter - 1)) - kQuarter, quarters = small - x;
  int32_t result = ExpOfSmall(Scaled(small, 31 - kPoint));
  for (int power = -2; power + kPoint < 31; ++power) {
    if ((quarters >> (kPoint + power) & 1) != 0) result = Times(result, Fraction(std::exp(-std::ldexp(1, power))));
  }
  return result;
}

// Five steps of Newton's, with 28 bits after the point.
Multiplier InverseSqrt(int32_t x) {
  if (x <= 1) return {INT32_MAX, 0};
  const int pairs = (std::countl_zero(static_cast<uint32_t>(x)) - 1) / 2 - 1;
  const int32_t half = RoundedShift(x << (2 * pairs) >> 1, 1);
  int32_t root = 1 << 28;
  for (int step = 0; step < 5; ++step)
    root = Scaled(Times(3 << 27, root) - Times(half, Scaled(Times(Times(root, root), root), 6)), 3);
  root = Times(root, Fraction(std::sqrt(0.5)));
  const int exponent = pairs - 11;
  return exponent > 0 ? Multiplier{root << exponent, 0} : Multiplier{root, exponent};
}

int32_t HardSwish(int32_t x, float input_scale, float output_scale) {
  const float fine_scale = input_scale / 128;
  const Multiplier to_output = Multiplier::Of(fine_scale / output_scale);
  const Multiplier to_ramp = Multiplier::Of(fine_scale / (3.0F / 32768));
  const int32_t fine = x * 128;
  const int up = to_ramp.exponent;
  const int32_t ramp = up > 0 ? Short(int64_t{2} * TimesShort(Short(fine * (int64_t{1} << (up - 1))), to_ramp))
                              : RoundedShift(TimesShort(fine, to_ramp), -up);
  const int32_t product = ((ramp + 32768) >> 1) * TimesShort(fine, to_output) / 32768;
  return RoundedShift(product, std::max(-to_output.exponent, 0));
}

std::optional<WideMultiplier> WideMultiplier::Of(double real) {
  constexpr int kMostSteps = 256;
  if (!(real < kMostSteps / 2.0)) return std::nullopt;
  const auto limit = static_cast<int64_t>(std::min(std::ceil(kMostSteps / real), 0x1p31));
  const auto agrees = [&](int64_t multiplier) {
    for (int step = 1; step <= kMostSteps; ++step) {
      const auto near = static_cast<int64_t>(std::min((step - 0.5) / real, static_cast<double>(limit)));
      for (int64_t sum = std::max<int64_t>(near - 1, 0); sum <= std::min(near + 2, limit); ++sum) {
        if ((sum * multiplier + (int64_t{1} << (kShift - 1))) >> kShift !=
            std::llround(static_cast<double>(sum) * real))
          return false;
      }
    }
    return true;
  };
  const auto below = static_cast<int64_t>(std::ldexp(real, kShift));
  for (const int64_t multiplier : {below + 1, below}) {
    if (agrees(multiplier)) return WideMultiplier{multiplier, limit};
  }
  return std::nullopt;
}

}  // namespace kiln::relax::tflite
