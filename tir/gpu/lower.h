#pragma once

// From what BindThreads gives to what a GPU's back end takes. Every loop stays a loop, so the interpreter runs both.

#include <functional>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "ir/target/target.h"
#include "tir/ir/stmt.h"

namespace kiln::tir::gpu {

struct LoweringPass {
  std::string_view name;
  std::function<PrimFunc(const PrimFunc&)> run;
};

// Whether the passes can take `kernel`. The error goes on from the name of one: "must come after ...".
absl::Status CheckIsBound(const PrimFunc& kernel);

// In the order in which they run.
std::vector<LoweringPass> LoweringPasses(const GpuModel& gpu);

PrimFunc Lower(const PrimFunc& kernel, const GpuModel& gpu);

}  // namespace kiln::tir::gpu
