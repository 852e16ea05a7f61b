#include "ir/expr/build.h"
#include "relax/gradient/rules.h"
#include "relax/op/axes.h"
#include "relax/op/broadcast.h"
#include "relax/op/generate.h"
#include "relax/op/normalize.h"

namespace kiln::relax {
namespace {

// For each element, the product of all others along `axes`. A quotient would fail on zeros.
Term ProductOfOthers(Term x, const std::vector<int>& axes) {
  Term others = x.Filled(x.shape(), 1);
  for (const int axis : axes) {
    others = others * x.Apply(CumProd{axis, true, false}) * x.Apply(CumProd{axis, true, true});
    x = x.Reduced(Reduction::kProduct, {axis});
  }
  return others;
}

Term ThroughReduce(const Reduce& op, const Term& x, const Term& y, const Term& gradient) {
  Shape kept = x.shape();
  Expr count = 1;
  for (const int axis : op.axes) count = count * std::exchange(kept[axis], 1);
  Term g = gradient.Reshaped(kept);
  if (op.reduction == Reduction::kProduct) return g * ProductOfOthers(x, op.axes);
  if (op.reduction == Reduction::kMin || op.reduction == Reduction::kMax) {
    // Equal extremes share it.
    const Term is_extreme = x.Apply(Fn::kEqual, {y.Reshaped(kept)}).As(g.dtype());
    return g / is_extreme.Reduced(Reduction::kSum, op.axes) * is_extreme;
  }
  if (op.reduction == Reduction::kMean) g = g / g.Generate(FromExprs{kIndex, {}, {count}}).As(g.dtype());
  return g.Apply(BroadcastTo{x.shape()});
}

Term ThroughSoftmax(const Softmax& op, const Term& y, const Term& g) {
  if (op.log) return g - Chained(y.Apply(Fn::kExp), g.Reduced(Reduction::kSum, {op.axis}));
  return Chained(y, g - Chained(g, y).Reduced(Reduction::kSum, {op.axis}));
}

Term ThroughLayerNorm(const LayerNorm& op, const Step& step) {
  Term g = step.gradient.Wide();
  if (step.input == 2) return SumTo(g, step.wanted().shape());
  const Term x = step.inputs[0].Wide();
  const auto mean = [&](const Term& term) { return term.Reduced(Reduction::kMean, AxesFrom(op.axis, x.rank())); };
  const Term deviation = x - mean(x);
  const Term inverse = (mean(deviation * deviation) + op.epsilon).Apply(Fn::kSqrt).Apply(Fn::kReciprocal);
  const Term normal = deviation * inverse;
  if (step.input == 1) return SumTo(g * normal, step.wanted().shape());
  if (step.inputs.size() > 1) g = g * step.inputs[1].Wide();
  return ((g - mean(g) - normal * mean(g * normal)) * inverse).Reshaped(x.shape());
}

}  // namespace

std::optional<Term> ThroughReduction(const Step& step) {
  const Term &x = step.wanted(), &y = step.output, &g = step.gradient;
  if (const auto* op = step.op.As<Reduce>()) return ThroughReduce(*op, x.Wide(), y.Wide(), g.Wide()).As(x.dtype());
  if (const auto* op = step.op.As<Softmax>()) return ThroughSoftmax(*op, y.Wide(), g.Wide()).As(x.dtype());
  if (const auto* op = step.op.As<LayerNorm>()) return ThroughLayerNorm(*op, step).As(x.dtype());
  if (const auto* op = step.op.As<CumSum>()) return g.Apply(CumSum{op->axis, op->exclusive, !op->reverse});
  return std::nullopt;
}

}  // namespace kiln::relax
