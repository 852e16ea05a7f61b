#pragma once

#include <cstdint>
#include <optional>

#include "ir/expr/expr.h"
#include "tir/ir/stmt.h"

namespace kiln::relax {

// What one call of a kernel does, in float64 expressions of its scalars. Without those they are literals.
struct KernelCost {
  Expr stores;
  Expr flops;  // Arithmetic on floats, where a function such as exp counts as one.
  Expr bytes;  // Of the parameters' elements that it can touch, each counted once.
};

// Counts the dearer arm of a choice between values, and both of one between statements. Nothing if data decides how
// often a loop runs.
std::optional<KernelCost> CostOf(const tir::PrimFunc& kernel);

// The value of a literal count, saturated.
std::optional<int64_t> AsCount(const Expr& count);

}  // namespace kiln::relax
