// Softmax, norms and other reductions along the contiguous axis. Each row goes through every stage while it is in L1.
//
//   for i, k: Sum[i] += A[i, k]              parallel i:
//   for i, j: B[i, j] = A[i, j] / Sum[i]  ->   for ko: vectorized lane: partial[lane] += A[i, ko * 16 + lane]
//                                              sum = reduce_add(partial)
//                                              for jo: vectorized lane: B[i, jo * 16 + lane] = ...

#include <algorithm>
#include <string>
#include <vector>

#include "ir/expr/build.h"
#include "ir/expr/visit.h"
#include "ir/node/status.h"
#include "tir/rules/cpu/patterns.h"

namespace kiln::tir::cpu {
namespace {

constexpr int64_t kRowsPerGroup = 4;
constexpr int64_t kMostVectorsInShortRow = 32;
constexpr int64_t kLeastLookAhead = 1024;  // In elements.

// How many leading axes of the stage number its rows.
size_t RowRank(const Stage& stage) {
  size_t rank = stage.spatial.size();
  while (rank > 0 && stage.spatial[rank - 1].is_unit()) --rank;
  return rank;
}

// Long rows get several registers of partial results, since one would wait for each addition in turn.
int64_t PartialLanes(const Stage& stage, const Dims& run, const CpuModel& cpu, Decisions& decisions) {
  const int64_t lanes = stage.Lanes(cpu);
  const int64_t extent = Estimate(run);
  if (extent < lanes) return EnoughLanes(extent);
  const int64_t registers = extent >= 16 * lanes ? 4 : extent >= 8 * lanes ? 2 : 1;
  return std::min(decisions.Choose("registers", registers, {1, 2, 4, 8}) * lanes, kMostLanes);
}

absl::Status VectorizeReduction(Schedule& schedule, const Stage& stage, const CpuModel& cpu, Decisions& decisions) {
  const Dims run = stage.MergeableTail(stage.reduce);
  KILN_ASSIGN_OR_RETURN(const Var fused, schedule.Fuse(LoopsOf(run)));
  KILN_ASSIGN_OR_RETURN(const auto vectors, schedule.Split(fused, PartialLanes(stage, run, cpu, decisions)));
  KILN_ASSIGN_OR_RETURN(const auto factored, schedule.RFactorLocally(stage.name, {vectors.inner}));
  KILN_RETURN_IF_ERROR(schedule.DecomposeReduction(factored.combine.block, factored.combine.loops[0]).status());
  for (const Var& lanes : {factored.clear.loops[0], vectors.inner, factored.combine.loops[0]}) {
    KILN_RETURN_IF_ERROR(schedule.Vectorize(lanes));
  }
  return absl::OkStatus();
}

// The stages of a short row wait for each other, so several rows take each stage in turn, and their waits overlap.
int64_t RowsPerGroup(const Stage& last, const Dims& rows, const std::vector<Stage>& earlier, const CpuModel& cpu,
                     Decisions& decisions) {
  if (rows.empty() || earlier.empty() || !last.reduce.empty()) return 1;
  const int64_t length = Estimate(Dims(last.spatial.begin() + std::ssize(rows), last.spatial.end()));
  const bool has_many = Estimate(rows.back().extent) > kRowsPerGroup && Estimate(rows) >= kRowsPerGroup * cpu.cores * 2;
  if (!has_many) return 1;
  return decisions.Choose("group", length <= kMostVectorsInShortRow * last.Lanes(cpu) ? kRowsPerGroup : 1, {1, 2, 4});
}

// Moves `producer` into the loop over `rows`, unless two rows would compute the same part of it.
bool JoinRows(Schedule& schedule, const Stage& producer, const Dims& rows, int64_t group) {
  const bool is_scalar_per_row = RowRank(producer) <= rows.size();
  Schedule attempt = schedule;
  const Placement placement{.scope = is_scalar_per_row ? Scope::kLocal : Scope::kWorker};
  if (!attempt.ComputeAt(producer.name, rows.back().loop, placement).ok()) return false;
  const Block moved = *attempt.GetBlock(producer.name);
  for (size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].is_unit()) continue;
    if (i >= moved.axes.size()) return false;
    const Expr& binding = moved.axes[i].binding;
    if (i + 1 == rows.size() && group > 1 ? !Uses(binding, rows[i].loop) : binding != rows[i].loop) return false;
  }
  for (size_t i = 0; i < std::min(rows.size(), producer.spatial.size()); ++i) {
    if (producer.spatial[i].extent != rows[i].extent) return false;
  }
  schedule = attempt;
  return true;
}

