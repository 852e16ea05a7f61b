// C[i, j] = sum over k    ->    Parts[p, i, j] = sum over the p-th part of k;  C[i, j] = sum over p
//
// The parts are a batch, which cores can share where tiles are few, and the panel of each is small enough for a cache.

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "tir/rules/cpu/patterns.h"

namespace kiln::tir::cpu {
namespace {

constexpr int64_t kMostParts = 64;
constexpr int64_t kLeastDepthOfPart = 64;
constexpr double kMostPartsPerFactor = 2;  // In their elements.
constexpr int64_t kTypicalVectorsOfPanel = 2;

std::optional<Stage> LoneContraction(const Schedule& schedule) {
  std::vector<Stage> reductions;
  for (const std::string& block : schedule.Blocks()) {
    const absl::StatusOr<Stage> stage = Stage::Of(schedule, block);
    if (stage.ok() && !stage->reduce.empty()) reductions.push_back(*stage);
  }
  if (reductions.size() != 1 || Classify(reductions[0]) != Pattern::kContraction) return std::nullopt;
  return reductions[0];
}

// Weights keep their layout, since other kernels may share it.
int64_t OwnChoice(const Stage& stage, const std::set<int64_t>& counts, const CpuModel& cpu) {
  const auto is_weight = [](const Operand& input) { return input.buffer->scope == Scope::kConstant; };
  const int64_t needed = DivideUp(Estimate(stage.reduce) * kTypicalVectorsOfPanel * cpu.vector_bytes, cpu.l2_bytes / 2);
  if (needed <= 2 || std::ranges::any_of(stage.inputs, is_weight)) return 1;
  const auto enough = counts.lower_bound(needed);
  return enough != counts.end() ? *enough : *counts.rbegin();
}

}  // namespace

void SplitDepth(Schedule& schedule, const CpuModel& cpu, Decisions& decisions) {
  const std::optional<Stage> stage = LoneContraction(schedule);
  if (!stage) return;
  const int64_t depth = Estimate(stage->reduce);
  double factors = 0;
  for (const Operand& input : stage->inputs) {
    Dims dims = Concat({stage->spatial, stage->reduce});
    std::erase_if(dims, [&](const Dim& dim) { return !Moves(input, dim); });
    factors += static_cast<double>(Estimate(dims));
  }
  const auto affordable =
      static_cast<int64_t>(kMostPartsPerFactor * factors / static_cast<double>(Estimate(stage->spatial)));
  const int64_t most = std::min({kMostParts, depth / kLeastDepthOfPart, affordable});
  if (most < 2) return;
  const Dim outer = NonUnit(stage->reduce).front();
  const int64_t extent = outer.extent.AsInt().value_or(1);
  std::set<int64_t> counts;
  for (int64_t count = 1; count <= most; ++count) {
    if (extent % count == 0) counts.insert(count);
  }
  decisions.Begin("depth");
  const int64_t count = decisions.Choose("splits", OwnChoice(*stage, counts, cpu), counts);
  if (count == 1) return;
  Schedule attempt = schedule;
  const auto parts = attempt.Split(outer.loop, extent / count);
  if (parts.ok() && attempt.Reorder(Concat({{parts->outer}, LoopsOf(stage->spatial)})).ok() &&
      attempt.RFactor(parts->outer, 0).ok()) {
    schedule = attempt;
  }
}

}  // namespace kiln::tir::cpu
