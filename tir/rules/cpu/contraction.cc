// Matmuls and convolutions. The last axis is vectorised, and all axes that reuse its operand are the tile's rows.
//
//   parallel (batch, block, panel, row tile):
//     tile[6, 4 x 16] = 0
//     for k...: tile[r, v] += broadcast(A[row r, k...]) * Packed[panel, k..., v]
//     Out[row r, columns] = epilogue(tile[r, v])

#include <algorithm>
#include <optional>
#include <set>
#include <vector>

#include "ir/expr/build.h"
#include "ir/expr/visit.h"
#include "ir/node/status.h"
#include "tir/rules/cpu/band_kernel.h"
#include "tir/rules/cpu/gemm_plan.h"
#include "tir/rules/cpu/patterns.h"
#include "tir/rules/cpu/prefetch.h"
#include "tir/rules/cpu/register_tile.h"

namespace kiln::tir::cpu {
namespace {

constexpr int64_t kLongestUnrolledReduction = 4;
constexpr int64_t kMostUnrolledSteps = 4;
constexpr int64_t kMostUnrolledIntegerSteps = 2;  // LLVM regroups longer sums of integers, which then spill.
constexpr int64_t kMostUnrolledProducts = 64;
constexpr int64_t kLeastRowsOfImage = 12;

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
  if (contraction.rows.empty()) return std::nullopt;
  const std::optional<Expr> stride = stage.Stride(contraction.row_input, contraction.rows.back());
  if (!stride || !stride->AsInt()) return std::nullopt;
  return *stride->AsInt() * contraction.row_input.buffer->dtype.bytes();
}

int64_t StaticFactor(absl::Span<const Dim> dims) {
  Dims known(dims.begin(), dims.end());
  std::erase_if(known, [](const Dim& dim) { return !dim.extent.AsInt(); });
  return Estimate(known);
}

int64_t EvenRows(const Stage& stage, const Contraction& contraction) {
  const absl::Span<const Dim> rows = contraction.rows;
  for (size_t i = rows.size(); i-- > 1;) {
    if (!stage.IsMergeable(contraction.row_input, rows[i - 1], rows[i])) return StaticFactor(rows.subspan(i));
  }
  return 0;
}

// How many factors of a step all rows share.
int64_t PanelRegisters(const Stage& stage) {
  int64_t count = 1;
  Walk(stage.value, [&](const Expr& part) {
    const auto* call = part.As<Call>();
    const int64_t pairs = call != nullptr && IsDotProduct(call->intrinsic) ? std::ssize(call->args) / 2 : 0;
    if (pairs > 1) count += pairs;
  });
  return count;
}

// Of the parts of a step that read the panels alone, such as weights that are widened or unpacked.
int64_t PanelOperations(const Expr& part, Stage stage, const Contraction& contraction) {
  const auto reads_more = [&](const Expr& load) {
    return load.Is<Load>() && std::ranges::count(contraction.panels, load, &Operand::element) == 0;
  };
  if (!Contains(part, reads_more)) {
    stage.value = part;
    return stage.CostPerIteration();
  }
  int64_t count = 0;
  if (!part.Is<Load>())
    ForEachChild(part, [&](const Expr& child) { count += PanelOperations(child, stage, contraction); });
  return count;
}

GemmShape ShapeOf(const Stage& stage, const Contraction& contraction, const CpuModel& cpu) {
  const auto is_symbolic = [](const Dim& dim) { return !dim.extent.AsInt(); };
  const auto is_weight = [](const Operand& input) { return input.buffer->scope == Scope::kConstant; };
  // What is symbolic beside many rows is a batch, and the plan for one image also suits several.
  const int64_t m_factor = StaticFactor(contraction.rows);
  const int64_t m = m_factor >= kLeastRowsOfImage ? m_factor : Estimate(contraction.rows);
  const int64_t element_bytes = stage.result.buffer->dtype.bytes();
  const int64_t registers = PanelRegisters(stage);
  const bool is_integer = stage.result.buffer->dtype.is_integer();  // Then a load widens its factor as well.
  // The other reduce axes of a convolution revisit the same elements.
  const int64_t depth = registers > 1 ? Estimate(stage.reduce) * registers : Estimate(stage.reduce.back().extent);
  return {
      .batch = Estimate(contraction.batch),
      .m = m,
      .n = Estimate(contraction.columns.extent),
      .k = Estimate(stage.reduce) * DivideUp(registers, 2),
      .lanes = LanesFor(stage, contraction.columns, cpu),
      .element_bytes = element_bytes,
      .a_bytes = m * depth * element_bytes,
      .a_row_stride = RowStride(stage, contraction),
      .even_rows = EvenRows(stage, contraction),
      .m_factor = m_factor,
      .m_is_symbolic = std::ranges::any_of(contraction.rows, is_symbolic),
      .packs_panels = !std::ranges::all_of(contraction.panels, is_weight),
      .panel_registers = registers,
      .panel_operations = is_integer ? 1 : std::max<int64_t>(PanelOperations(stage.value, stage, contraction), 1),
      .adds_apart = is_integer ? !cpu.dots_bytes : !cpu.has_fma,
  };
}

// A short step leaves the processor's front end no slack for the loop's own instructions.
absl::StatusOr<StepLoops> UnrollSteps(Schedule& schedule, const Var& loop, int64_t steps, DType sums, TileShape tile,
                                      Decisions& decisions) {
  std::set<int64_t> factors = {2, 3, 4, 8};
  std::erase_if(factors, [&](int64_t factor) { return steps % factor != 0; });
  const int64_t most = sums.is_integer() ? kMostUnrolledIntegerSteps : kMostUnrolledSteps;
  int64_t own = 1;
  for (const int64_t factor : factors) {
    if (factor <= most && factor * tile.rows * tile.vectors <= kMostUnrolledProducts) own = factor;
  }
  const int64_t factor = decisions.Choose("unroll", own, factors);
  if (factor == 1) return StepLoops{loop};
  KILN_ASSIGN_OR_RETURN(const auto parts, schedule.Split(loop, factor));
  KILN_RETURN_IF_ERROR(schedule.Unroll(parts.inner));
  return StepLoops{loop, parts, factor};
}

}  // namespace

