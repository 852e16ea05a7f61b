// For a microcontroller, whose memory is scarcer than its time. Padding is read in place, weights are packed in the
// order of their use, and a small tile takes its epilogue before it is stored, so most kernels need no memory of their
// own.

#include <algorithm>
#include <string>
#include <vector>

#include "ir/node/status.h"
#include "tir/rules/cpu/patterns.h"
#include "tir/rules/cpu/register_tile.h"
#include "tir/rules/cpu/rules.h"

namespace kiln::tir {
namespace cpu {
namespace {

constexpr int64_t kRowsOfVectors = 4;  // MVE has eight registers.
constexpr int64_t kSideOfScalars = 2;

// C is left plain, for its reader and its compiler.
TileShape ChooseTile(const Stage& stage, const Dims& rows, const CpuModel& cpu) {
  const Dim columns = NonUnit(stage.spatial).back();
  const bool has_vectors = cpu.vector_bytes > 0 && stage.result.buffer->dtype.bits <= 32;
  const int64_t lanes = has_vectors ? LanesFor(stage, columns, cpu) : 1;
  const int64_t most = lanes > 1 ? kRowsOfVectors : cpu.dots_shorts ? kSideOfScalars : 1;
  return {std::min(most, Estimate(rows)), lanes > 1 ? 1 : std::min(most, Estimate(columns.extent)), lanes};
}

absl::Status ScheduleTile(Schedule& schedule, const Stage& stage, const CpuModel& cpu) {
  const Dims moving = NonUnit(stage.spatial);
  const Dims rows(moving.end() - std::min<ptrdiff_t>(2, std::ssize(moving)), moving.end() - 1);
  const TileShape tile = ChooseTile(stage, rows, cpu);
  KILN_ASSIGN_OR_RETURN(const Var row, rows.empty() ? schedule.AddUnitLoop(stage.name) : rows[0].loop);
  std::vector<Var> outer = LoopsOf(stage.spatial);
  std::erase(outer, row);
  std::erase(outer, moving.back().loop);
  KILN_ASSIGN_OR_RETURN(TileLoops loops, SplitIntoTiles(schedule, row, moving.back().loop, tile));
  KILN_RETURN_IF_ERROR(
      schedule.Reorder(Concat({outer, {loops.row_tile, loops.column_tile}, LoopsOf(stage.reduce), loops.inner()})));
  for (const Operand& input : stage.inputs) {
    if (Moves(input, moving.back())) PackWeight(schedule, stage, input, loops.column_tile, 1).IgnoreError();
  }
  return AccumulateInRegisters(schedule, stage, loops, tile, false);
}

}  // namespace
}  // namespace cpu

PrimFunc ScheduleForBareMetal(const PrimFunc& kernel, const CpuModel& model) {
  Schedule schedule(kernel);
  cpu::InlineStages(schedule, /*with_all_padding=*/true);
  cpu::UseDotProducts(schedule, model, /*only_with_weights=*/true);
  for (const std::string& block : schedule.Blocks()) {
    const absl::StatusOr<cpu::Stage> stage = cpu::Stage::Of(schedule, block);
    if (!stage.ok() || stage->reduce.empty() || stage->result.buffer->scope == Scope::kConstant) continue;
    Schedule attempt = schedule;
    const bool is_row = cpu::Classify(*stage) == cpu::Pattern::kRowReduction;
    if (!cpu::NonUnit(stage->spatial).empty() &&
        cpu::ScheduleTile(attempt, *stage, is_row ? CpuModel{.vector_bytes = 0} : model).ok()) {
      schedule = attempt;
    } else {
      schedule.DecomposeReduction(block, stage->reduce[0].loop).IgnoreError();
    }
  }
  return schedule.func();
}

}  // namespace kiln::tir
