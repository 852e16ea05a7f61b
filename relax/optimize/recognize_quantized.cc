#include "relax/optimize/recognize_quantized.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "ir/expr/build.h"
#include "relax/analysis/queries.h"
#include "relax/ir/core_ops.h"
#include "relax/op/axes.h"
#include "relax/op/conv.h"
#include "relax/op/elementwise.h"
#include "relax/op/matmul.h"
#include "relax/op/movement.h"
#include "relax/op/pool.h"
#include "relax/optimize/codes.h"
#include "relax/optimize/emit.h"
#include "relax/pattern/rule.h"

namespace kiln::relax {
namespace {

constexpr int64_t kMostTerms = INT32_MAX / (UINT8_MAX * UINT8_MAX);

// The scale as a number or as a vector, if it varies along no other axis of the remapped factor than `axis`.
std::optional<Value> ScaleAlong(Builder& builder, const Dequantized& factor, std::optional<int> axis) {
  if (IsOneElement(factor.scale.shape())) return EmitReshape(builder, factor.scale, {});
  const std::vector<Op>& remaps = factor.centered.remaps;
  if (!axis || !std::ranges::all_of(remaps, &Op::Is<Transpose>)) return std::nullopt;
  const Value scale = EmitRemaps(builder, EmitWithRank(builder, factor.scale, factor.centered.codes.rank()), remaps);
  if (!IsOneElement(Removed(scale.shape(), *axis))) return std::nullopt;
  return EmitReshape(builder, scale, {scale.shape()[*axis]});
}

// A symbolic depth counts as its bound, and as too long if it has none.
bool CannotOverflow(const Builder& builder, const Binding& product) {
  const Expr terms =
      product.op.Is<Conv>() ? Product(Part(product.inputs[1].shape(), 1)) : product.inputs[0].shape().back();
  return builder.analyzer().CanProve(terms <= kMostTerms);
}

std::optional<Value> SumIntegers(Builder& builder, const Binding& product) {
  const std::optional<Dequantized> data = FindDequantized(builder, product.inputs[0]);
  const std::optional<Dequantized> weights = FindDequantized(builder, product.inputs[1]);
  if (!data || !weights || product.inputs[1].rank() < 2 || !CannotOverflow(builder, product)) return std::nullopt;
  const std::optional<Value> of_data = ScaleAlong(builder, *data, std::nullopt);
  const std::optional<Value> of_weights =
      ScaleAlong(builder, *weights, product.op.Is<Conv>() ? 0 : product.inputs[1].rank() - 1);
  if (!of_data || !of_weights) return std::nullopt;
  const Value sums = builder.Apply(
      product.op, {EmitCentered(builder, data->centered, kInt32), EmitCentered(builder, weights->centered, kInt16)});
  return EmitFn(builder, Fn::kMul,
                {EmitAsType(builder, sums, kFloat32), EmitFn(builder, Fn::kMul, {*of_data, *of_weights})});
}

// With such a scale, no code overflows or underflows on its way there and back.
bool IsOrdinary(std::optional<double> scale) { return scale > 1e-30 && scale < 1e30; }

std::optional<Value> KeepCodes(Builder& builder, const Binding& binding) {
  constexpr size_t kMostSteps = 8;
  const std::optional<Rounded> rounded = FindRounded(builder, binding);
  const Binding* division = rounded ? builder.Producer(rounded->x) : nullptr;
  if (division == nullptr || !Applies(*division, Fn::kDiv)) return std::nullopt;
  Value source = division->inputs[0];
  if (source.shape() != rounded->x.shape()) return std::nullopt;
  std::vector<Op> steps;
  for (const Binding* step = builder.Producer(source); step != nullptr && steps.size() < kMostSteps;
       step = builder.Producer(source)) {
    if (step->op.fusion() != FusionKind::kRemap && !step->op.Is<MaxPool>()) break;
    steps.insert(steps.begin(), step->op);
    source = step->inputs[0];
  }
  const std::optional<Dequantized> real = FindDequantized(builder, source);
  if (!real || real->centered.codes.dtype() != binding.outputs[0].dtype()) return std::nullopt;
  const auto& [codes, zero, remaps] = real->centered;
  const std::optional<double> scale = KnownScalar(builder, real->scale);
  if (!IsOrdinary(scale) || scale != KnownScalar(builder, division->inputs[1])) return std::nullopt;
  if ((zero ? KnownScalar(builder, *zero) : 0) != rounded->zero) return std::nullopt;
  return EmitRemaps(builder, EmitRemaps(builder, codes, remaps), steps);
}

}  // namespace

Function RecognizeQuantized(const Function& function) {
  return RewriteValues(function, [](Builder& builder, const Binding& binding) {
    return binding.op.Is<Conv>() || binding.op.Is<Matmul>() ? SumIntegers(builder, binding)
                                                            : KeepCodes(builder, binding);
  });
}

Function FoldRequantization(const Function& function) {
  const Pattern sums = Of<AsType>({Any().Where([](const Value& value) { return value.dtype() == kInt32; })});
  const Pattern scale = AnyConstant(), bias = AnyConstant(), step = AnyScalar();
  const Pattern biased = (sums * scale).UsedOnlyHere() + bias;
  const Pattern rectified = Of(Fn::kRelu, {Optional(biased).UsedOnlyHere()});
  const auto fold = [&](Builder& builder, const Match& match) -> std::optional<Value> {
    if (match.root().dtype() != kFloat32 || !IsOrdinary(match.Scalar(step))) return std::nullopt;
    const auto in_steps = [&](const Pattern& part) { return EmitFn(builder, Fn::kDiv, {match[part], match[step]}); };
    Value value = EmitFn(builder, Fn::kMul, {match[sums], in_steps(scale)});
    if (match.Has(biased)) value = EmitFn(builder, Fn::kAdd, {value, in_steps(bias)});
    return EmitFn(builder, Fn::kRound, {match.Has(rectified) ? EmitFn(builder, Fn::kRelu, {value}) : value});
  };
  const Pattern root = Of(Fn::kRound, {Optional(rectified).UsedOnlyHere() / step});
  const auto is_of_product = [&](const Match& match, const Value& /*value*/) {
    const Binding* producer = match.graph().Producer(match.BindingOf(sums).inputs[0]);
    return producer != nullptr && IsContraction(producer->op);
  };
  return ApplyRules(function, {{root.Where(is_of_product), fold}});
}

}  // namespace kiln::relax
