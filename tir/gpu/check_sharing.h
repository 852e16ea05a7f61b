#pragma once

#include "absl/status/status.h"
#include "tir/ir/stmt.h"

namespace kiln::tir::gpu {

// Refuses a launch whose threads share memory in a way that cannot mean what its loops do one after the other. Like the
// iterations of any parallel loop, those that write different elements are trusted to be independent.
absl::Status CheckSharing(const Stmt& launch);

}  // namespace kiln::tir::gpu
