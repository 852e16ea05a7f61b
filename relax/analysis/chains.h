#pragma once

#include <vector>

#include "relax/analysis/fusion_groups.h"
#include "relax/ir/graph.h"

namespace kiln::relax {

// Joins groups that hand each other tensors far larger than the ones at their ends, so that a schedule can pass those
// on in pieces:
//
//   matmul -> softmax -> matmul                                       Attention.
//   convolution? -> depthwise convolution -> pointwise convolution?   An inverted residual block.
//
// A joined group takes the place of its last part, and the other parts are left empty.
void JoinChains(const Graph& graph, std::vector<FusionGroup>& groups);

}  // namespace kiln::relax
