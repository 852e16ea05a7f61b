#include "relax/frontend/tflite/convert/quantized.h"

#include <algorithm>
#include <cmath>

#include "relax/op/requantize.h"

namespace kiln::relax::tflite {

absl::Status CheckScales(const TensorInfo& tensor) {
  const Quantization& given = *tensor.quantization;
  for (size_t i = 0; i < given.scales.size(); ++i) {
    if (!std::isfinite(given.scales[i]) || given.scales[i] < 0)
      return Error("tensor `", tensor.name, "` has the scale ", given.scales[i]);
    if (given.zeros[i] != WrapInteger(*tensor.dtype, given.zeros[i]) ||
        given.zeros[i] != WrapInteger(kInt32, given.zeros[i]))
      return Error("tensor `", tensor.name, "` of ", *tensor.dtype, " has the zero point ", given.zeros[i]);
  }
  return absl::OkStatus();
}

absl::StatusOr<Activation> ActivationIn(const Operation& node, int field) {
  const int code = node.Choice(field);
  if (code > static_cast<int>(Activation::kTanh))
    return Unsupported("the fused activation ", code, " is not supported");
  return static_cast<Activation>(code);
}

Tensor Activate(const Tensor& x, Activation activation) {
  switch (activation) {
    case Activation::kNone: return x;
    case Activation::kRelu: return x.Map(Fn::kRelu);
    case Activation::kReluOfOnes: return x.Map(Fn::kMax, -1.0).Map(Fn::kMin, 1.0);
    case Activation::kRelu6: return x.Map(Fn::kRelu).Map(Fn::kMin, 6.0);
    case Activation::kTanh: break;
  }
  // TFLite's kernels would ignore it, which no model can mean.
  return Unsupported("a fused tanh is not supported");
}

absl::StatusOr<Scale> Scale::Of(const TensorInfo& tensor) {
  if (!tensor.quantization) return Error("tensor `", tensor.name, "` is not quantised, but another operand is");
  if (*tensor.dtype != kInt8 && *tensor.dtype != kUInt8)
    return Unsupported("tensor `", tensor.name, "` has codes of ", *tensor.dtype,
                       "; only int8 and uint8 are supported");
  KILN_RETURN_IF_ERROR(CheckScales(tensor));
  const Quantization& given = *tensor.quantization;
  if (given.scales.size() > 1) return Unsupported("tensor `", tensor.name, "` has a scale for each channel");
  if (given.scales[0] == 0) return Error("tensor `", tensor.name, "` has the scale 0");
  return Scale{*tensor.dtype, given.scales[0], static_cast<int32_t>(given.zeros[0])};
}

int32_t Scale::CodeOf(float steps) const {
  const float code = std::round(steps) + static_cast<float>(zero);
  return code >= static_cast<float>(highest()) ? highest()
         : code > static_cast<float>(lowest()) ? static_cast<int32_t>(code)
                                               : lowest();
}

absl::StatusOr<Scales> Scales::Of(const Operation& node, int input) {
  KILN_ASSIGN_OR_RETURN(const Scale in, Scale::Of(node.InputInfo(input)));
  KILN_ASSIGN_OR_RETURN(const Scale out, Scale::Of(node.OutputInfo()));
  if (in.dtype != out.dtype) return Error("input ", input, " is ", in.dtype, ", but the output is ", out.dtype);
  return Scales{in, out};
}

bool IsQuantized(const Operation& node, int index) { return node.InputInfo(index).quantization.has_value(); }

Tensor Centered(const Operation& node, int index, const Scale& scale) {
  const Tensor wide = node.Input(index).As(kInt32);
  return scale.zero == 0 ? wide : wide - node.Int32(scale.zero);
}

Tensor Dequantized(const Operation& node, int index) {
  const TensorInfo& tensor = node.InputInfo(index);
  Tensor real = node.Input(index).As(kFloat32);
  if (!tensor.quantization || !real.ok()) return real;
  KILN_RETURN_IF_ERROR(CheckScales(tensor));
  const auto& [scales, zeros, axis] = *tensor.quantization;
  if (scales.size() > 1 && axis >= real.rank()) return Error("tensor `", tensor.name, "` has no axis ", axis);
  const auto along = [&](const std::vector<float>& values) {
    const Tensor list = node.PerChannel(kFloat32, values);
    return list.rank() == 0 ? list : list.AlongAxis(axis, real.rank());
  };
  const bool has_zero = std::ranges::count(zeros, 0) != std::ssize(zeros);
  return (has_zero ? real - along({zeros.begin(), zeros.end()}) : real) * along(scales);
}

Tensor DequantizedWeights(const Operation& node, int index) {
  if (!IsQuantized(node, index) || node.Input(index).dtype() != kUInt8) return Dequantized(node, index);
  const Tensor codes = node.Input(index).As(kInt8);
  KILN_RETURN_IF_ERROR(codes.status());
  Values inputs = node.inputs();
  inputs[index] = codes.value();
  return Dequantized(node.With(std::move(inputs)), index);
}

absl::Status RequireScaleOfOutput(const Operation& node, int index) {
  if (!IsQuantized(node, index) || node.OutputType().bits != 8) return absl::OkStatus();
  KILN_ASSIGN_OR_RETURN(const Scales scales, Scales::Of(node, index));
  if (scales.in.step == scales.out.step && scales.in.zero == scales.out.zero) return absl::OkStatus();
  return Error("input ", index, " must have the output's scale and zero point");
}

Tensor Rescaled(const Operation& node, const Tensor& x, const std::vector<Multiplier>& multipliers) {
  std::vector<int32_t> factors, fractions, shifts;
  for (const auto& [fraction, exponent] : multipliers) {
    factors.push_back(1 << std::max(exponent, 0));
    fractions.push_back(fraction);
    shifts.push_back(std::max(-exponent, 0));
  }
  const bool grows = std::ranges::count(factors, 1) != std::ssize(factors);
  return (grows ? x * node.PerChannel(kInt32, factors) : x)
      .Apply(Rescale(), {node.PerChannel(kInt32, fractions), node.PerChannel(kInt32, shifts)});
}

Tensor Clamped(const Operation& node, const Tensor& codes, const Scale& scale, Activation activation) {
  using enum Activation;
  if (activation == kTanh || !codes.ok()) return Activate(codes, activation);
  const int32_t low =
      activation == kNone ? scale.lowest() : scale.CodeOf(activation == kReluOfOnes ? -1 / scale.step : 0);
  const int32_t high = activation == kNone || activation == kRelu
                           ? scale.highest()
                           : scale.CodeOf((activation == kRelu6 ? 6.0F : 1.0F) / scale.step);
  const auto bound = [&](int32_t code) { return node.Int32(code).As(codes.dtype()); };
  return codes.Map(Fn::kMax, bound(low)).Map(Fn::kMin, bound(high)).As(scale.dtype);
}

Tensor ToCodes(const Operation& node, const Tensor& steps, const Scale& scale, Activation activation) {
  return Clamped(node, scale.zero == 0 ? steps : steps + node.Int32(scale.zero), scale, activation);
}

Tensor LookUp(const Operation& node, int index, const Scales& scales, absl::FunctionRef<int32_t(int32_t)> function) {
  const auto& [in, out] = scales;
  std::vector<uint8_t> table(UINT8_MAX + 1);
  for (int32_t code = in.lowest(); code <= in.highest(); ++code) {
    const int64_t result = int64_t{function(code - in.zero)} + out.zero;
    table[static_cast<uint8_t>(code)] = static_cast<uint8_t>(std::clamp<int64_t>(result, out.lowest(), out.highest()));
  }
  return node.Constant(Array::Of(out.dtype, {std::ssize(table)}, table)).Apply(LookUpBytes(), {node.Input(index)});
}

// The sum with the float just below a half never rounds up to the next integer wrongly.
Tensor RoundedAwayFromZero(const Tensor& x) {
  if (!x.ok()) return x;
  const double almost_half = x.dtype() == kFloat32 ? std::nextafter(0.5F, 0.0F) : std::nextafter(0.5, 0.0);
  return (x.Map(Fn::kAbs) + almost_half).Map(Fn::kFloor) * x.Map(Fn::kSign);
}

}  // namespace kiln::relax::tflite
