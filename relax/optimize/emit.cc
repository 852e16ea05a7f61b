#include "relax/optimize/emit.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "absl/log/check.h"
#include "relax/analysis/queries.h"
#include "relax/ir/core_ops.h"
#include "relax/op/axes.h"
#include "relax/op/movement.h"
#include "relax/optimize/steps.h"

namespace kiln::relax {

Function RewriteValues(const Function& function,
                       absl::FunctionRef<std::optional<Value>(Rewriter&, const Binding&)> rule) {
  return Rewrite(function, [&](Rewriter& rewriter, const Binding& binding) -> Replacement {
    const std::optional<Value> value = binding.outputs.size() == 1 ? rule(rewriter, binding) : std::nullopt;
    return value ? Replacement(Values{*value}) : std::nullopt;
  });
}

Function ApplyInexactRules(const Function& function, const Rules& rules) {
  const absl::flat_hash_set<Value> before_steps = FindValuesBeforeSteps(function);
  return RewriteValues(function, [&](Rewriter& rewriter, const Binding& binding) {
    return before_steps.contains(binding.outputs[0]) ? std::nullopt : TryRules(rules, rewriter, binding);
  });
}

void AttributeToAll(Builder& builder, const Match& match) {
  std::vector<std::string> sources;
  for (const Binding* binding : std::views::reverse(match.bindings())) {
    for (const std::string& source : binding->sources) {
      if (std::ranges::count(sources, source) == 0) sources.push_back(source);
    }
  }
  builder.SetSources(std::move(sources));
}

Value EmitReshape(Builder& builder, const Value& value, const Shape& shape) {
  if (builder.ProducerOp<Reshape>(value) != nullptr) {
    const Value& source = builder.Producer(value)->inputs[0];
    if (IsSameShape(builder, source.shape(), shape)) return source;
    // This fails if only the symbolic shape in between hid that the sizes differ, which a check reports later.
    if (absl::StatusOr<Value> merged = builder.Emit(Reshape{shape}, {source}); merged.ok()) return *std::move(merged);
  }
  return IsSameShape(builder, value.shape(), shape) ? value : builder.Apply(Reshape{shape}, {value});
}

Value EmitTranspose(Builder& builder, const Value& value, const std::vector<int>& axes) {
  const auto* inner = builder.ProducerOp<Transpose>(value);
  const Value& source = inner != nullptr ? builder.Producer(value)->inputs[0] : value;
  std::vector<int> merged = inner != nullptr ? Permuted(inner->axes, axes) : axes;
  return std::ranges::is_sorted(merged) ? source : builder.Apply(Transpose{std::move(merged)}, {source});
}

Value EmitWithRank(Builder& builder, const Value& value, int rank) {
  return value.rank() == rank ? value : EmitReshape(builder, value, Join(Shape(rank - value.rank(), 1), value.shape()));
}

Value EmitAsType(Builder& builder, const Value& value, DType dtype) {
  return value.dtype() == dtype ? value : builder.Apply(AsType{dtype}, {value});
}

Value EmitFn(Builder& builder, Fn fn, Values operands) { return builder.Apply(Elementwise{fn}, std::move(operands)); }

Value EmitScalar(Builder& builder, DType dtype, double value) {
  CHECK(IsWideFloat(dtype)) << dtype.name();
  return builder.EmitConstant(dtype == kFloat64 ? Array::Of<double>(dtype, {}, {value})
                                                : Array::Of<float>(dtype, {}, {static_cast<float>(value)}));
}

}  // namespace kiln::relax
