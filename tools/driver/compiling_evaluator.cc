#include "tools/driver/compiling_evaluator.h"

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "codegen/llvm/resolve_target.h"
#include "ir/node/status.h"
#include "relax/analysis/cost.h"
#include "relax/interpret/evaluator.h"
#include "relax/transform/lift_workspace.h"
#include "tir/ir/visit.h"
#include "tir/transform/lower.h"

namespace kiln::driver {
namespace {

// The interpreter does about this many in the time that LLVM takes over a small kernel.
constexpr int64_t kStoresWorthCompiling = 200'000;

// With this CPU's own multiply-add, the weights of an artifact would depend on the machine that compiled it.
Target BaselineOfHost() { return codegen::ResolveTarget("llvm -mtriple=" + codegen::HostTarget().triple).value(); }

}  // namespace

absl::StatusOr<std::vector<Array>> CompilingEvaluator::Run(const tir::PrimFunc& kernel,
                                                           const std::vector<Array>& inputs) {
  History& history = by_fingerprint_[tir::Fingerprint(kernel)];
  const tir::PrimFunc without_allocations = relax::WithWorkspaceAsParams(kernel);
  if (!history.compiled) {
    const std::optional<relax::KernelCost> cost = relax::CostOf(kernel);
    history.stores_interpreted += (cost ? relax::AsCount(cost->stores) : std::nullopt).value_or(kStoresWorthCompiling);
    if (history.stores_interpreted < kStoresWorthCompiling) return relax::InterpreterEvaluator().Run(kernel, inputs);
    KILN_ASSIGN_OR_RETURN(history.compiled,
                          codegen::JitKernel::Compile(tir::Lower(without_allocations), BaselineOfHost()));
  }
  const std::vector<Array> buffers = relax::WithOutputs(without_allocations, inputs);
  KILN_RETURN_IF_ERROR(history.compiled->Run(buffers));
  return std::vector(buffers.begin() + std::ssize(inputs), buffers.begin() + std::ssize(kernel.params));
}

}  // namespace kiln::driver
