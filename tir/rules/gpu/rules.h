#pragma once

#include "ir/target/target.h"
#include "tir/ir/stmt.h"
#include "tir/rules/decisions.h"

namespace kiln::tir {

// Fuses the stages of a kernel into launches, with no tuning. What no rule knows is left for gpu::BindThreads.
PrimFunc ScheduleForGpu(const PrimFunc& kernel, const GpuModel& gpu, Decisions& decisions);

}  // namespace kiln::tir
