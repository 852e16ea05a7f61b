#include "ir/math/functions.h"

#include <numbers>

#include "absl/functional/function_ref.h"
#include "ir/expr/build.h"

namespace kiln::functions {
namespace {

using std::numbers::ln2;
using std::numbers::pi;

// Beyond this, x * x + 1 is x * x even in float64.
constexpr double kHuge = 1e9;

Expr Exp(const Expr& x) { return MakeCall(Intrinsic::kExp, {x}); }
Expr Log(const Expr& x) { return MakeCall(Intrinsic::kLog, {x}); }
Expr Sqrt(const Expr& x) { return MakeCall(Intrinsic::kSqrt, {x}); }
Expr Tanh(const Expr& x) { return MakeCall(Intrinsic::kTanh, {x}); }

Expr HasSignBit(const Expr& x) { return Reinterpret({kDLInt, x.dtype().bits}, x) < 0; }

// Extends a function of magnitudes so that f(-x) = -f(x).
Expr Odd(const Expr& value, absl::FunctionRef<Expr(const Expr&)> of_magnitude) {
  return Share(value, [&](const Expr& x) {
    return Share(Share(Abs(x), of_magnitude), [&](const Expr& y) { return MakeSelect(x < 0, -y, y); });
  });
}

// tan(a / 2) from tan(a).
Expr HalveAngle(const Expr& tangent) {
  return Share(tangent, [](const Expr& t) { return t / (1 + Sqrt(1 + t * t)); });
}

// Taylor's series, for up to tan(pi / 16), where each term gains more than four bits.
Expr SmallAtan(const Expr& value) {
  const int terms = value.dtype().bits == 64 ? 12 : 6;
  return Share(value, [&](const Expr& x) {
    return x * Share(x * x, [&](const Expr& square) {
             Expr sum = FloatConst(x.dtype(), 1.0 / (2 * terms - 1));
             for (int term = terms - 2; term >= 0; --term) sum = 1.0 / (2 * term + 1) - square * sum;
             return sum;
           });
  });
}

// `base` to the power of the bits of `exponent` from `bit` on, by repeated squaring.
Expr PowerOfBits(const Expr& base, const Expr& exponent, int bit) {
  const Expr is_set = Ne(And(MakeBinary(BinaryOp::kShiftRight, exponent, bit), 1), 0);
  Expr factor = MakeSelect(is_set, base, IntConst(base.dtype(), 1));
  if (bit + 1 == exponent.dtype().bits) return factor;
  return factor * Share(base * base, [&](const Expr& square) { return PowerOfBits(square, exponent, bit + 1); });
}

Expr IntegerPower(const Expr& base, const Expr& exponent) {
  return Share(base, [&](const Expr& b) {
    return Share(exponent, [&](const Expr& e) {
      return MakeSelect(And(e < 0, Ne(Abs(b), 1)), Zero(b.dtype()), PowerOfBits(b, e, 0));
    });
  });
}

// A power that should be whole may come out a hair less, and must not be truncated to the integer below.
Expr TruncatedPower(const Expr& base, const Expr& exponent) {
  const Expr power = MakeCall(Intrinsic::kPow, {MakeCast(kFloat64, base), MakeCast(kFloat64, exponent)});
  return MakeCast(base.dtype(), Share(power, [](const Expr& p) {
                    const Expr nearest = MakeCall(Intrinsic::kRound, {p});
                    return MakeSelect(Abs(p - nearest) <= Abs(p) * 1e-13, nearest, p);
                  }));
}

}  // namespace

Expr Expm1(const Expr& value) {
  return Share(value, [](const Expr& x) { return Tanh(x * 0.5) * (Exp(x) + 1); });
}

// The quotient corrects for what 1 + x lost to rounding.
Expr Log1p(const Expr& value) {
  return Share(value, [](const Expr& x) {
    return Share(x + 1, [&](const Expr& sum) {
      return MakeSelect(Or(Eq(sum, 1), Eq(sum, Highest(x.dtype()))), x, Log(sum) * (x / (sum - 1)));
    });
  });
}

Expr Tan(const Expr& value) {
  return Share(value, [](const Expr& x) { return MakeCall(Intrinsic::kSin, {x}) / MakeCall(Intrinsic::kCos, {x}); });
}

Expr Asin(const Expr& value) {
  return Share(value, [](const Expr& x) { return Atan(x / Sqrt((1 - x) * (1 + x))); });
}

Expr Acos(const Expr& value) {
  return Share(value, [](const Expr& x) { return Atan(Sqrt((1 - x) / (1 + x))) * 2; });
}

Expr Atan(const Expr& value) {
  return Odd(value, [](const Expr& x) {
    const Expr angle = SmallAtan(HalveAngle(HalveAngle(MakeSelect(x > 1, 1 / x, x)))) * 4;
    return Share(angle, [&](const Expr& a) { return MakeSelect(x > 1, pi / 2 - a, a); });
  });
}

// The signs are read from the bits, so that the two zeros differ.
Expr Atan2(const Expr& rise, const Expr& run) {
  return Share(rise, [&](const Expr& y) {
    return Share(run, [&](const Expr& x) {
      // 0 / 0 and infinity / infinity have angles too.
      const Expr slope = MakeSelect(Eq(Abs(y), Abs(x)), MakeCast(y.dtype(), Ne(y, 0)), Abs(y / x));
      return CopySign(Share(Atan(slope), [&](const Expr& a) { return MakeSelect(HasSignBit(x), pi - a, a); }), y);
    });
  });
}

Expr CopySign(const Expr& magnitude, const Expr& sign) {
  return Share(Abs(magnitude), [&](const Expr& x) { return MakeSelect(HasSignBit(sign), -x, x); });
}

Expr Sinh(const Expr& value) {
  return Share(value, [](const Expr& x) { return Tanh(x) * Cosh(x); });
}

// exp(|x|) would overflow before the result does.
Expr Cosh(const Expr& value) {
  return Share(Exp(Abs(value) * 0.5), [](const Expr& root) { return root * 0.5 * root + 0.5 / (root * root); });
}

Expr Asinh(const Expr& value) {
  return Odd(value, [](const Expr& x) {
    return MakeSelect(x > kHuge, Log(x) + ln2, Log1p(x + x * x / (1 + Sqrt(1 + x * x))));
  });
}

Expr Acosh(const Expr& value) {
  return Share(value, [](const Expr& x) {
    return MakeSelect(x > kHuge, Log(x) + ln2, Log1p(x - 1 + Sqrt(x - 1) * Sqrt(x + 1)));
  });
}

Expr Atanh(const Expr& value) {
  return Odd(value, [](const Expr& x) { return Log1p(x * 2 / (1 - x)) * 0.5; });
}

Expr Sigmoid(const Expr& value) { return 1 / (1 + Exp(-value)); }

// A division is slow to finish, so it had better be the last step.
Expr Silu(const Expr& value) {
  return Share(value, [](const Expr& x) { return x / (1 + Exp(-x)); });
}

Expr Softplus(const Expr& value) {
  return Share(value, [](const Expr& x) { return Max(x, 0) + Log1p(Exp(-Abs(x))); });
}

Expr Gelu(const Expr& value) {
  return Share(value, [](const Expr& x) {
    return x * (MakeCall(Intrinsic::kErf, {x * (1 / std::numbers::sqrt2)}) * 0.5 + 0.5);
  });
}

// (1 + tanh(u)) / 2 is 1 / (1 + exp(-2 u)), which takes fewer steps and does not cancel.
Expr GeluTanh(const Expr& value) {
  constexpr double kLinear = -2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  constexpr double kCubic = kLinear * 0.044715;
  return Share(value, [](const Expr& x) { return x / (1 + Exp(x * (x * x * kCubic + kLinear))); });
}

Expr Abs(const Expr& value) {
  if (value.dtype().is_float()) return MakeCall(Intrinsic::kAbs, {value});
  return Share(value, [](const Expr& x) { return MakeSelect(x < 0, -x, x); });
}

Expr Sign(const Expr& value) {
  return Share(value, [](const Expr& x) { return MakeSelect(x > 0, 1, MakeSelect(x < 0, -1, x)); });
}

Expr Modulo(const Expr& dividend, const Expr& divisor) {
  if (!dividend.dtype().is_float()) return FloorMod(dividend, divisor);
  return Share(divisor, [&](const Expr& d) {
    return Share(MakeBinary(BinaryOp::kMod, dividend, d), [&](const Expr& rest) {
      return MakeSelect(And(Ne(rest, 0), MakeBinary(BinaryOp::kXor, rest < 0, d < 0)), rest + d, rest);
    });
  });
}

Expr Power(const Expr& base, const Expr& exponent) {
  if (base.dtype().is_float()) return MakeCall(Intrinsic::kPow, {base, MakeCast(base.dtype(), exponent)});
  return exponent.dtype().is_float() ? TruncatedPower(base, exponent) : IntegerPower(base, exponent);
}

}  // namespace kiln::functions
