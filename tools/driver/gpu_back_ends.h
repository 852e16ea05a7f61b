#pragma once

#include <vector>

#include "codegen/gpu/back_end.h"
#include "ir/target/target.h"

namespace kiln::driver {

const std::vector<codegen::GpuBackEnd>& GpuBackEnds();

// Null for a CPU.
const codegen::GpuBackEnd* GpuBackEndOf(const Target& target);

}  // namespace kiln::driver
