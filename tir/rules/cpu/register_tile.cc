#include "tir/rules/cpu/register_tile.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "ir/node/status.h"

namespace kiln::tir::cpu {
namespace {

// Operations in a whole unrolled epilogue. Beyond this it spills, and is slow to compile.
constexpr int64_t kLongestUnrolledEpilogue = 200;

// After so few steps a long epilogue takes most of the time, and repays code in which all its formulas interleave.
constexpr int64_t kDeepestShallowReduction = 64;

absl::StatusOr<Buffer> PackAsRead(Schedule& schedule, const Stage& stage, const Operand& input) {
  KILN_ASSIGN_OR_RETURN(const std::vector<For> loops, schedule.LoopsOf(stage.name));
  KILN_ASSIGN_OR_RETURN(const auto packing, schedule.ReadAt(stage.name, input.element, loops[0].var, Scope::kConstant));
  return packing.buffer;
}

}  // namespace

std::optional<Stage> ConsumerOf(const Schedule& schedule, const Stage& producer) {
  for (const std::string& block : schedule.Blocks()) {
    const absl::StatusOr<Stage> stage = Stage::Of(schedule, block);
    const auto is_result = [&](const Operand& input) { return input.buffer == producer.result.buffer; };
    if (stage.ok() && stage->reduce.empty() && std::ranges::any_of(stage->inputs, is_result)) return *stage;
  }
  return std::nullopt;
}

int64_t LanesFor(const Stage& stage, const Dim& columns, const CpuModel& cpu) {
  return std::min<int64_t>(stage.Lanes(cpu), EnoughLanes(Estimate(columns.extent)));
}

absl::StatusOr<TileLoops> SplitIntoTiles(Schedule& schedule, const Var& rows, const Var& columns, TileShape shape) {
  KILN_ASSIGN_OR_RETURN(const auto row_tiles, schedule.Split(rows, shape.rows));
  KILN_ASSIGN_OR_RETURN(const auto column_tiles, schedule.Split(columns, shape.columns()));
  KILN_ASSIGN_OR_RETURN(const auto vectors, schedule.Split(column_tiles.inner, shape.lanes));
  return TileLoops{row_tiles.outer, column_tiles.outer, row_tiles.inner, vectors.outer, vectors.inner};
}

absl::Status HoldInRegisters(Schedule& schedule, const std::vector<Var>& loops) {
  for (const Var& loop : absl::MakeConstSpan(loops).first(loops.size() - 1))
    KILN_RETURN_IF_ERROR(schedule.Unroll(loop));
  return schedule.Vectorize(loops.back());
}

std::optional<int64_t> PanelVectors(const Stage& stage, const Dim& columns, const CpuModel& cpu) {
  if (cpu.panel_bytes == 0) return std::nullopt;
  const int64_t width = stage.Lanes(cpu) * cpu.panel_bytes / cpu.vector_bytes;
  return std::min(width, EnoughLanes(Estimate(columns.extent))) / LanesFor(stage, columns, cpu);
}

absl::StatusOr<Buffer> PackWeight(Schedule& schedule, const Stage& stage, const Operand& input, Var& column_tile,
                                  int64_t tiles_per_panel) {
  if (tiles_per_panel == 1) return PackAsRead(schedule, stage, input);
  // The copy follows the order of the loops, so for that moment the tiles of a panel run within the reduction.
  Schedule attempt = schedule;
  KILN_ASSIGN_OR_RETURN(const auto panels, attempt.Split(column_tile, tiles_per_panel));
  KILN_ASSIGN_OR_RETURN(const std::vector<For> loops, attempt.LoopsOf(stage.name));
  std::vector<Var> order;
  for (const For& loop : loops) order.push_back(loop.var);
  std::vector<Var> for_packing = order;
  std::erase(for_packing, panels.inner);
  for_packing.insert(std::ranges::find(for_packing, stage.reduce.back().loop) + 1, panels.inner);
  KILN_RETURN_IF_ERROR(attempt.Reorder(for_packing));
  KILN_ASSIGN_OR_RETURN(Buffer packed, PackAsRead(attempt, stage, input));
  KILN_RETURN_IF_ERROR(attempt.Reorder(order));
  KILN_ASSIGN_OR_RETURN(column_tile, attempt.Fuse({panels.outer, panels.inner}));
  schedule = attempt;
  return packed;
}

absl::Status AccumulateInRegisters(Schedule& schedule, const Stage& stage, const TileLoops& loops, TileShape shape,
                                   bool is_padded) {
  const std::optional<Stage> epilogue = ConsumerOf(schedule, stage);
  const Var& reduction = stage.reduce[0].loop;
  KILN_ASSIGN_OR_RETURN(const auto store, schedule.WriteAt(stage.name, reduction, Scope::kLocal));
  const bool has_epilogue = epilogue && schedule.ReverseComputeInline(epilogue->name).ok();

  // A loop over the rows of a long epilogue indexes the tile, which would keep it out of registers: accumulate in a
  // second one.
  std::optional<Schedule::Stage> spill;
  const int64_t longest = kLongestUnrolledEpilogue * (Estimate(stage.reduce) <= kDeepestShallowReduction ? 2 : 1);
  if (has_epilogue && shape.rows > 1 && epilogue->CostPerIteration() * shape.rows * shape.vectors > longest) {
    KILN_ASSIGN_OR_RETURN(spill, schedule.WriteAt(stage.name, reduction, Scope::kLocal));
  }
  // Without the proof, the last tile is masked instead.
  is_padded = is_padded && schedule.PadTile(stage.name, loops.lane).ok();
  if (spill && is_padded) schedule.PadTile(spill->block, spill->loops.back()).IgnoreError();
  if (spill) KILN_RETURN_IF_ERROR(HoldInRegisters(schedule, spill->loops));
  KILN_RETURN_IF_ERROR(HoldInRegisters(schedule, {store.loops.begin() + (spill ? 1 : 0), store.loops.end()}));

  KILN_ASSIGN_OR_RETURN(const auto init, schedule.DecomposeReduction(stage.name, reduction));
  KILN_RETURN_IF_ERROR(HoldInRegisters(schedule, init.loops));
  return HoldInRegisters(schedule, loops.inner());
}

}  // namespace kiln::tir::cpu
