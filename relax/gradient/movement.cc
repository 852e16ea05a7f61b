// An element that is copied gets the sum of the gradients of its copies.

#include "relax/op/movement.h"

#include <algorithm>

#include "ir/expr/build.h"
#include "relax/gradient/rules.h"
#include "relax/ir/core_ops.h"
#include "relax/ir/host_ops.h"
#include "relax/op/axes.h"
#include "relax/op/broadcast.h"
#include "relax/op/gather.h"
#include "relax/op/generate.h"
#include "relax/op/scatter.h"

namespace kiln::relax {
namespace {

// The adjoint of Gather{axis}, from an axis of `extent`.
Term ScatterAlong(const Term& gradient, int axis, const Term& indices, const Expr& extent) {
  const Shape before = Part(gradient.shape(), 0, axis), after = Part(gradient.shape(), axis + indices.rank());
  const Expr count = Product(indices.shape());
  std::vector<int> to_front = AxesFrom(0, static_cast<int>(before.size() + after.size()) + 1);
  std::rotate(to_front.begin(), to_front.begin() + axis, to_front.begin() + axis + 1);
  const Term updates = gradient.Wide().Reshaped(Join(before, {count}, after)).Transposed(to_front);
  return updates.Filled(Join({extent}, before, after), 0)
      .Apply(ScatterNd{Merge::kAdd}, {indices.As(kIndex).Reshaped({count, 1}), updates})
      .Transposed(InversePermutation(to_front))
      .As(gradient.dtype());
}

// The adjoint of what `op` does to a vector of `extent`, along `axis`.
Term UndoAlong(const Term& gradient, int axis, const Expr& extent, const Op& op) {
  return ScatterAlong(gradient, axis, gradient.Generate(Arange{kIndex, extent}).Apply(op), extent);
}

Term ThroughSlice(const Slice& op, const Shape& shape, Term gradient) {
  Pad pad = {Shape(shape.size(), 0), Shape(shape.size(), 0)};
  for (int axis = 0; axis < gradient.rank(); ++axis) {
    if (op.step[axis].AsInt() == 1) {
      pad.before[axis] = op.begin[axis];
      pad.after[axis] = shape[axis] - op.begin[axis] - op.extent[axis];
    } else {
      gradient = UndoAlong(gradient, axis, shape[axis], Slice{{op.begin[axis]}, {op.extent[axis]}, {op.step[axis]}});
    }
  }
  return gradient.Apply(pad).Reshaped(shape);
}

Term ThroughPad(const Pad& op, const Step& step) {
  const Shape& shape = step.inputs[0].shape();
  Term gradient = step.gradient;
  if (step.input == 1) {
    const Term is_padding = gradient.Filled(shape, 0).Apply(op, {gradient.Scalar(1)}).As(kBool);
    return SumTo(OnlyIf(is_padding, gradient), {});
  }
  Pad inverse;
  for (int axis = 0; axis < gradient.rank(); ++axis) {
    const Expr &before = op.before[axis], &after = op.after[axis];
    inverse.before.push_back(0 - before);
    inverse.after.push_back(0 - after);
    if (op.mode == PadMode::kConstant || (before.AsInt() == 0 && after.AsInt() == 0)) continue;
    gradient = UndoAlong(gradient, axis, shape[axis], Pad{{before}, {after}, op.mode});
  }
  return op.mode == PadMode::kConstant ? gradient.Apply(inverse).Reshaped(shape) : gradient;
}

Term ThroughTile(const Tile& op, const Shape& shape, const Term& gradient) {
  Shape pairs;
  std::vector<int> copies;
  for (int axis = 0; axis < gradient.rank(); ++axis) {
    pairs.insert(pairs.end(), {op.repeats[axis], shape[axis]});
    if (op.repeats[axis].AsInt() != 1) copies.push_back(2 * axis);
  }
  return gradient.Reshaped(pairs).Reduced(Reduction::kSum, copies).Reshaped(shape);
}

Term ThroughConcat(int axis, const Step& step) {
  Expr begin = 0;
  for (size_t i = 0; i < step.input; ++i) begin = begin + step.inputs[i].shape()[axis];
  const Shape& shape = step.wanted().shape();
  return step.gradient.Apply(Slice::Along(step.gradient.shape(), axis, begin, shape[axis])).Reshaped(shape);
}

}  // namespace

Term SumTo(Term gradient, const Shape& shape) {
  const int added = gradient.rank() - static_cast<int>(shape.size());
  std::vector<int> axes = AxesFrom(0, added);
  for (int axis = added; axis < gradient.rank(); ++axis) {
    const Expr& from = shape[axis - added];
    const Expr to = gradient.shape()[axis];
    if (gradient.AreEqual(from, to)) continue;
    if (from.AsInt() == 1) {
      axes.push_back(axis);
    } else {
      // Only a run tells whether it was stretched.
      gradient = UndoAlong(gradient, axis, from, Stretch{{to}});
    }
  }
  return gradient.Reduced(Reduction::kSum, axes).Reshaped(shape);
}

std::optional<Term> ThroughMovement(const Step& step) {
  const Op& op = step.op;
  const Term &x = step.wanted(), &g = step.gradient;
  // A scatter adds in its own type, where 16 bits would soon stop counting.
  const auto scatter = [&](const Op& adding) {
    return g.Wide().Filled(x.shape(), 0).Apply(adding, {step.inputs[1], g.Wide()}).As(g.dtype());
  };
  if (op.Is<Reshape>() || op.Is<MatchCast>()) return g.Reshaped(x.shape());
  if (op.Is<BroadcastTo>() || op.Is<Stretch>()) return SumTo(g, x.shape());
  if (op.Is<Trilu>()) return g.Apply(op, {step.inputs.begin() + 1, step.inputs.end()});
  if (const auto* transpose = op.As<Transpose>()) return g.Transposed(InversePermutation(transpose->axes));
  if (const auto* slice = op.As<Slice>()) return ThroughSlice(*slice, x.shape(), g);
  if (const auto* pad = op.As<Pad>()) return ThroughPad(*pad, step);
  if (const auto* tile = op.As<Tile>()) return ThroughTile(*tile, x.shape(), g);
  if (const auto* concat = op.As<Concat>()) return ThroughConcat(concat->axis, step);
  if (const auto* gather = op.As<Gather>())
    return ScatterAlong(g, gather->axis, step.inputs[1], x.shape()[gather->axis]);
  if (const auto* gather = op.As<GatherElements>()) {
    return scatter(ScatterElements{gather->axis, Merge::kAdd});
  }
  if (const auto* gather = op.As<GatherNd>(); gather != nullptr && gather->batch_dims == 0) {
    return scatter(ScatterNd{Merge::kAdd});
  }
  return std::nullopt;
}

}  // namespace kiln::relax
