#pragma once

// What the tiles of a contraction fetch for those that follow, a little in each step of their reduction.

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "tir/rules/cpu/gemm_plan.h"
#include "tir/rules/cpu/register_tile.h"
#include "tir/rules/cpu/stage.h"
#include "tir/schedule/schedule.h"

namespace kiln::tir::cpu {

// The loop over a reduce axis, and what has become of it if its steps are unrolled in groups.
struct StepLoops {
  Var original;
  std::optional<Schedule::SplitLoops> groups = std::nullopt;
  int64_t group_size = 1;
};

// Weights come from main memory, and only the first tile of a panel would wait for them. So the tiles of each panel
// share out the work of fetching the next. A lone tile looks a little way ahead instead, if at all.
// `steps` are the reduce axes that move along `packed`, and `innermost` has the loops of the stage's innermost one.
absl::Status PrefetchWeights(Schedule& schedule, const Dims& steps, const StepLoops& innermost, const Buffer& packed,
                             const Expr& panel, const For& row_tiles, const GemmShape& shape, TileShape tile,
                             const CpuModel& cpu);

// A tensor whose rows lie one after the other, and which is too large to be in the cache.
struct Stream {
  Buffer buffer;
  int64_t row_size;
};

// Before the stage is tiled.
std::vector<Stream> FindStreams(const Schedule& schedule, const Stage& stage, const Operand& row_input,
                                const GemmShape& shape, const CpuModel& cpu);

// A tile touches a short piece of many rows, which the processor does not foresee. So while a row of tiles sweeps the
// panels, it fetches the next one's rows in order.
absl::Status PrefetchStreams(Schedule& schedule, const Stage& stage, const StepLoops& innermost,
                             const std::vector<Stream>& streams, const Var& block, const Var& panel,
                             const GemmShape& shape, TileShape tile);

}  // namespace kiln::tir::cpu
