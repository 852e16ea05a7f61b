#pragma once

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "tir/ir/stmt.h"
#include "tir/rules/decisions.h"

namespace kiln::tir {

// Draws every decision at random. The kernel must compute the same, and the decisions that were made must replay.
void ExpectAnyDecisionsAreLegal(const PrimFunc& kernel, absl::FunctionRef<PrimFunc(Decisions&)> schedule,
                                const std::vector<int64_t>& scalars);

}  // namespace kiln::tir
