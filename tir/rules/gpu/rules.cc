#include "tir/rules/gpu/rules.h"

#include <optional>
#include <vector>

#include "tir/rules/gpu/patterns.h"
#include "tir/rules/gpu/stage.h"

namespace kiln::tir {
namespace gpu {
namespace {

Stmt ScheduleFirst(Stages& stages, const GpuModel& model, Decisions& decisions) {
  const Stage stage = stages.all.front();
  if (stage.reduces()) {
    if (Stmt launch = ScheduleAttention(stages, model)) return launch;
    if (Stmt launch = ScheduleContraction(stages, model, decisions)) return launch;
    return ScheduleReduction(stages, model, decisions);
  }
  stages.all.erase(stages.all.begin());
  return stage.is_plain() ? ScheduleElementwise(stages, stage, model, decisions) : stage.loops;
}

}  // namespace
}  // namespace gpu

PrimFunc ScheduleForGpu(const PrimFunc& kernel, const GpuModel& gpu, Decisions& decisions) {
  std::optional<gpu::Stages> stages = gpu::Stages::Of(kernel);
  if (!stages) return kernel;
  InlineStages(*stages);
  std::vector<Stmt> launches;
  for (gpu::Stage& stage : stages->all) {
    if (Stmt packing = PackWeights(*stages, stage)) launches.push_back(packing);
  }
  while (!stages->all.empty()) launches.push_back(gpu::ScheduleFirst(*stages, gpu, decisions));
  return stages->Finish(launches);
}

}  // namespace kiln::tir
