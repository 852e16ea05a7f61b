#pragma once

// Emits operators in their simplest form, since what a rewrite rule emits is not rewritten again.

#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "relax/ir/builder.h"
#include "relax/ir/rewrite.h"
#include "relax/op/elementwise.h"
#include "relax/pattern/rule.h"

namespace kiln::relax {

// Rewrite, for a rule that gives the one value that stands for a binding with one output.
Function RewriteValues(const Function& function,
                       absl::FunctionRef<std::optional<Value>(Rewriter&, const Binding&)> rule);

// ApplyRules, for rules that change rounding. They are not offered a binding whose last bit may decide a step.
Function ApplyInexactRules(const Function& function, const Rules& rules);

// Attributes what is emitted next to all the nodes of the model that `match` spans.
void AttributeToAll(Builder& builder, const Match& match);

// Each merges with one of its kind that computes `value`, and emits nothing if nothing is left to do.
Value EmitReshape(Builder& builder, const Value& value, const Shape& shape);
Value EmitTranspose(Builder& builder, const Value& value, const std::vector<int>& axes);

// `value` with leading axes of extent 1 up to `rank`.
Value EmitWithRank(Builder& builder, const Value& value, int rank);

Value EmitAsType(Builder& builder, const Value& value, DType dtype);
Value EmitFn(Builder& builder, Fn fn, Values operands);

// A constant of rank 0, for float32 or float64.
Value EmitScalar(Builder& builder, DType dtype, double value);

}  // namespace kiln::relax
