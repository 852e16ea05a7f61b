#pragma once

#include "absl/status/status.h"
#include "ir/target/target.h"
#include "tir/ir/stmt.h"

namespace kiln::tir::gpu {

// The bytes that a buffer takes in shared memory, where each starts at a multiple of the widest vector.
int64_t SharedBytes(const Buffer& buffer);

// Whether the threads of a launch wait for each other anywhere, so that none may leave early.
bool Cooperates(const Stmt& launch);

// Refuses a lowered kernel that is over the GPU's limits, or that would not compute there what it means.
absl::Status CheckLaunches(const PrimFunc& kernel, const GpuModel& gpu);

}  // namespace kiln::tir::gpu
