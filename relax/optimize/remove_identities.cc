#include "relax/optimize/remove_identities.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

#include "relax/analysis/queries.h"
#include "relax/ir/core_ops.h"
#include "relax/op/broadcast.h"
#include "relax/op/detach.h"
#include "relax/op/elementwise.h"
#include "relax/op/movement.h"
#include "relax/op/reduce.h"
#include "relax/op/resize.h"
#include "relax/optimize/emit.h"
#include "relax/pattern/rule.h"

namespace kiln::relax {
namespace {

bool AreZero(const std::vector<Expr>& amounts) {
  return std::ranges::all_of(amounts, [](const Expr& amount) { return amount.AsInt() == 0; });
}

// Whether `op` copies its first input, given that its output has the same type.
bool OnlyCopies(const Op& op) {
  if (const auto* slice = op.As<Slice>())
    return std::ranges::all_of(slice->step, [](const Expr& step) { return step.AsInt() > 0; });
  if (const auto* pad = op.As<Pad>()) return AreZero(pad->before) && AreZero(pad->after);
  if (const auto* resize = op.As<Resize>()) {
    return resize->given_axes.empty() && std::ranges::all_of(resize->scales, [](double s) { return s == 1; });
  }
  return op.Is<AsType>() || op.Is<Tile>() || op.Is<Reduce>() || op.Is<Concat>();
}

bool Stretches(const Shape& from, const Shape& to) {
  const size_t added = to.size() - from.size();
  for (size_t axis = 0; axis < to.size(); ++axis) {
    if ((axis < added || from[axis - added].AsInt() == 1) && to[axis].AsInt() != 1) return true;
  }
  return BroadcastsDynamically(from, to);
}

Value EmitBroadcast(Builder& builder, const Value& value, const Shape& shape) {
  if (!Stretches(value.shape(), shape)) return EmitReshape(builder, value, shape);
  return builder.Apply(BroadcastTo{shape}, {value});
}

// f(broadcast_to(x), y) => broadcast_to(f(x, y))
std::optional<Value> BroadcastLater(Builder& builder, const Binding& binding) {
  const Shape& shape = binding.outputs[0].shape();
  Values operands = binding.inputs;
  for (Value& operand : operands) {
    if (builder.ProducerOp<BroadcastTo>(operand) != nullptr) operand = builder.Producer(operand)->inputs[0];
    if (BroadcastsDynamically(operand.shape(), shape)) return std::nullopt;
  }
  if (operands == binding.inputs) return std::nullopt;
  return EmitBroadcast(builder, builder.Apply(binding.op, operands), shape);
}

}  // namespace

Function RemoveIdentities(const Function& function) {
  const Pattern x = Any();
  // Adding zero is not among these: it turns -0 into 0.
  const Pattern unchanged = OfOp(OnlyCopies, Patterns{x}) | Of<Detach>({x}) | Of<Detach>({x, Any()}) |
                            Of<Pad>({x, Any()}, OnlyCopies) | (x * 1) | (x / 1) | Of(Fn::kPow, {x, 1.0});
  const auto keeps_dtype = [&](const Match& match, const Value& value) { return value.dtype() == match[x].dtype(); };
  const Pattern transpose = Of<Transpose>({x});
  const Pattern elementwise = OfOp([](const Op& op) { return op.fusion() == FusionKind::kElementwise; });
  const Rules rules = {
      {unchanged.ShapedLike(x).Where(keeps_dtype), [&](Builder& /*builder*/, const Match& m) { return m[x]; }},
      {Of<Reshape>({x}), [&](Builder& b, const Match& m) { return EmitReshape(b, m[x], m.root().shape()); }},
      {Of<BroadcastTo>({x}), [&](Builder& b, const Match& m) { return EmitBroadcast(b, m[x], m.root().shape()); }},
      {transpose, [&](Builder& b, const Match& m) { return EmitTranspose(b, m[x], m.Get<Transpose>(transpose).axes); }},
      {elementwise, [&](Builder& b, const Match& m) { return BroadcastLater(b, m.BindingOf(elementwise)); }},
  };
  return ApplyRules(function, rules);
}

}  // namespace kiln::relax
