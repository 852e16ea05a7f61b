#pragma once

#include "tir/ir/stmt.h"

namespace kiln::tir::gpu {

// Moves each buffer that a kernel allocates at its root, in a scope other than main memory, into the innermost loop
// that can have one of its own for each iteration. TVM's schedules leave them all at the root. A buffer that several
// launches use stays there, in Scope::kGlobal. The kernel has no blocks.
PrimFunc SinkAllocations(const PrimFunc& kernel);

}  // namespace kiln::tir::gpu
