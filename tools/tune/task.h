#pragma once

// The distinct kernels of a model, each with a graph that calls it alone.

#include <cstdint>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "ir/module/module.h"
#include "relax/ir/function.h"
#include "tir/ir/stmt.h"
#include "tools/run/value.h"

namespace kiln::tune {

struct Task {
  // With `scheduled` in the kernel's place.
  Module ModuleWith(tir::PrimFunc scheduled) const;

  tir::PrimFunc kernel;
  std::vector<int64_t> sizes;  // Of its scalars.
  relax::Function caller;      // It holds the model's own weights.
};

// `module` is as the rules get it, and `inputs` size the symbols of its `entry`. Kernels that are scheduled by hand,
// take state, have sizes that depend on data, or also serve an entry that will not be measured are left out.
std::vector<Task> ExtractTasks(const Module& module, const std::string& entry, absl::Span<const run::Value> inputs);

}  // namespace kiln::tune
