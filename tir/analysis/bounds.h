#pragma once

#include "absl/status/status.h"
#include "tir/ir/stmt.h"

namespace kiln::tir {

// Refuses an access that is certain to leave its buffer in the first or in the last iteration of all its loops, which
// is where a mistake by one shows. It is for kernels that users wrote, and proves nothing about those that it accepts.
// `func` must have passed Verify, and `line` is as there.
absl::Status CheckExtremeAccesses(const PrimFunc& func, int* line = nullptr);

}  // namespace kiln::tir
