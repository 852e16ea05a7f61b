// Element-wise stages that repeat a pattern along an axis: Winograd's transforms, upsampling, pixel shuffles. One
// period is unrolled around each vector, which settles its divisions and its cases, and lets its outputs share their
// loads.
//
//   for i, c: H[i, c] = case i % 2 of ...      for io: for co:
//   for i, c: B[i, c] = f(H[i, c], ...)    ->    unrolled ii < 2: vectorized lane: H[ii, lane] = ...     # Registers.
//                                                unrolled ii < 2: vectorized lane: B[io * 2 + ii, ...] = ...

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "ir/expr/visit.h"
#include "ir/node/status.h"
#include "tir/rules/cpu/patterns.h"
#include "tir/rules/cpu/register_tile.h"

namespace kiln::tir::cpu {
namespace {

constexpr int64_t kLongestPeriod = 8;
constexpr int64_t kMostUnrolled = 64;

bool HasCasesOn(const Stage& stage, const Dim& dim) {
  if (dim.is_unit() || dim.extent.AsInt().value_or(kLongestPeriod + 1) > kLongestPeriod) return false;
  return Contains(stage.value, [&](const Expr& part) {
    const auto* test = part.Is<IfThenElse>() ? part.As<IfThenElse>()->condition.As<Binary>() : nullptr;
    return test != nullptr && test->op == BinaryOp::kEq && test->a == dim.axis && test->b.AsInt();
  });
}

// A stage with cases that `reader` reads. ComputeAt refuses it if others do too.
std::optional<Stage> FindSource(const Stage& reader, const std::vector<Stage>& stages) {
  const auto found = std::ranges::find_if(stages, [&](const Stage& stage) {
    return stage.reduce.empty() && std::ranges::count(reader.inputs, stage.result.buffer, &Operand::buffer) > 0 &&
           std::ranges::any_of(stage.spatial, [&](const Dim& dim) { return HasCasesOn(stage, dim); });
  });
  return found == stages.end() ? std::nullopt : std::optional(*found);
}

int64_t PeriodOf(const Stage& stage, const Dim& dim, const std::optional<Stage>& source) {
  bool has_cases = HasCasesOn(stage, dim);
  for (const Operand& input : stage.inputs) {
    if (!source || input.buffer != source->result.buffer) continue;
    const std::vector<Expr>& indices = input.element.As<Load>()->indices;
    for (size_t i = 0; i < std::min(indices.size(), source->spatial.size()); ++i) {
      has_cases |= indices[i] == dim.axis && HasCasesOn(*source, source->spatial[i]);
    }
  }
  int64_t period = has_cases ? Estimate(dim.extent) : 1;
  Walk(stage.value, [&](const Expr& part) {
    const auto* division = part.As<Binary>();
    if (division == nullptr || (division->op != BinaryOp::kFloorDiv && division->op != BinaryOp::kFloorMod)) return;
    const int64_t divisor = division->b.AsInt().value_or(0);
    if (divisor <= kLongestPeriod && Uses(division->a, dim.axis)) period = std::max(period, divisor);
  });
  return period;
}

}  // namespace

absl::Status SchedulePeriods(Schedule& schedule, std::vector<Stage>& stages, const CpuModel& cpu,
                             Decisions& decisions) {
  const Stage stage = stages.back();
  stages.pop_back();
  const std::optional<Stage> source = FindSource(stage, stages);
  Dims moving = NonUnit(stage.spatial);
  if (moving.empty()) return Error("it has one element");
  const Dim columns = moving.back();
  moving.pop_back();

  std::vector<Var> outer, unrolled;
  int64_t copies = 1;
  for (const Dim& dim : stage.spatial) {
    if (dim.loop == columns.loop) continue;
    const int64_t period = dim.is_unit() ? 1 : PeriodOf(stage, dim, source);
    KILN_ASSIGN_OR_RETURN(const auto loops, schedule.Split(dim.loop, period));
    outer.push_back(loops.outer);
    unrolled.push_back(loops.inner);
    copies *= period;
  }
  if (copies == 1 || copies > kMostUnrolled) return Error("it has no short period");
  const int64_t lanes = LanesFor(stage, columns, cpu);
  KILN_ASSIGN_OR_RETURN(const auto vectors, schedule.Split(columns.loop, lanes));
  KILN_RETURN_IF_ERROR(schedule.Reorder(Concat({outer, {vectors.outer}, unrolled, {vectors.inner}})));

  double cost = stage.TotalCost();
  if (source) {
    KILN_RETURN_IF_ERROR(schedule.ComputeAt(source->name, vectors.outer, {.scope = Scope::kLocal}));
    KILN_ASSIGN_OR_RETURN(const Stage moved, Stage::Of(schedule, source->name, outer.size() + 1));
    if (moved.spatial.empty() || Estimate(moved.spatial) > kMostUnrolled * lanes)
      return Error("its source is too large");
    KILN_RETURN_IF_ERROR(HoldInRegisters(schedule, LoopsOf(moved.spatial)));
    cost += source->TotalCost();
    std::erase_if(stages, [&](const Stage& other) { return other.name == source->name; });
  }
  KILN_RETURN_IF_ERROR(HoldInRegisters(schedule, Concat({unrolled, {vectors.inner}})));
  if (Estimate(moving) < copies * kTasksPerCore * cpu.cores) outer.push_back(vectors.outer);
  return SpreadOverCores(schedule, outer, cost / static_cast<double>(lanes), decisions);
}

}  // namespace kiln::tir::cpu
