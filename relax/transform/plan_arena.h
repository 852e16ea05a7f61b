#pragma once

// Packs the tensors of a legalised graph of fixed sizes into one arena, as tightly as it can. Unlike PlanMemory's
// slots, a tensor may lie across the places of several earlier ones.

#include <cstdint>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "relax/ir/function.h"

namespace kiln::relax {

struct ArenaPlan {
  absl::flat_hash_map<Value, int64_t> offsets;  // Of all that calls write, but for the results.
  int64_t bytes = 0;

  // The call during which the most bytes are live, and those tensors. No plan can take less than their sum.
  const Binding* peak = nullptr;
  Values live_at_peak;
};

// Fails, saying why, unless the graph is a row of calls on tensors of fixed sizes.
absl::StatusOr<ArenaPlan> PlanArena(const Function& function);

}  // namespace kiln::relax
