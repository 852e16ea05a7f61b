// Products and windows. Each is linear in any one input, so its gradient is its adjoint.

#include <utility>

#include "ir/expr/build.h"
#include "relax/gradient/rules.h"
#include "relax/op/adjoints.h"
#include "relax/op/axes.h"
#include "relax/op/conv.h"
#include "relax/op/matmul.h"
#include "relax/op/movement.h"
#include "relax/op/pool.h"

namespace kiln::relax {
namespace {

Term Flipped(const Term& matrices) {
  std::vector<int> axes = AxesFrom(0, matrices.rank());
  std::swap(axes.end()[-2], axes.back());
  return matrices.Transposed(axes);
}

Term Stacked(const Term& matrices) {
  return matrices.Reshaped({Product(Part(matrices.shape(), 0, matrices.rank() - 1)), matrices.shape().back()});
}

Term ThroughMatmul(const Step& step) {
  Term a = step.inputs[0], b = step.inputs[1], g = step.gradient;
  if (b.rank() == 1) {
    b = b.Reshaped(Join(b.shape(), {1}));
    g = g.Reshaped(Join(g.shape(), {1}));
  }
  if (a.rank() == 1) {
    a = a.Reshaped(Join({1}, a.shape()));
    g = g.Reshaped(Inserted(g.shape(), g.rank() - 1, 1));
  }
  // For weights that a batch shares, one deep product spares a matrix for each of its items.
  const Term share = step.input == 0 ? SumTo(g.Apply(Matmul{}, {Flipped(b)}), a.shape())
                     : b.rank() == 2 ? Flipped(Stacked(a)).Apply(Matmul{}, {Stacked(g)})
                                     : SumTo(Flipped(a).Apply(Matmul{}, {g}), b.shape());
  return share.Reshaped(step.wanted().shape());
}

// Of Conv's weights, from its data and the gradient of its result.
Term OfWeights(const Term& weights, const Window& window, int64_t groups, const Term& data, const Term& gradient) {
  const int rank = weights.rank();
  std::vector<int> axes = AxesFrom(0, rank - 2);
  axes.insert(axes.begin(), {rank - 1, rank - 2});
  return data.Apply(Correlate{Part(weights.shape(), 2), window, groups}, {gradient}).Transposed(axes);
}

Term ThroughConv(const Conv& op, const Step& step) {
  const Term &x = step.inputs[0], &w = step.inputs[1], &g = step.gradient;
  if (step.input == 1) return OfWeights(w, op.window, op.groups, x, g);
  // The last windows may stop short of the data's end.
  Window back = op.window;
  back.pad_after.clear();
  for (int axis = 0; axis < x.rank() - 2; ++axis) {
    const Expr reach = (g.shape()[axis + 1] - 1) * back.Stride(axis) + back.Span(axis, w.shape()[axis + 2]);
    back.pad_after.push_back(reach - back.Before(axis) - x.shape()[axis + 1]);
  }
  return g.Apply(ConvTranspose{back, op.groups}, {w});
}

Term ThroughConvTranspose(const ConvTranspose& op, const Step& step) {
  const Term &x = step.inputs[0], &w = step.inputs[1];
  Pad uncut = {Shape(x.rank(), 0), Shape(x.rank(), 0)};
  for (int axis = 0; axis < x.rank() - 2; ++axis) {
    uncut.before[axis + 1] = op.window.Before(axis);
    uncut.after[axis + 1] = op.window.After(axis);
  }
  const Term g = step.gradient.Apply(uncut);
  const Window window = {op.window.strides, op.window.dilations};
  return step.input == 0 ? g.Apply(Conv{window, op.groups}, {w}) : OfWeights(w, window, op.groups, g, x);
}

template <class Pool>
Unpool AdjointOf(const Pool& pool, const Term& x) {
  return {SpatialExtents(x.shape()), ShapeOf(pool.kernel), pool.window, pool.ceil_mode};
}

Term ThroughAveragePool(const AveragePool& op, const Term& x, const Term& g) {
  // Windows at the edges may divide by other numbers.
  const Term ones = x.Filled(Join({1}, SpatialExtents(x.shape()), {1}), 1).Wide();
  const Term weights = ones.Apply(op) / ones.Apply(SumPool{op.kernel, op.window, op.ceil_mode});
  return (g * weights.As(g.dtype())).Apply(AdjointOf(op, x));
}

std::optional<Term> AdjointOf(const Step& step) {
  const Term &x = step.wanted(), &g = step.gradient;
  if (step.op.Is<Matmul>()) return ThroughMatmul(step);
  if (const auto* op = step.op.As<Conv>()) return ThroughConv(*op, step);
  if (const auto* op = step.op.As<ConvTranspose>()) return ThroughConvTranspose(*op, step);
  if (const auto* op = step.op.As<MaxPool>()) return g.Apply(AdjointOf(*op, x), {x.Apply(ArgMaxPool{*op})});
  if (const auto* op = step.op.As<AveragePool>()) return ThroughAveragePool(*op, x, g);
  if (const auto* op = step.op.As<SumPool>()) return g.Apply(AdjointOf(*op, x));
  if (const auto* op = step.op.As<OverlapAdd>()) return g.Apply(Windows{op->kernel, op->window});
  if (const auto* op = step.op.As<Windows>())
    return g.Apply(OverlapAdd{SpatialExtents(x.shape()), op->kernel, op->window});
  return std::nullopt;
}

}  // namespace

std::optional<Term> ThroughLinear(const Step& step) {
  // Symbolic extents may come out spelt otherwise.
  const std::optional<Term> share = AdjointOf(step);
  return share ? std::optional(share->Reshaped(step.wanted().shape())) : std::nullopt;
}

}  // namespace kiln::relax