absl::Status ScheduleContraction(Schedule& schedule, const Stage& stage, const CpuModel& cpu, Decisions& decisions) {
  const Contraction contraction = Analyze(stage);
  GemmShape shape = ShapeOf(stage, contraction, cpu);
  if (!shape.packs_panels) shape.panel_vectors = PanelVectors(stage, contraction.columns, cpu);
  shape.shares_panels = !shape.packs_panels && !shape.panel_vectors && HasFlag(schedule.func(), kSharesWeights);
  shape.is_band = HasFlag(schedule.func(), kIsBand);
  const GemmPlan plan = PlanGemm(shape, cpu, decisions);

  const std::vector<Stream> streams = FindStreams(schedule, stage, contraction.row_input, shape, cpu);

  std::vector<Var> rows = LoopsOf(contraction.rows);
  if (rows.empty()) {
    KILN_ASSIGN_OR_RETURN(rows.emplace_back(), schedule.AddUnitLoop(stage.name));
  }
  std::vector<Var> outer = LoopsOf(contraction.batch);
  const std::vector<Var> reduce = LoopsOf(stage.reduce);
  KILN_RETURN_IF_ERROR(schedule.Reorder(Concat({outer, rows, {contraction.columns.loop}, reduce})));
  KILN_ASSIGN_OR_RETURN(const Var all_rows, schedule.Fuse(rows));
  const Expr whole_tiles = FloorDiv(schedule.GetLoop(all_rows)->extent, plan.tile.rows);
  KILN_ASSIGN_OR_RETURN(TileLoops loops, SplitIntoTiles(schedule, all_rows, contraction.columns.loop, plan.tile));
  Var row_tile = loops.row_tile;
  size_t serial_loops = 0;
  if (plan.tiles_per_block) {
    KILN_ASSIGN_OR_RETURN(const auto blocks, schedule.Split(row_tile, *plan.tiles_per_block));
    outer.push_back(blocks.outer);
    if (plan.blocks_take_turns) serial_loops = outer.size();
    row_tile = blocks.inner;
  }
  outer.push_back(loops.column_tile);
  KILN_RETURN_IF_ERROR(schedule.Reorder(Concat({outer, {row_tile}, reduce, loops.inner()})));

  const int64_t tiles_per_panel = shape.panel_vectors.value_or(plan.tile.vectors) / plan.tile.vectors;
  std::vector<std::pair<Buffer, Dims>> weights;  // Each with the steps that move along it.
  std::vector<Operand> copied;
  for (const Operand& input : contraction.panels) {
    const absl::StatusOr<Buffer> packed = PackWeight(schedule, stage, input, loops.column_tile, tiles_per_panel);
    if (packed.ok()) {
      Dims steps = stage.reduce;
      std::erase_if(steps, [&](const Dim& dim) { return !Moves(input, dim); });
      weights.emplace_back(*packed, steps);
    } else {
      copied.push_back(input);
    }
  }
  outer.back() = loops.column_tile;

  bool is_padded = true;
  // A band packs before it starts, so that its neighbours can share the copy.
  const Var packing_loop = shape.is_band ? outer[0] : row_tile;
  bool has_copy = false;
  for (const Operand& input : copied) {
    const bool is_contiguous = stage.IsContiguous(input, contraction.columns);
    const bool is_read_once = !shape.m_is_symbolic && shape.m <= plan.tile.rows;
    const absl::StatusOr<Schedule::Stage> copy =
        is_contiguous && is_read_once ? Error("a copy would gain nothing")
                                      : schedule.ReadAt(stage.name, input.element, packing_loop, Scope::kWorker);
    is_padded &= copy.ok();
    has_copy |= copy.ok();
    if (copy.ok() && is_contiguous) {
      KILN_RETURN_IF_ERROR(HoldInRegisters(schedule, {copy->loops.end() - 2, copy->loops.end()}));
    } else if (copy.ok()) {
      KILN_RETURN_IF_ERROR(schedule.Unroll(copy->loops.back()));
    }
  }

  KILN_RETURN_IF_ERROR(AccumulateInRegisters(schedule, stage, loops, plan.tile, is_padded));
  const std::optional<int64_t> steps = stage.reduce.back().extent.AsInt();
  const bool is_short = steps && steps <= kLongestUnrolledReduction;
  const bool unpacks = shape.panel_registers > 1;
  StepLoops innermost{reduce.back()};
  if (is_short) {
    KILN_RETURN_IF_ERROR(schedule.Unroll(reduce.back()));
  } else if (steps && !unpacks) {
    KILN_ASSIGN_OR_RETURN(
        innermost, UnrollSteps(schedule, reduce.back(), *steps, stage.result.buffer->dtype, plan.tile, decisions));
  }
  if ((!is_short || unpacks) && !weights.empty() && decisions.ChooseWhether("prefetch_weights", true)) {
    KILN_ASSIGN_OR_RETURN(For row_tiles, schedule.GetLoop(row_tile));
    // A block may have few rows, and a partial tile is too short to fetch its share.
    if (plan.blocks_take_turns) row_tiles.extent = Min(row_tiles.extent, Max(whole_tiles, 1));
    Expr panel = 0;
    for (const Dim& dim : NonUnit(contraction.batch)) panel = panel * dim.extent + dim.loop;
    panel = panel * schedule.GetLoop(loops.column_tile)->extent + loops.column_tile;
    for (const auto& [packed, moving] : weights)
      KILN_RETURN_IF_ERROR(
          PrefetchWeights(schedule, moving, innermost, packed, panel, row_tiles, shape, plan.tile, cpu));
  }
  if (plan.tiles_per_block == 1 && !streams.empty() && decisions.ChooseWhether("prefetch_rows", true)) {
    KILN_RETURN_IF_ERROR(PrefetchStreams(schedule, stage, innermost, streams, outer[outer.size() - 2],
                                         loops.column_tile, shape, plan.tile));
  }
  // The rows of a batch may be very few, and a task for each tile that a block could have would then be mostly empty.
  const bool panels_suffice =
      plan.blocks_take_turns && shape.shares_panels && shape.n >= kTasksPerCore * cpu.cores * plan.tile.columns();
  if (!panels_suffice && (!has_copy || packing_loop != row_tile)) outer.push_back(row_tile);
  outer.erase(outer.begin(), outer.begin() + static_cast<ptrdiff_t>(serial_loops));
  return SpreadOverCores(schedule, outer, stage.TotalCost() / static_cast<double>(2 * plan.tile.lanes), decisions);
}

}  // namespace kiln::tir::cpu
