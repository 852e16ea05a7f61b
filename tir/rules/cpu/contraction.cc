// Matmuls and convolutions. The last axis is vectorised, and all axes that reuse its operand are the tile's rows.
//
//   parallel (batch, block, panel, row tile):
//     tile[6, 4 x 16] = 0
//     for k...: tile[r, v] += broadcast(A[row r, k...]) * Packed[panel, k..., v]
//     Out[row r, columns] = epilogue(tile[r, v])

#include <algorithm>
#include <optional>
#include <vector>

#include "ir/expr/build.h"
#include "ir/node/status.h"
#include "tir/rules/cpu/bands.h"
#include "tir/rules/cpu/gemm_plan.h"
#include "tir/rules/cpu/patterns.h"
#include "tir/rules/cpu/register_tile.h"

namespace kiln::tir::cpu {
namespace {

constexpr int64_t kLongestUnrolledReduction = 4;

struct Contraction {
  Dims batch, rows;
  Dim columns;
  std::vector<Operand> panels;  // The inputs that move along the columns.
  Operand row_input;
};

Contraction Analyze(const Stage& stage) {
  Contraction found;
  found.columns = NonUnit(stage.spatial).back();
  for (const Operand& input : stage.inputs) {
    if (Moves(input, found.columns)) {
      found.panels.push_back(input);
    } else {
      found.row_input = input;
    }
  }
  for (const Dim& dim : stage.spatial) {
    if (dim.loop == found.columns.loop) continue;
    const auto moves = [&](const Operand& input) { return Moves(input, dim); };
    (dim.is_unit() || std::ranges::any_of(found.panels, moves) ? found.batch : found.rows).push_back(dim);
  }
  return found;
}

std::optional<int64_t> RowStride(const Stage& stage, const Contraction& contraction) {
  const Dims& rows = contraction.rows;
  if (rows.empty()) return std::nullopt;
  for (size_t i = 1; i < rows.size(); ++i) {
    if (!stage.IsMergeable(contraction.row_input, rows[i - 1], rows[i])) return std::nullopt;
  }
  const std::optional<Expr> stride = stage.Stride(contraction.row_input, rows.back());
  if (!stride || !stride->AsInt()) return std::nullopt;
  return *stride->AsInt() * contraction.row_input.buffer->dtype.bytes();
}

GemmShape ShapeOf(const Stage& stage, const Contraction& contraction, const CpuModel& cpu) {
  const int64_t m = Estimate(contraction.rows);
  const int64_t element_bytes = stage.result.buffer->dtype.bytes();
  const auto is_symbolic = [](const Dim& dim) { return !dim.extent.AsInt(); };
  const auto is_weight = [](const Operand& input) { return input.buffer->scope == Scope::kConstant; };
  return {
      .batch = Estimate(contraction.batch),
      .m = m,
      .n = Estimate(contraction.columns.extent),
      .k = Estimate(stage.reduce),
      .lanes = LanesFor(stage, contraction.columns, cpu),
      .element_bytes = element_bytes,
      // The outer reduce axes of a convolution revisit the same elements.
      .a_bytes = m * Estimate(stage.reduce.back().extent) * element_bytes,
      .a_row_stride = RowStride(stage, contraction),
      .m_is_symbolic = std::ranges::any_of(contraction.rows, is_symbolic),
      .packs_panels = !std::ranges::all_of(contraction.panels, is_weight),
  };
}

// Weights come from main memory, and only the first tile of a panel would wait for them. So the tiles of each panel
// share out the work of fetching the next.
absl::Status PrefetchNextPanel(Schedule& schedule, const Stage& stage, const Buffer& packed, const Expr& panel,
                               const For& row_tiles, TileShape tile) {
  if (row_tiles.extent.AsInt() == 1) return absl::OkStatus();
  Dims steps = NonUnit(stage.reduce);
  if (steps.empty()) return absl::OkStatus();
  Shape extents;
  std::vector<Expr> indices;
  for (const Dim& dim : steps) {
    extents.push_back(dim.extent);
    indices.push_back(dim.loop);
  }
  const Expr panel_size = Product(extents) * tile.columns();
  const Expr step = row_tiles.var * Product(extents) + FlatIndex(indices, extents);
  std::vector<Expr> position(packed.rank(), 0);
  position.back() = (panel + 1) * panel_size + step * CeilDiv(tile.columns(), row_tiles.extent);
  return schedule.PrefetchAt(steps.back().loop, packed, position);
}

}  // namespace

absl::Status ScheduleContraction(Schedule& schedule, const Stage& stage, const CpuModel& cpu) {
  const Contraction contraction = Analyze(stage);
  GemmShape shape = ShapeOf(stage, contraction, cpu);
  shape.shares_panels = !shape.packs_panels && HasFlag(schedule.func(), kSharesWeights);
  // A band packs before it starts, so that others can share the copy.
  const bool is_band = HasFlag(schedule.func(), kIsBand);
  shape.packs_panels &= !is_band;
  const GemmPlan plan = PlanGemm(shape, cpu);

  std::vector<Var> rows = LoopsOf(contraction.rows);
  if (rows.empty()) {
    KILN_ASSIGN_OR_RETURN(rows.emplace_back(), schedule.AddUnitLoop(stage.name));
  }
  std::vector<Var> outer = LoopsOf(contraction.batch);
  const std::vector<Var> reduce = LoopsOf(stage.reduce);
  KILN_RETURN_IF_ERROR(schedule.Reorder(Concat({outer, rows, {contraction.columns.loop}, reduce})));
  KILN_ASSIGN_OR_RETURN(const Var all_rows, schedule.Fuse(rows));
  KILN_ASSIGN_OR_RETURN(const TileLoops loops, SplitIntoTiles(schedule, all_rows, contraction.columns.loop, plan.tile));
  Var row_tile = loops.row_tile;
  if (plan.tiles_per_block) {
    KILN_ASSIGN_OR_RETURN(const auto blocks, schedule.Split(row_tile, *plan.tiles_per_block));
    outer.push_back(blocks.outer);
    row_tile = blocks.inner;
  }
  outer.push_back(loops.column_tile);
  KILN_RETURN_IF_ERROR(schedule.Reorder(Concat({outer, {row_tile}, reduce, loops.inner()})));

  std::optional<Buffer> weights;
  bool is_padded = true;
  bool packs_panels = false;
  for (const Operand& input : contraction.panels) {
    if (const absl::StatusOr<Buffer> packed = PackWeight(schedule, stage, input); packed.ok()) {
      weights = *packed;
      continue;
    }
    const bool is_contiguous = stage.IsContiguous(input, contraction.columns);
    const bool is_read_once = !shape.m_is_symbolic && shape.m <= plan.tile.rows;
    const absl::StatusOr<Schedule::Stage> copy =
        is_contiguous && is_read_once ? Error("a copy would gain nothing")
                                      : schedule.ReadAt(stage.name, input.element, is_band ? outer[0] : row_tile, Scope::kWorker);
    is_padded &= copy.ok();
    packs_panels |= copy.ok() && !is_band;
    if (copy.ok() && is_contiguous) {
      KILN_RETURN_IF_ERROR(HoldInRegisters(schedule, {copy->loops.end() - 2, copy->loops.end()}));
    } else if (copy.ok()) {
      KILN_RETURN_IF_ERROR(schedule.Unroll(copy->loops.back()));
    }
  }

  KILN_RETURN_IF_ERROR(AccumulateInRegisters(schedule, stage, loops, plan.tile, is_padded));
  if (const std::optional<int64_t> last = stage.reduce.back().extent.AsInt();
      last && last <= kLongestUnrolledReduction) {
    KILN_RETURN_IF_ERROR(schedule.Unroll(reduce.back()));
  } else if (weights) {
    KILN_ASSIGN_OR_RETURN(const For row_tiles, schedule.GetLoop(row_tile));
    Expr panel = 0;
    for (const Dim& dim : NonUnit(contraction.batch)) panel = panel * dim.extent + dim.loop;
    panel = panel * CeilDiv(contraction.columns.extent, plan.tile.columns()) + loops.column_tile;
    KILN_RETURN_IF_ERROR(PrefetchNextPanel(schedule, stage, *weights, panel, row_tiles, plan.tile));
  }
  if (!packs_panels) outer.push_back(row_tile);
  return SpreadOverCores(schedule, outer, stage.TotalCost() / static_cast<double>(2 * plan.tile.lanes));
}

}  // namespace kiln::tir::cpu
