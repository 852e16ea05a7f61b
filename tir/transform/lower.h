#pragma once

// From scheduled TensorIR to what a back end takes: no blocks, no unrolled or vectorised loops, and buffers of rank 1.
// Parallel loops and allocations remain.

#include <string_view>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "tir/ir/stmt.h"

namespace kiln::tir {

struct KernelPass {
  std::string_view name;
  PrimFunc (*run)(const PrimFunc&);

  // What it does away with, and the passes after it cannot take.
  std::string_view removes = {};
  bool (*is_removed)(const Stmt&) = nullptr;

  bool is_optional = false;
};

// In the order in which they run.
absl::Span<const KernelPass> LoweringPasses();

// Whether the pass with that name can take `func`. The error goes on from the name: "must come after ...".
absl::Status CheckReadyFor(std::string_view pass, const PrimFunc& func);

PrimFunc Lower(const PrimFunc& func);

}  // namespace kiln::tir
