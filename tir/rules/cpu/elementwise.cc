// for i, j: B[i, j] = f(A[i, j])  ->  parallel chunk: for vector: vectorized lane: ...

#include <algorithm>
#include <iterator>
#include <numeric>
#include <set>
#include <vector>

#include "ir/expr/build.h"
#include "ir/expr/visit.h"
#include "ir/node/status.h"
#include "tir/rules/cpu/patterns.h"

namespace kiln::tir::cpu {
namespace {

constexpr int64_t kLeastVectorExtent = 4;
constexpr int64_t kVectorsPerChunk = 32;
constexpr size_t kMostPieces = 64;

// The steps of a math function wait for each other, so several registers take each step in turn. Not so if the stage
// has functions enough to overlap each other, or a run that may be so short that a partial vector would matter.
int64_t LanesOfRun(const Stage& stage, int64_t extent, const CpuModel& cpu) {
  int functions = 0;
  Walk(stage.value, [&](const Expr& part) { functions += IsMathFunction(part); });
  const int64_t lanes = stage.Lanes(cpu);
  if (functions == 0 || functions > 2 || extent < 16 * lanes) return lanes;
  return std::min((extent >= 32 * lanes ? 4 : 2) * lanes, kMostLanes);
}

// The axis along which a transposing copy reads contiguously, if it is not the one along which it writes.
std::optional<Dim> TransposedAxis(const Stage& stage, const Dim& last) {
  if (!stage.value.Is<Load>() || stage.inputs.size() != 1) return std::nullopt;
  const Operand& input = stage.inputs[0];
  if (!Moves(input, last) || stage.IsContiguous(input, last)) return std::nullopt;
  const auto found =
      std::ranges::find_if(stage.spatial, [&](const Dim& dim) { return stage.IsContiguous(input, dim); });
  return found == stage.spatial.end() ? std::nullopt : std::optional(*found);
}

// Writes one cache line at a time from as many rows, each of which is read in order. Gathers would be no faster.
absl::Status ScheduleTranspose(Schedule& schedule, const Stage& stage, const Dim& read_along, const Dim& last,
                               Decisions& decisions) {
  const int64_t extent = Estimate(last.extent), line = kLineBytes / std::max(stage.result.buffer->dtype.bytes(), 4);
  std::set<int64_t> widths;
  for (const int64_t width : {line / 4, line / 2, line, 2 * line, 4 * line}) widths.insert(std::min(extent, width));
  KILN_ASSIGN_OR_RETURN(const auto columns,
                        schedule.Split(last.loop, decisions.Choose("width", std::min(extent, line), widths)));
  std::vector<Var> outer = LoopsOf(stage.spatial);
  std::erase(outer, read_along.loop);
  std::ranges::replace(outer, last.loop, columns.outer);
  KILN_RETURN_IF_ERROR(schedule.Reorder(Concat({outer, {read_along.loop, columns.inner}})));
  KILN_RETURN_IF_ERROR(schedule.Unroll(columns.inner));
  return SpreadOverCores(schedule, outer, stage.TotalCost(), decisions);
}

// The lengths of the runs along `last` within which the stage makes the same choices, as in a concatenation.
std::vector<int64_t> PiecesAlong(const Stage& stage, const Dim& last) {
  const int64_t extent = last.extent.AsInt().value_or(0);
  std::set<int64_t> ends = {extent};
  Walk(stage.value, [&](const Expr& part) {
    const auto* test = part.Is<IfThenElse>() ? part.As<IfThenElse>()->condition.As<Binary>() : nullptr;
    if (test == nullptr || test->op != BinaryOp::kLt || test->a != last.axis) return;
    if (const int64_t end = test->b.AsInt().value_or(0); end > 0 && end < extent) ends.insert(end);
  });
  std::vector<int64_t> lengths;
  std::adjacent_difference(ends.begin(), ends.end(), std::back_inserter(lengths));
  return lengths;
}

// Each piece gets a loop of its own, in which its vectors need no masks.
absl::Status SchedulePieces(Schedule& schedule, const Stage& stage, const Dim& last,
                            const std::vector<int64_t>& lengths, const CpuModel& cpu, Decisions& decisions) {
  std::vector<Var> outer = LoopsOf(stage.spatial);
  outer.erase(std::ranges::find(outer, last.loop), outer.end());
  const int64_t lanes = stage.Lanes(cpu);
  // First, while there is only one block to prove independent.
  KILN_RETURN_IF_ERROR(SpreadOverCores(schedule, outer, stage.TotalCost() / static_cast<double>(lanes), decisions));
  KILN_ASSIGN_OR_RETURN(const std::vector<Var> pieces, schedule.LoopPartition(last.loop, lengths));
  for (size_t i = 0; i < pieces.size(); ++i) {
    KILN_ASSIGN_OR_RETURN(const auto vectors, schedule.Split(pieces[i], std::min(lanes, EnoughLanes(lengths[i]))));
    KILN_RETURN_IF_ERROR(schedule.Vectorize(vectors.inner));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<Var>> VectorizeElementwise(Schedule& schedule, const Stage& stage, const CpuModel& cpu,
                                                      bool needs_outer_loop) {
  const Dims tail = stage.MergeableTail(stage.spatial);
  std::vector<Var> outer = LoopsOf(stage.spatial);
  outer.resize(outer.size() - tail.size());
  if (tail.empty()) return outer;
  KILN_ASSIGN_OR_RETURN(Var run, schedule.Fuse(LoopsOf(tail)));

  const bool is_static = std::ranges::all_of(tail, [](const Dim& dim) { return dim.extent.AsInt().has_value(); });
  const int64_t extent = Estimate(tail);
  if (is_static && extent < kLeastVectorExtent) {
    KILN_RETURN_IF_ERROR(schedule.Unroll(run));
    return outer;
  }
  int64_t lanes = LanesOfRun(stage, extent, cpu);
  if (is_static) lanes = std::min(lanes, EnoughLanes(extent));
  KILN_ASSIGN_OR_RETURN(const auto vectors, schedule.Split(run, lanes));
  KILN_RETURN_IF_ERROR(schedule.Vectorize(vectors.inner));
  if (needs_outer_loop && outer.empty()) {
    outer.push_back(vectors.outer);
  } else if (needs_outer_loop && Estimate(stage.spatial) / extent < kTasksPerCore * cpu.cores &&
             extent > kVectorsPerChunk * lanes) {
    KILN_ASSIGN_OR_RETURN(const auto chunks, schedule.Split(vectors.outer, kVectorsPerChunk));
    outer.push_back(chunks.outer);
  }
  return outer;
}

absl::Status ScheduleElementwise(Schedule& schedule, const Stage& stage, const CpuModel& cpu, Decisions& decisions) {
  const Dims moving = NonUnit(stage.spatial);
  if (moving.empty()) return absl::OkStatus();
  if (const std::optional<Dim> read_along = TransposedAxis(stage, moving.back())) {
    return ScheduleTranspose(schedule, stage, *read_along, moving.back(), decisions);
  }
  if (const std::vector<int64_t> pieces = PiecesAlong(stage, moving.back());
      pieces.size() > 1 && pieces.size() <= kMostPieces &&
      Estimate(Dims(moving.begin(), moving.end() - 1)) >= cpu.cores) {
    return SchedulePieces(schedule, stage, moving.back(), pieces, cpu, decisions);
  }
  const double work = stage.TotalCost() /
                      static_cast<double>(std::min<int64_t>(stage.Lanes(cpu), Estimate(stage.MergeableTail(moving))));
  // An extent that is unknown may be huge, and threads cost little even when it is not.
  const bool is_symbolic = std::ranges::any_of(moving, [](const Dim& dim) { return !dim.extent.AsInt(); });
  const double planned_work = is_symbolic && moving.size() > 1 ? work * 16 : work;
  KILN_ASSIGN_OR_RETURN(const std::vector<Var> outer,
                        VectorizeElementwise(schedule, stage, cpu, IsWorthThreads(planned_work)));
  return SpreadOverCores(schedule, outer, planned_work, decisions);
}

}  // namespace kiln::tir::cpu
