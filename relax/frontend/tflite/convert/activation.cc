// Functions of one tensor. With codes, nearly all are a table that is made as TFLite's reference kernel would compute
// it.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "relax/frontend/tflite/convert/converter.h"
#include "relax/frontend/tflite/convert/quantized.h"
#include "relax/op/normalize.h"
#include "relax/op/pool.h"
#include "relax/op/requantize.h"

namespace kiln::relax::tflite {
namespace {

// `on_floats`, or on codes the table of `real`.
Outputs Tabulated(const Operation& node, absl::FunctionRef<Tensor(const Tensor&)> on_floats,
                  absl::FunctionRef<float(float)> real) {
  if (!IsQuantized(node)) return on_floats(node.Input(0));
  KILN_ASSIGN_OR_RETURN(const Scales scales, Scales::Of(node));
  const float inverse = 1 / scales.out.step;
  return LookUp(node, 0, scales, [&](int32_t x) {
    return scales.out.CodeOf(real(scales.in.step * static_cast<float>(x)) * inverse) - scales.out.zero;
  });
}

Outputs Tabulated(const Operation& node, Fn fn, absl::FunctionRef<float(float)> real) {
  return Tabulated(node, [&](const Tensor& x) { return x.Map(fn); }, real);
}

template <Fn fn>
Outputs ConvertPlain(const Operation& node) {
  return node.Input(0).Map(fn);
}

Outputs ConvertSquare(const Operation& node) { return node.Input(0) * node.Input(0); }

Outputs ConvertLogistic(const Operation& node) {
  return Tabulated(node, Fn::kSigmoid, [](float x) { return 1 / (1 + std::exp(-x)); });
}

Outputs ConvertTanh(const Operation& node) {
  return Tabulated(node, Fn::kTanh, [](float x) { return std::tanh(x); });
}

Outputs ConvertExp(const Operation& node) {
  return Tabulated(node, Fn::kExp, [](float x) { return std::exp(x); });
}

Outputs ConvertLog(const Operation& node) {
  return Tabulated(node, Fn::kLog, [](float x) { return std::log(x); });
}

Outputs ConvertElu(const Operation& node) {
  const auto on_floats = [](const Tensor& x) { return Where(x.Map(Fn::kLess, 0.0), x.Map(Fn::kExpm1), x); };
  return Tabulated(node, on_floats, [](float x) { return x < 0 ? std::expm1(x) : x; });
}

Outputs ConvertGelu(const Operation& node) {
  enum Option : uint8_t { kApproximate };
  if (!node.options().Flag(kApproximate))
    return Tabulated(node, Fn::kGelu, [](float x) { return 0.5F * x * std::erfc(-x / std::numbers::sqrt2_v<float>); });
  const auto root = static_cast<float>(std::sqrt(2 / std::numbers::pi));
  return Tabulated(node, Fn::kGeluTanh,
                   [&](float x) { return 0.5F * x * (1 + std::tanh(root * (x + 0.044715F * x * x * x))); });
}

template <Activation activation>
Outputs ConvertRelu(const Operation& node) {
  if (!IsQuantized(node)) return Activate(node.Input(0), activation);
  KILN_ASSIGN_OR_RETURN(const Scales scales, Scales::Of(node));
  const auto& [in, out] = scales;
  return ToCodes(node, Rescaled(node, Centered(node, 0, in), in.step / out.step), out, activation);
}

Outputs ConvertReluUpToOne(const Operation& node) {
  if (!IsQuantized(node)) return node.Input(0).Map(Fn::kRelu).Map(Fn::kMin, 1.0);
  KILN_ASSIGN_OR_RETURN(const Scales scales, Scales::Of(node));
  const Multiplier multiplier = Multiplier::Of(scales.in.step / scales.out.step);
  const int32_t one = scales.out.CodeOf(1 / scales.out.step) - scales.out.zero;
  return LookUp(node, 0, scales, [&](int32_t x) { return std::clamp(multiplier.Times(x), 0, one); });
}

Outputs ConvertLeakyRelu(const Operation& node) {
  enum Option : uint8_t { kAlpha };
  const auto alpha = node.options().Scalar<float>(kAlpha);
  const Tensor x = node.Input(0);
  if (!IsQuantized(node)) return Where(x.Map(Fn::kLess, 0.0), x * alpha, x);
  KILN_ASSIGN_OR_RETURN(const Scales scales, Scales::Of(node));
  if (!(std::abs(alpha) < 1e9)) return Error("alpha is ", alpha);
  const Multiplier above = Multiplier::Of(scales.in.step / scales.out.step);
  const Multiplier below = Multiplier::Of(scales.in.step * alpha / scales.out.step);
  return LookUp(node, 0, scales, [&](int32_t steps) { return (steps >= 0 ? above : below).Times(steps); });
}

Outputs ConvertPrelu(const Operation& node) {
  if (!IsQuantized(node)) return Where(node.Input(0).Map(Fn::kLess, 0.0), node.Input(0) * node.Input(1), node.Input(0));
  KILN_ASSIGN_OR_RETURN(const Scales scales, Scales::Of(node));
  KILN_ASSIGN_OR_RETURN(const Scale slope, Scale::Of(node.InputInfo(1)));
  const auto& [in, out] = scales;
  const Tensor x = Centered(node, 0, in);
  const Tensor below = Rescaled(node, x * Centered(node, 1, slope), in.step * slope.step / out.step);
  return ToCodes(node, Where(x.Map(Fn::kLess, 0.0), below, Rescaled(node, x, in.step / out.step)), out);
}

Outputs ConvertHardSwish(const Operation& node) {
  if (!IsQuantized(node)) return node.Input(0) * Activate(node.Input(0) + 3, Activation::kRelu6) / 6;
  KILN_ASSIGN_OR_RETURN(const Scales scales, Scales::Of(node));
  return LookUp(node, 0, scales, [&](int32_t x) { return HardSwish(x, scales.in.step, scales.out.step); });
}

Outputs ConvertAbs(const Operation& node) {
  if (!IsQuantized(node)) return node.Input(0).Map(Fn::kAbs);
  KILN_ASSIGN_OR_RETURN(const Scales scales, Scales::Of(node));
  const Multiplier multiplier = Multiplier::Of(scales.in.step / scales.out.step);
  return LookUp(node, 0, scales, [&](int32_t x) { return multiplier.Times(std::abs(x)); });
}

// TFLite refuses a negative input, which here gives the largest code, as zero does.
Outputs ConvertRsqrt(const Operation& node) {
  if (!IsQuantized(node)) return node.Input(0).Map(Fn::kSqrt).Map(Fn::kReciprocal);
  KILN_ASSIGN_OR_RETURN(const Scales scales, Scales::Of(node));
  constexpr int kPoint = 20;
  Multiplier to_output = Multiplier::Of(1.0 / (std::sqrt(scales.in.step) * scales.out.step));
  to_output.exponent -= kPoint;
  return LookUp(node, 0, scales, [&](int32_t x) {
    if (x <= 0) return INT32_MAX;
    const Multiplier root = InverseSqrt(x);
    return to_output.Times(Multiplier{root.fraction, root.exponent + kPoint}.Times(1));
  });
}

Outputs ConvertSoftmax(const Operation& node) {
  enum Option : uint8_t { kBeta };
  const auto beta = node.options().Scalar<float>(kBeta);
  const Tensor x = node.Input(0);
  if (!IsQuantized(node)) return (x * beta).Apply(Softmax{x.rank() - 1});
  KILN_ASSIGN_OR_RETURN(const Scales scales, Scales::Of(node));
  if (std::abs(scales.out.step * 256 - 1) > 0.001 || scales.out.zero != scales.out.lowest())
    return Error("the output must have the scale 1/256 and the zero point ", scales.out.lowest());
  const double real = std::ldexp(double{beta} * scales.in.step, 26);
  if (!(real >= 1)) return Unsupported("beta times the input's scale is too small");
  const Multiplier multiplier = Multiplier::Of(std::min(real, 0x1p31 - 1) / 4);
  const Multiplier whole = {multiplier.fraction, multiplier.exponent + 2};
  std::vector<int32_t> table(UINT8_MAX + 1);
  for (int below = 0; below <= std::min<int64_t>(UINT8_MAX, int64_t{31} << 26 >> whole.exponent); ++below)
    table[below] = ExpOfNegative(whole.Times(-below));
  const Tensor exponentials = node.Constant(Array::Of(kInt32, {std::ssize(table)}, table));
  return ToCodes(node, x.Apply(FixedPointSoftmax(), {exponentials}), scales.out);
}

Outputs ConvertLogSoftmax(const Operation& node) {
  return node.Input(0).Apply(Softmax{node.Input(0).rank() - 1, true});
}

Outputs ConvertL2Normalization(const Operation& node) {
  const Tensor x = node.Input(0);
  KILN_ASSIGN_OR_RETURN(const int axis, ResolveAxis(-1, x.rank()));
  return x / (x * x).Reduced(Reduction::kSum, {axis}, true).Map(Fn::kSqrt).Map(Fn::kMax, 1e-6);
}

Outputs ConvertResponseNormalization(const Operation& node) {
  enum Option : uint8_t { kRadius, kBias, kAlpha, kBeta };
  KILN_RETURN_IF_ERROR(node.RequireRank(0, 4));
  const auto real = [&](int field) -> double { return node.options().Scalar<float>(field); };
  const Tensor x = node.Input(0);
  const int64_t radius = node.Int(kRadius);
  const Tensor lines = (x * x).Reshaped({Product(Part(x.shape(), 0, 3)), x.shape()[3], 1});
  const Tensor sums = lines.Apply(SumPool{{2 * radius + 1}, {.pad_before = {radius}, .pad_after = {radius}}});
  return x * (sums.Reshaped(x.shape()) * real(kAlpha) + real(kBias)).Map(Fn::kPow, -real(kBeta));
}

Outputs ConvertQuantize(const Operation& node) {
  KILN_ASSIGN_OR_RETURN(const Scale out, Scale::Of(node.OutputInfo()));
  if (IsQuantized(node)) {
    KILN_ASSIGN_OR_RETURN(const Scale in, Scale::Of(node.InputInfo(0)));
    return ToCodes(node, Rescaled(node, Centered(node, 0, in), double{in.step} / out.step), out);
  }
  return (RoundedAwayFromZero(node.Input(0).As(kFloat32) / out.step) + out.zero).As(out.dtype);
}

Outputs ConvertDequantize(const Operation& node) { return Dequantized(node, 0); }
Outputs ConvertCast(const Operation& node) { return node.Input(0).As(node.OutputType()); }

using enum Takes;

constexpr Converter kConverters[] = {
    {"ABS", ConvertAbs, 1, 0},
    {"CAST", ConvertCast, 1, 0},
    {"CEIL", ConvertPlain<Fn::kCeil>, 1, 0, kNothingElse},
    {"COS", ConvertPlain<Fn::kCos>, 1, 0, kNothingElse},
    {"DEQUANTIZE", ConvertDequantize, 1, 0},
    {"ELU", ConvertElu, 1, 0},
    {"EXP", ConvertExp, 1, 0},
    {"FLOOR", ConvertPlain<Fn::kFloor>, 1, 0, kNothingElse},
    {"GELU", ConvertGelu, 1, 116},
    {"HARD_SWISH", ConvertHardSwish, 1, 0},
    {"L2_NORMALIZATION", ConvertL2Normalization, 1, 0, kNothingElse},
    {"LEAKY_RELU", ConvertLeakyRelu, 1, 75},
    {"LOCAL_RESPONSE_NORMALIZATION", ConvertResponseNormalization, 1, 13, kNothingElse},
    {"LOG", ConvertLog, 1, 0},
    {"LOGICAL_NOT", ConvertPlain<Fn::kNot>, 1, 0, kNothingElse},
    {"LOGISTIC", ConvertLogistic, 1, 0},
    {"LOG_SOFTMAX", ConvertLogSoftmax, 1, 0, kNothingElse},
    {"NEG", ConvertPlain<Fn::kNegate>, 1, 0, kNothingElse},
    {"PRELU", ConvertPrelu, 2, 0},
    {"QUANTIZE", ConvertQuantize, 1, 0},
    {"RELU", ConvertRelu<Activation::kRelu>, 1, 0},
    {"RELU6", ConvertRelu<Activation::kRelu6>, 1, 0},
    {"RELU_0_TO_1", ConvertReluUpToOne, 1, 0},
    {"RELU_N1_TO_1", ConvertRelu<Activation::kReluOfOnes>, 1, 0},
    {"ROUND", ConvertPlain<Fn::kRound>, 1, 0, kNothingElse},
    {"RSQRT", ConvertRsqrt, 1, 0},
    {"SIGN", ConvertPlain<Fn::kSign>, 1, 0, kNothingElse},
    {"SIN", ConvertPlain<Fn::kSin>, 1, 0, kNothingElse},
    {"SOFTMAX", ConvertSoftmax, 1, 9},
    {"SQRT", ConvertPlain<Fn::kSqrt>, 1, 0, kNothingElse},
    {"SQUARE", ConvertSquare, 1, 0, kNothingElse},
    {"TANH", ConvertTanh, 1, 0},
};

}  // namespace

absl::Span<const Converter> ActivationConverters() { return kConverters; }

}  // namespace kiln::relax::tflite
