#pragma once

// Decides which operators share a kernel. Only the last binding of a group is used outside it, so a group can run
// where that binding stood and groups form no cycle. Groups take one of these forms:
//
//   remaps -> matmul -> elementwise* -> transpose?      Operands are never computed, only addressed differently.
//   convolution or pooling -> elementwise* -> transpose?
//   elementwise and injective* -> reduction -> elementwise*
//   elementwise and injective*
//
// Some runs of these are then joined (chains.h). Quantised codes are stored narrow, and widened by
// whatever is not a contraction as it reads them. No other arithmetic is repeated, and a Reshape outside a matmul's
// operands stays a view between groups.

#include <vector>

#include "relax/ir/function.h"

namespace kiln::relax {

// In the function's order.
using FusionGroup = std::vector<const Binding*>;

// In an order in which they can run. A remap or a widening may be in several; anything else that is needed is in
// exactly one.
std::vector<FusionGroup> FindFusionGroups(const Function& function, bool joins_chains = true);

}  // namespace kiln::relax
