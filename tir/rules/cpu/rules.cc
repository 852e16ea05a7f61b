#include "tir/rules/cpu/rules.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "ir/node/status.h"
#include "tir/rules/cpu/band_kernel.h"
#include "tir/rules/cpu/band_plan.h"
#include "tir/rules/cpu/patterns.h"

namespace kiln::tir {
namespace cpu {

Pattern Classify(const Stage& stage) {
  if (stage.reduce.empty()) return Pattern::kElementwise;
  const Dims spatial = NonUnit(stage.spatial);
  const Dims reduce = NonUnit(stage.reduce);
  if (spatial.empty()) return Pattern::kRowReduction;

  const Dim& last = spatial.back();
  bool has_fixed_input = false;
  bool lies_along_reduction = false;
  for (const Operand& input : stage.inputs) {
    has_fixed_input |=
        !Moves(input, last) && std::ranges::any_of(reduce, [&](const Dim& k) { return Moves(input, k); });
    // Weights are packed to suit, and so is an input that other rows reuse.
    const bool is_reused = std::ranges::any_of(spatial, [&](const Dim& dim) { return !Moves(input, dim); });
    if (!Moves(input, last) || input.buffer->scope == Scope::kConstant || is_reused || reduce.empty()) continue;
    lies_along_reduction |= !stage.IsContiguous(input, last) && stage.IsContiguous(input, reduce.back());
  }
  if (lies_along_reduction) return Pattern::kRowReduction;
  return has_fixed_input ? Pattern::kContraction : Pattern::kWindow;
}

namespace {

// Applies all of `rule` or none of it.
bool Try(Schedule& schedule, absl::FunctionRef<absl::Status(Schedule&)> rule) {
  Schedule attempt = schedule;
  if (!rule(attempt).ok()) return false;
  schedule = attempt;
  return true;
}

// What is left for a stage that every rule refuses: at least its init leaves the inner loop.
void ScheduleSerially(Schedule& schedule, const Stage& stage) {
  if (!stage.reduce.empty()) schedule.DecomposeReduction(stage.name, stage.reduce[0].loop).IgnoreError();
}

std::vector<Stage> StagesNamed(const Schedule& schedule, const std::vector<std::string>& names) {
  std::vector<Stage> stages;
  for (const std::string& name : names) {
    if (absl::StatusOr<Stage> stage = Stage::Of(schedule, name); stage.ok()) stages.push_back(*std::move(stage));
  }
  return stages;
}

// Tiles take their epilogues with them, so they go first. Returns the stages that remain.
std::vector<Stage> ScheduleTiles(Schedule& schedule, const CpuModel& cpu, Decisions& decisions) {
  std::vector<std::string> remaining;
  for (const Stage& stage : StagesNamed(schedule, schedule.Blocks())) {
    const Pattern pattern = Classify(stage);
    if (pattern == Pattern::kElementwise || pattern == Pattern::kRowReduction) {
      remaining.push_back(stage.name);
      continue;
    }
    const auto rule = pattern == Pattern::kContraction ? ScheduleContraction : ScheduleWindow;
    decisions.Begin(pattern == Pattern::kContraction ? "contraction" : "window");
    if (!Try(schedule, [&](Schedule& s) { return rule(s, stage, cpu, decisions); })) ScheduleSerially(schedule, stage);
  }
  return StagesNamed(schedule, remaining);
}

// Schedules the last of `stages` and any that its rule takes along.
void ScheduleLast(Schedule& schedule, std::vector<Stage>& stages, const CpuModel& cpu, Decisions& decisions) {
  decisions.Begin("stage");
  const auto try_rule = [&](const auto& rule) {
    std::vector<Stage> rest = stages;
    const bool applies = Try(schedule, [&](Schedule& s) { return rule(s, rest, cpu, decisions); });
    if (applies) stages = rest;
    return applies;
  };
  const bool has_rows = std::ranges::any_of(stages, [](const Stage& stage) { return !stage.reduce.empty(); });
  if (try_rule(has_rows ? ScheduleRows : SchedulePeriods)) return;
  const Stage& last = stages.back();
  if (!last.reduce.empty() ||
      !Try(schedule, [&](Schedule& s) { return ScheduleElementwise(s, last, cpu, decisions); })) {
    ScheduleSerially(schedule, last);
  }
  stages.pop_back();
}

PrimFunc ScheduleStages(Schedule schedule, const CpuModel& cpu, Decisions& decisions) {
  UseDotProducts(schedule, cpu);
  std::vector<Stage> stages = ScheduleTiles(schedule, cpu, decisions);
  while (!stages.empty()) ScheduleLast(schedule, stages, cpu, decisions);
  return schedule.func();
}

}  // namespace
}  // namespace cpu

PrimFunc ScheduleForCpu(const PrimFunc& kernel, const Target& target, Decisions& decisions) {
  Schedule schedule(kernel);
  cpu::InlineStages(schedule);
  cpu::SplitDepth(schedule, target.model, decisions);
  const std::optional<cpu::Bands> bands = cpu::PlanBands(schedule, target.model, decisions);
  if (!bands) return cpu::ScheduleStages(schedule, target.model, decisions);
  CpuModel one_core = target.model;
  one_core.cores = 1;
  return cpu::RunInBands(schedule.func(), *bands, target.model.cores, [&](const PrimFunc& band) {
    return cpu::ScheduleStages(Schedule(band), one_core, decisions);
  });
}

}  // namespace kiln::tir
