#include <cmath>
#include <numbers>

#include "relax/gradient/rules.h"
#include "relax/op/detach.h"

namespace kiln::relax {
namespace {

using std::numbers::inv_sqrtpi;
using std::numbers::sqrt2;

Term Inverse(const Term& x) { return x.Apply(Fn::kReciprocal); }
Term InverseRoot(const Term& x) { return Inverse(x.Apply(Fn::kSqrt)); }
Term Gaussian(const Term& x) { return (-(x * x)).Apply(Fn::kExp); }

Term SlopeOfGelu(const Term& x) {
  const Term scaled = x * (1 / sqrt2);
  return (scaled.Apply(Fn::kErf) + 1) * 0.5 + scaled * Gaussian(scaled) * inv_sqrtpi;
}

// In terms of the result it would be shorter, but would cancel for a large x.
Term SlopeOfSilu(const Term& x) {
  const Term gate = x.Apply(Fn::kSigmoid);
  return gate * (x * (1 - gate) + 1);
}

Term SlopeOfTanhGelu(const Term& x) {
  constexpr double kScale = sqrt2 * inv_sqrtpi, kCubic = 0.044715;
  const Term tanh = (x * (x * x * kCubic + 1) * kScale).Apply(Fn::kTanh);
  return (tanh + 1 + x * (1 - tanh * tanh) * (x * x * (3 * kCubic) + 1) * kScale) * 0.5;
}

// Of y = fn(x).
std::optional<Term> SlopeOfUnary(Fn fn, const Term& x, const Term& y) {
  switch (fn) {
    case Fn::kSign:
    case Fn::kFloor:
    case Fn::kCeil:
    case Fn::kRound: return x.Scalar(0);
    case Fn::kNegate: return x.Scalar(-1);
    case Fn::kAbs: return x.Apply(Fn::kSign);
    case Fn::kRelu: return Unless(IsZero(y), y.Scalar(1));
    case Fn::kReciprocal: return -(y * y);
    case Fn::kSqrt: return Inverse(y + y);
    case Fn::kExp: return y;
    case Fn::kExpm1: return y + 1;
    case Fn::kLog: return Inverse(x);
    case Fn::kErf: return Gaussian(x) * (2 * inv_sqrtpi);
    case Fn::kSin: return x.Apply(Fn::kCos);
    case Fn::kCos: return -x.Apply(Fn::kSin);
    case Fn::kTan: return y * y + 1;
    case Fn::kAsin: return InverseRoot(1 - x * x);
    case Fn::kAcos: return -InverseRoot(1 - x * x);
    case Fn::kAtan: return Inverse(x * x + 1);
    case Fn::kSinh: return x.Apply(Fn::kCosh);
    case Fn::kCosh: return x.Apply(Fn::kSinh);
    case Fn::kTanh: return 1 - y * y;
    case Fn::kAsinh: return InverseRoot(x * x + 1);
    case Fn::kAcosh: return InverseRoot(x * x + -1);
    case Fn::kAtanh: return Inverse(1 - x * x);
    case Fn::kSigmoid: return y * (1 - y);
    case Fn::kSilu: return SlopeOfSilu(x);
    case Fn::kSoftplus: return x.Apply(Fn::kSigmoid);
    case Fn::kGelu: return SlopeOfGelu(x);
    case Fn::kGeluTanh: return SlopeOfTanhGelu(x);
    default: return std::nullopt;
  }
}

// Where the two are equal, each has half.
Term SlopeOfChoice(const Term& loses, const Term& a, const Term& b) {
  return Unless(loses, a.Apply(Fn::kEqual, {b}).Apply(Fn::kWhere, {a.Scalar(0.5), a.Scalar(1)}));
}

// Of y = fn(a, b).
std::optional<Term> SlopeOfBinary(Fn fn, bool by_first, const Term& a, const Term& b, const Term& y) {
  const Term &own = by_first ? a : b, &other = by_first ? b : a;
  switch (fn) {
    case Fn::kMul: return other;
    case Fn::kDiv: return by_first ? Inverse(b) : -(y / b);
    case Fn::kMod:
    case Fn::kFloorMod: return by_first ? a.Scalar(1) : ((y - a) / b).Apply(Fn::kRound);
    case Fn::kMin: return SlopeOfChoice(other.Apply(Fn::kLess, {own}), a, b);
    case Fn::kMax: return SlopeOfChoice(own.Apply(Fn::kLess, {other}), a, b);
    case Fn::kPow: return by_first ? Chained(b, a.Apply(Fn::kPow, {b + -1})) : Chained(y, a.Apply(Fn::kLog));
    default: return std::nullopt;
  }
}

// In the shape of the output.
std::optional<Term> ThroughFn(Fn fn, const Step& step) {
  const Term g = step.gradient.Wide();
  if (fn == Fn::kWhere) return (step.input == 1 ? OnlyIf : Unless)(step.inputs[0], g);
  if (fn == Fn::kAdd || fn == Fn::kSub) return fn == Fn::kSub && step.input == 1 ? -g : g;
  const Term x = step.inputs[0].Wide(), y = step.output.Wide();
  const std::optional<Term> slope = step.inputs.size() == 1
                                        ? SlopeOfUnary(fn, x, y)
                                        : SlopeOfBinary(fn, step.input == 0, x, step.inputs[1].As(x.dtype()), y);
  return slope ? std::optional(Chained(g, *slope)) : std::nullopt;
}

}  // namespace

std::optional<Term> ThroughElementwise(const Step& step) {
  const Term& wanted = step.wanted();
  if (step.op.Is<AsType>()) return step.gradient.As(wanted.dtype());
  if (step.op.Is<Detach>()) return step.gradient.Reshaped(wanted.shape());
  const auto* op = step.op.As<Elementwise>();
  const std::optional<Term> share = op != nullptr ? ThroughFn(op->fn, step) : std::nullopt;
  return share ? std::optional(SumTo(*share, wanted.shape()).As(wanted.dtype())) : std::nullopt;
}

}  // namespace kiln::relax
