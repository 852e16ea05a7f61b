#pragma once

#include <cstdint>
#include <vector>

#include "ir/target/target.h"

namespace kiln::tir::gpu {

// Estimates, where an extent is symbolic.
struct GemmShape {
  int64_t batch, rows, columns, depth;
  int64_t element_bytes;  // Of a factor.
  MatrixUnit unit;        // That will do it.
  bool can_split;
};

// The work of one block.
struct GemmPlan {
  int64_t rows, columns, depth;  // Of its tiles.
  int64_t threads;
  int64_t splits = 1;  // How many blocks share the depth. Another launch then adds their sums.
  // If not 0, all steps of all tiles are cut into this many equal shares for each core, whatever tiles those straddle.
  int64_t streams = 0;
};

// The best first, by a rough model of the time that they take.
std::vector<GemmPlan> PlanGemm(const GemmShape& shape, const GpuModel& gpu);

}  // namespace kiln::tir::gpu
