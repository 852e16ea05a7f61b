#pragma once

#include <string>
#include <vector>

#include "codegen/gpu/back_end.h"
#include "ffi/device_program.h"
#include "ir/target/target.h"
#include "tir/ir/stmt.h"

namespace kiln::codegen {

// Gives the source of `launch`, whose body is variables and then one loop over blocks that has passed CheckLaunches.
// It adds the kernel to `program`, as one of the last module, with its checks and types.
//
// If `obeys_status`, a kernel that could go astray on bad data does nothing once another has failed.
std::string PrintKernel(const tir::PrimFunc& launch, const Language& language, const GpuModel& gpu, bool obeys_status,
                        ffi::DeviceProgram& program);

}  // namespace kiln::codegen
