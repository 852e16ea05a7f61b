#pragma once

#include "ir/target/target.h"
#include "tir/ir/stmt.h"
#include "tir/rules/decisions.h"

namespace kiln::tir {

// Tiles, vectorises and threads an unscheduled kernel. The rules look at the structure of its loops, never at names.
//
// Weights come out packed: a root nest that reads only Scope::kConstant buffers fills a root allocation of that
// scope, for the caller to evaluate when compiling. Loops without blocks are left as they are.
PrimFunc ScheduleForCpu(const PrimFunc& kernel, const Target& target, Decisions& decisions);

// The same for one core with little memory and no cache. A model without vectors has 0 `vector_bytes`.
PrimFunc ScheduleForBareMetal(const PrimFunc& kernel, const CpuModel& model);

inline PrimFunc ScheduleForCpu(const PrimFunc& kernel, const Target& target) {
  Decisions own;
  return ScheduleForCpu(kernel, target, own);
}

}  // namespace kiln::tir
