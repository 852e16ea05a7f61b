#include "relax/optimize/recognize_layer_norm.h"

#include <algorithm>
#include <optional>

#include "relax/op/normalize.h"
#include "relax/op/reduce.h"
#include "relax/optimize/emit.h"
#include "relax/pattern/rule.h"

namespace kiln::relax {
namespace {

// The mean over some axis and all that follow it, with the rank kept.
Pattern RowMeanOf(const Pattern& data) {
  const Pattern mean = Of<Reduce>({data}, [](const Reduce& reduce) {
    return reduce.reduction == Reduction::kMean && reduce.keep_dims && !reduce.axes.empty();
  });
  return mean.Where([=](const Match& match, const Value& value) {
    const auto& axes = match.Get<Reduce>(mean).axes;
    return std::ranges::min(axes) + std::ssize(axes) == value.rank();
  });
}

Rule Normalization() {
  const Pattern x = Any(), epsilon = AnyScalar();
  const Pattern mean = RowMeanOf(x);
  const Pattern centered = x - mean;
  const Pattern variance = RowMeanOf(centered * centered);
  const Pattern spread = Of(Fn::kSqrt, {(variance + epsilon).ShapedLike(variance)});
  return {(centered / spread) | (centered * Of(Fn::kReciprocal, {spread})),
          [=](Builder& builder, const Match& match) -> std::optional<Value> {
            const int axis = std::ranges::min(match.Get<Reduce>(mean).axes);
            if (axis != std::ranges::min(match.Get<Reduce>(variance).axes)) return std::nullopt;
            AttributeToAll(builder, match);
            return builder.Apply(LayerNorm{axis, match.Scalar(epsilon)}, {match[x]});
          }};
}

// layer_norm(x) * scale, and layer_norm(x, scale) + bias.
Rule NextParameter() {
  const Pattern parameter = AnyWeight();
  const Pattern plain = Of<LayerNorm>({Any()}).UsedOnlyHere();
  const Pattern scaled = Of<LayerNorm>({Any(), Any()}).UsedOnlyHere();
  return {(plain * parameter).ShapedLike(plain) | (scaled + parameter).ShapedLike(scaled),
          [=](Builder& builder, const Match& match) {
            Binding norm = match.BindingOf(match.Has(plain) ? plain : scaled);
            norm.inputs.push_back(match[parameter]);
            AttributeToAll(builder, match);
            return builder.Apply(norm.op, norm.inputs);
          }};
}

}  // namespace

Function RecognizeLayerNorm(const Function& function) {
  return ApplyInexactRules(function, {Normalization(), NextParameter()});
}

}  // namespace kiln::relax
