#include "relax/optimize/fold_channel_scales.h"

#include <cmath>
#include <cstdint>
#include <optional>

#include "relax/analysis/queries.h"
#include "relax/op/axes.h"
#include "relax/op/conv.h"
#include "relax/op/matmul.h"
#include "relax/optimize/emit.h"
#include "relax/pattern/rule.h"

namespace kiln::relax {
namespace {

// Whether `weight` varies along the last axis and no other.
bool IsPerChannel(const Value& weight) {
  return weight.rank() > 0 && !IsOneElement(weight.shape()) && IsOneElement(Part(weight.shape(), 0, weight.rank() - 1));
}

bool IsFinite(const Array& array) {
  for (int64_t i = 0; i < array.size(); ++i) {
    if (!std::isfinite(array.FloatAt(i))) return false;
  }
  return true;
}

// The axis of the weights that becomes the output's last.
int OutputChannelAxis(const Binding& product) {
  return product.op.Is<Conv>() ? 0 : product.op.Is<ConvTranspose>() ? 1 : product.inputs[1].rank() - 1;
}

}  // namespace

Function FoldChannelScales(const Function& function) {
  const Pattern data = Any(), weights = AnyWeight(), bias = AnyWeight().Where(IsPerChannel);
  const Pattern product =
      (Of<Conv>({data, weights}) |
       Of<ConvTranspose>({data, weights}, [](const ConvTranspose& conv) { return conv.groups == 1; }) |
       Of<Matmul>({data, weights.Where([](const Value& matrix) { return matrix.rank() > 1; })}))
          .Where([](const Value& value) { return IsWideFloat(value.dtype()); })
          .UsedOnlyHere();
  const Pattern layer = Optional((product + bias).ShapedLike(product)).UsedOnlyHere();

  const Pattern scale = AnyConstant().Where(IsPerChannel);
  const auto fold_scale = [&](Builder& builder, const Match& match) -> std::optional<Value> {
    // Shared weights would be stored twice, and an infinite factor would turn a zero weight into NaN.
    if (match.graph().UseCount(match[weights]) > 1 || !IsFinite(match.Constant(scale))) return std::nullopt;
    const Binding& original = match.BindingOf(product);
    const Shape ones(match[weights].rank() - OutputChannelAxis(original), 1);
    const Value factors = EmitReshape(builder, match[scale], Replaced(ones, 0, match[scale].shape().back()));
    builder.SetSources(original.sources);  // Users know the layer by its product, not by its batch norm.
    Value scaled = builder.Apply(original.op, {match[data], EmitFn(builder, Fn::kMul, {match[weights], factors})});
    if (!match.Has(bias)) return scaled;
    return EmitFn(builder, Fn::kAdd, {scaled, EmitFn(builder, Fn::kMul, {match[bias], match[scale]})});
  };

  const Pattern shift = AnyWeight().Where(IsPerChannel);
  const Pattern difference = layer - shift;
  const auto fold_shift = [&](Builder& builder, const Match& match) {
    const bool subtracts = match.Has(difference);
    const Value total = match.Has(bias) ? EmitFn(builder, subtracts ? Fn::kSub : Fn::kAdd, {match[bias], match[shift]})
                        : subtracts     ? EmitFn(builder, Fn::kNegate, {match[shift]})
                                        : match[shift];
    return EmitFn(builder, Fn::kAdd, {match[product], total});
  };

  return ApplyInexactRules(function, {{(layer * scale).ShapedLike(layer), fold_scale},
                                      {((layer + shift) | difference).ShapedLike(layer), fold_shift}});
}

}  // namespace kiln::relax
