#include "tools/driver/pipeline.h"

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "ir/node/status.h"
#include "relax/host/emit_host.h"
#include "relax/optimize/passes.h"
#include "relax/script/dialect.h"
#include "relax/transform/fold_constants.h"
#include "relax/transform/kernels.h"
#include "relax/transform/legalize.h"
#include "relax/transform/lift_weights.h"
#include "relax/transform/lift_workspace.h"
#include "relax/transform/mark_shared_weights.h"
#include "relax/transform/mark_weights.h"
#include "relax/transform/plan_memory.h"
#include "tir/rules/cpu/rules.h"
#include "tir/script/dialect.h"
#include "tir/transform/lower.h"
#include "tools/driver/prerequisites.h"

namespace kiln::driver {
namespace {

Pass Required(Pass pass) {
  pass.required = true;
  return pass;
}

// `legalize` finds nothing left to do unless `fuse` is disabled.
std::vector<Pass> LegalizationPasses(relax::Literals literals) {
  return {
      {"fuse", [=](Module module) { return LegalizeModule(std::move(module), relax::Fusion::kOn, literals); }},
      Required({"legalize",
                [=](Module module) { return LegalizeModule(std::move(module), relax::Fusion::kOff, literals); }}),
  };
}

std::vector<Pass> SchedulingPasses(const Target& target, relax::Evaluator& evaluator) {
  const auto schedule = [=](const tir::PrimFunc& kernel) {
    return HasFlag(kernel, tir::kIsScheduled) ? kernel : ScheduleForCpu(kernel, target);
  };
  return {
      Required({"mark-weights", relax::MarkWeights}),
      {"mark-shared-weights", relax::MarkSharedWeights},
      relax::KernelPass("schedule", schedule),
      Required({"lift-weights", relax::LiftWeights}),
      Required({"prepare-weights", [&](Module module) { return PrepareWeights(std::move(module), evaluator); }}),
      Required({"lift-workspace", relax::LiftWorkspace}),
  };
}

// The kernels come first: host code is born lowered.
std::vector<Pass> LoweringPasses(relax::WeightLayout* weights) {
  std::vector<Pass> passes;
  for (const tir::KernelPass& pass : tir::LoweringPasses()) {
    const auto is_ready = [&pass](const Module& module) {
      for (const tir::PrimFunc* kernel : module.All<tir::PrimFunc>()) {
        KILN_RETURN_IF_ERROR(tir::CheckReadyFor(pass.name, *kernel));
      }
      return absl::OkStatus();
    };
    passes.push_back(Needing(is_ready, Required(relax::KernelPass(std::string(pass.name), pass.run))));
  }
  const auto plan = [weights](Module module) {
    return weights != nullptr ? PlanMemoryWith(*weights, std::move(module)) : relax::PlanMemory(std::move(module));
  };
  passes.push_back(Needing(OnlyCalls, Needing(NoHostCode, Required({"plan-memory", plan}))));
  passes.push_back(
      Needing(MemoryPlan, Needing(OnlyCalls, Needing(NoHostCode, Required({"emit-host", relax::EmitHost})))));
  return passes;
}

}  // namespace

Pipeline MakePipeline(const Target& target, relax::Evaluator& evaluator, const PipelineOptions& options) {
  const relax::Literals literals = options.separates_weights ? relax::Literals::kSpareWeights : relax::Literals::kAll;
  return {Needing(NoMemoryPlan, Sequence("optimization", relax::OptimizationPasses(evaluator, options.strict_math))),
          Needing(NoMemoryPlan, Sequence("legalization", LegalizationPasses(literals))),
          Needing(NoMemoryPlan, Sequence("scheduling", SchedulingPasses(target, evaluator))),
          Sequence("lowering", LoweringPasses(options.weights))};
}

std::vector<Dialect> Dialects() { return {tir::KernelDialect(), relax::GraphDialect()}; }

}  // namespace kiln::driver
