#pragma once

// The passes that only kernels for a GPU need. Each keeps what a function computes, and is sketched at the top of its
// own file.

#include "ir/target/target.h"
#include "tir/ir/stmt.h"

namespace kiln::tir::gpu {

// What it allocates for the whole kernel is in Scope::kGlobal, for the caller to supply.
PrimFunc BindThreads(const PrimFunc& kernel, const GpuModel& gpu);

// The rest take what that gives.
PrimFunc StageVectors(const PrimFunc& kernel);
PrimFunc PlaceBarriers(const PrimFunc& kernel);

}  // namespace kiln::tir::gpu