// Only a row's first stage waits for memory, so a later one that reads the row again asks for the next meanwhile.
absl::Status PrefetchNextRow(Schedule& schedule, const Stage& stage, const CpuModel& cpu) {
  KILN_ASSIGN_OR_RETURN(const std::vector<For> loops, schedule.LoopsOf(stage.name));
  KILN_ASSIGN_OR_RETURN(const Block block, schedule.GetBlock(stage.name));
  if (loops.size() < 2 || loops.back().kind != LoopKind::kVectorized) return absl::OkStatus();
  VarMap bindings;
  for (const Axis& axis : block.axes) bindings[axis.var] = Substitute(axis.binding, {{loops.back().var, 0}});
  for (const Operand& input : stage.inputs) {
    const Buffer& buffer = input.buffer;
    const bool is_large = Product(buffer->shape).AsInt().value_or(cpu.l2_bytes) * buffer->dtype.bytes() > cpu.l2_bytes;
    if (!is_large || std::ranges::count(schedule.func().params, buffer) == 0 || buffer->scope != Scope::kGlobal ||
        ReadsData(input.offset) || !stage.IsContiguous(input, stage.spatial.back())) {
      continue;
    }
    std::vector<Expr> position(buffer.rank(), 0);
    const Expr start = Substitute(input.offset, bindings) + Max(stage.spatial.back().extent, kLeastLookAhead);
    for (int64_t offset = 0; offset < Estimate(loops.back().extent); offset += kLineBytes / buffer->dtype.bytes()) {
      position.back() = start + offset;
      KILN_RETURN_IF_ERROR(schedule.PrefetchAt(loops[loops.size() - 2].var, buffer, position));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ScheduleRows(Schedule& schedule, std::vector<Stage>& stages, const CpuModel& cpu, Decisions& decisions) {
  const Stage last = stages.back();
  stages.pop_back();
  size_t rank = last.spatial.size();
  for (const Stage& stage : stages) {
    if (!stage.reduce.empty()) rank = std::min(rank, RowRank(stage));
  }
  Dims rows(last.spatial.begin(), last.spatial.begin() + static_cast<ptrdiff_t>(rank));
  const Schedule ungrouped = schedule;
  const int64_t group = RowsPerGroup(last, rows, stages, cpu, decisions);
  if (group > 1) {
    KILN_ASSIGN_OR_RETURN(const auto groups, schedule.Split(rows.back().loop, group));
    rows.back().loop = groups.outer;
  }

  std::vector<std::string> members = {last.name};
  double cost = last.TotalCost();
  for (size_t i = stages.size(); rank > 0 && i-- > 0;) {
    if (!JoinRows(schedule, stages[i], rows, group)) continue;
    members.push_back(stages[i].name);
    cost += stages[i].TotalCost();
    stages.erase(stages.begin() + static_cast<ptrdiff_t>(i));
  }
  if (members.size() == 1 && last.reduce.empty())
    return ScheduleElementwise(schedule = ungrouped, last, cpu, decisions);

  for (const std::string& member : members) {
    KILN_ASSIGN_OR_RETURN(Stage stage, Stage::Of(schedule, member, rank));
    if (group > 1 && stage.spatial.size() > 1) stage.spatial.erase(stage.spatial.begin());
    KILN_RETURN_IF_ERROR(stage.reduce.empty() ? VectorizeElementwise(schedule, stage, cpu, false).status()
                                              : VectorizeReduction(schedule, stage, cpu, decisions));
    if (stage.reduce.empty()) KILN_RETURN_IF_ERROR(PrefetchNextRow(schedule, stage, cpu));
  }
  return SpreadOverCores(schedule, LoopsOf(rows), cost / last.Lanes(cpu), decisions);
}

}  // namespace kiln::tir::cpu
