#include "tir/gpu/lower.h"

#include "ir/node/status.h"
#include "tir/gpu/passes.h"
#include "tir/gpu/threads.h"
#include "tir/ir/visit.h"
#include "tir/math/expand_math.h"
#include "tir/transform/passes.h"

namespace kiln::tir::gpu {
namespace {

bool IsLeftToGpu(const Expr& expr) {
  const auto* call = expr.As<Call>();
  return call != nullptr && call->dtype.is_float() && call->dtype != kFloat64 &&
         (call->intrinsic == Intrinsic::kSin || call->intrinsic == Intrinsic::kCos ||
          call->intrinsic == Intrinsic::kPow);
}

PrimFunc ExpandOtherMath(const PrimFunc& kernel) {
  return WithBody(
      kernel, RewriteExprs(kernel.body, [](const Expr& expr) { return IsLeftToGpu(expr) ? expr : ExpandMath(expr); }));
}

}  // namespace

absl::Status CheckIsBound(const PrimFunc& kernel) {
  bool is_bound = true;
  for (const Stmt& stmt : Statements(kernel.body)) {
    is_bound &= stmt.Is<Bind>() || stmt.Is<Allocate>() || (stmt.Is<For>() && IsOverBlocks(*stmt.As<For>()));
  }
  Walk(kernel.body, [&](const Stmt& stmt) { is_bound &= !stmt.Is<Block>(); });
  return is_bound ? absl::OkStatus()
                  : Error("must come after `bind-threads`: `", kernel.name, "` is not all launches yet");
}

std::vector<LoweringPass> LoweringPasses(const GpuModel& gpu) {
  const auto expand_math = [has_own = gpu.has_own_math](const PrimFunc& kernel) {
    return has_own ? ExpandOtherMath(kernel) : ExpandMath(kernel);
  };
  return {
      {"flatten-buffers", FlattenBuffers}, {"simplify", Simplify},          {"stage-vectors", StageVectors},
      {"place-barriers", PlaceBarriers},   {"hoist-indices", HoistIndices}, {"expand-math", expand_math},
      {"remove-unused", RemoveUnused},
  };
}

PrimFunc Lower(const PrimFunc& kernel, const GpuModel& gpu) {
  PrimFunc lowered = kernel;
  for (const LoweringPass& pass : LoweringPasses(gpu)) lowered = pass.run(lowered);
  return lowered;
}

}  // namespace kiln::tir::gpu
