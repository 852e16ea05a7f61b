#include "tools/driver/pipeline.h"

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "ir/node/status.h"
#include "relax/host/emit_host.h"
#include "relax/ir/pass.h"
#include "relax/optimize/mix_precision.h"
#include "relax/optimize/narrow_integers.h"
#include "relax/optimize/passes.h"
#include "relax/optimize/recognize_quantized.h"
#include "relax/script/dialect.h"
#include "relax/transform/fold_constants.h"
#include "relax/transform/kernels.h"
#include "relax/transform/legalize.h"
#include "relax/transform/lift_weights.h"
#include "relax/transform/lift_workspace.h"
#include "relax/transform/mark_shared_weights.h"
#include "relax/transform/mark_weights.h"
#include "relax/transform/plan_memory.h"
#include "tir/gpu/check_launches.h"
#include "tir/gpu/lower.h"
#include "tir/gpu/passes.h"
#include "tir/rules/cpu/rules.h"
#include "tir/rules/gpu/rules.h"
#include "tir/script/dialect.h"
#include "tir/transform/lower.h"
#include "tools/driver/cuda_libraries.h"
#include "tools/driver/prerequisites.h"

namespace kiln::driver {
namespace {

Pass Required(Pass pass) {
  pass.required = true;
  return pass;
}

// `legalize` finds nothing left to do unless `fuse` is disabled.
std::vector<Pass> LegalizationPasses(const Target& target, relax::Literals literals) {
  const relax::Fusion fusion = target.is_bare_metal() ? relax::Fusion::kWithoutChains : relax::Fusion::kOn;
  return {
      {"fuse", [=](Module module) { return LegalizeModule(std::move(module), fusion, literals); }},
      Required({"legalize",
                [=](Module module) { return LegalizeModule(std::move(module), relax::Fusion::kOff, literals); }}),
  };
}

void AddNarrowingPasses(const Target& target, std::vector<Pass>& passes) {
  const Pass fold = *FindPass(passes, "fold-constants"), share = *FindPass(passes, "share-subexpressions");
  const relax::IntegerUnits units = {target.model.dots_bytes || target.is_bare_metal(), !target.is_bare_metal()};
  const auto narrowing = [units](std::string name, auto narrow) {
    return relax::FunctionPass(std::move(name),
                               [=](const relax::Function& function) { return narrow(function, units); });
  };
  passes.insert(passes.end(), {narrowing("narrow-products", relax::NarrowProducts), fold, share,
                               narrowing("narrow-codes", relax::NarrowCodes), fold, share});
}

std::vector<Pass> OptimizationPasses(const Target& target, relax::Evaluator& evaluator,
                                     const PipelineOptions& options) {
  std::vector<Pass> passes = relax::OptimizationPasses(evaluator, options.strict_math);
  const Pass fold = *FindPass(passes, "fold-constants");
  // Its transforms would each be a launch, and its tiles too small for a matrix unit. It also takes memory.
  if (target.gpu || options.mixed_precision || target.is_bare_metal())
    std::erase_if(passes, [](const Pass& pass) { return pass.name == "use-winograd"; });
  // A GPU multiplies floats as fast as it unpacks them.
  if (target.gpu) std::erase_if(passes, [](const Pass& pass) { return pass.name == "round-factors"; });
  if (!target.gpu && !options.strict_math) {
    passes.insert(passes.begin(), relax::FunctionPass("recognize-quantized", relax::RecognizeQuantized));
    passes.push_back(relax::FunctionPass("fold-requantization", relax::FoldRequantization));
  }
  if (const std::optional<DType> half = options.mixed_precision) {
    passes.push_back(relax::FunctionPass(
        "mix-precision", [half](const relax::Function& function) { return MixPrecision(function, *half); }));
    passes.push_back(fold);
  }
  // Only now, since some products of codes become floats, which must not become halves.
  if (!target.gpu) AddNarrowingPasses(target, passes);
  if (target.gpu) std::ranges::move(CudaLibraryPasses(target.gpu->libraries, fold), std::back_inserter(passes));
  if (target.kind == "cuda") passes.push_back(NcclPass());
  return passes;
}

std::vector<Pass> SchedulingPasses(const Target& target, relax::Evaluator& evaluator, const PipelineOptions& options) {
  const auto schedule = [target, instead = options.schedule](const tir::PrimFunc& kernel) {
    if (HasFlag(kernel, tir::kIsScheduled)) return kernel;
    tir::Decisions own;
    return instead ? instead(kernel, target) : ScheduleByRules(kernel, target, own);
  };
  std::vector<Pass> passes = {
      Required({"mark-weights", relax::MarkWeights}),
      {"mark-shared-weights", relax::MarkSharedWeights},
      relax::KernelPass("schedule", schedule),
      Required({"lift-weights", relax::LiftWeights}),
      Required({"prepare-weights", [&](Module module) { return PrepareWeights(std::move(module), evaluator); }}),
  };
  if (target.gpu) {
    const auto bind = [gpu = target.gpu->model](const tir::PrimFunc& kernel) {
      return tir::gpu::BindThreads(kernel, gpu);
    };
    passes.push_back(Required(relax::KernelPass("bind-threads", bind)));
  }
  passes.push_back(Required({"lift-workspace", relax::LiftWorkspace}));
  return passes;
}

absl::Status CheckKernels(const Module& module, absl::FunctionRef<absl::Status(const tir::PrimFunc&)> check) {
  for (const tir::PrimFunc* func : module.All<tir::PrimFunc>()) {
    if (!func->entry) KILN_RETURN_IF_ERROR(check(*func));
  }
  return absl::OkStatus();
}

std::vector<Pass> CpuKernelPasses() {
  std::vector<Pass> passes;
  for (const tir::KernelPass& pass : tir::LoweringPasses()) {
    const auto is_ready = [&pass](const Module& module) {
      return CheckKernels(module, std::bind_front(tir::CheckReadyFor, pass.name));
    };
    const Pass step = relax::KernelPass(std::string(pass.name), pass.run);
    passes.push_back(Needing(is_ready, pass.is_optional ? step : Required(step)));
  }
  return passes;
}

std::vector<Pass> GpuKernelPasses(const GpuModel& gpu) {
  std::vector<Pass> passes;
  const auto is_ready = [](const Module& module) { return CheckKernels(module, tir::gpu::CheckIsBound); };
  for (const tir::gpu::LoweringPass& pass : tir::gpu::LoweringPasses(gpu)) {
    passes.push_back(Needing(is_ready, Required(relax::KernelPass(std::string(pass.name), pass.run))));
  }
  passes.push_back(Required({"check-launches", [gpu](Module module) -> absl::StatusOr<Module> {
                               KILN_RETURN_IF_ERROR(CheckKernels(module, [&](const tir::PrimFunc& kernel) {
                                 return tir::gpu::CheckLaunches(kernel, gpu);
                               }));
                               return module;
                             }}));
  return passes;
}

// The kernels come first: host code is born lowered. Bare metal has none, and a plan of its own.
std::vector<Pass> LoweringPasses(const Target& target, relax::WeightLayout* weights) {
  std::vector<Pass> passes = target.gpu ? GpuKernelPasses(target.gpu->model) : CpuKernelPasses();
  if (target.kind == "c") std::erase_if(passes, [](const Pass& pass) { return pass.name == "vectorize"; });
  if (target.is_bare_metal()) return passes;
  const auto emit = [drives_gpu = target.gpu.has_value()](Module module) {
    return relax::EmitHost(std::move(module), drives_gpu);
  };
  const auto plan = [weights](Module module) {
    return weights != nullptr ? PlanMemoryWith(*weights, std::move(module)) : relax::PlanMemory(std::move(module));
  };
  passes.push_back(Needing(OnlyCalls, Needing(NoHostCode, Required({"plan-memory", plan}))));
  passes.push_back(Needing(MemoryPlan, Needing(OnlyCalls, Needing(NoHostCode, Required({"emit-host", emit})))));
  return passes;
}

}  // namespace

tir::PrimFunc ScheduleByRules(const tir::PrimFunc& kernel, const Target& target, tir::Decisions& decisions) {
  if (target.is_bare_metal()) return ScheduleForBareMetal(kernel, target.model);
  return target.gpu ? ScheduleForGpu(kernel, target.gpu->model, decisions) : ScheduleForCpu(kernel, target, decisions);
}

Pipeline MakePipeline(const Target& target, relax::Evaluator& evaluator, const PipelineOptions& options) {
  const relax::Literals literals = options.separates_weights ? relax::Literals::kSpareWeights : relax::Literals::kAll;
  return {Needing(NoMemoryPlan, Sequence("optimization", OptimizationPasses(target, evaluator, options))),
          Needing(NoMemoryPlan, Sequence("legalization", LegalizationPasses(target, literals))),
          Needing(NoMemoryPlan, Sequence("scheduling", SchedulingPasses(target, evaluator, options))),
          Sequence("lowering", LoweringPasses(target, options.weights))};
}

std::vector<Dialect> Dialects() { return {tir::KernelDialect(), relax::GraphDialect()}; }

}  // namespace kiln::driver
