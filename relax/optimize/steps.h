#pragma once

#include "absl/container/flat_hash_set.h"
#include "ir/expr/array.h"
#include "relax/ir/function.h"

namespace kiln::relax {

// The values whose last bit may decide a step, such as a floor, a comparison or an argmax, however far ahead it lies:
// floor(41 / 41) is 1, but floor(41 * (1 / 41)) is 0. A rewrite must not change how these are rounded.
//
// Only a matmul or convolution with learned weights hides a step from what precedes it. Its sums are inexact and in no
// promised order, so no model can count on their last bit.
absl::flat_hash_set<Value> FindValuesBeforeSteps(const Function& function);

// Weights that select, count or blur are mostly zeros, integers and short binary fractions, whose sums can be exact.
bool LooksLearned(const Array& weights);

}  // namespace kiln::relax
