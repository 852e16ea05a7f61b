#include "tools/driver/call_costs.h"

#include <cstddef>
#include <optional>

#include "ir/expr/visit.h"
#include "relax/ir/core_ops.h"
#include "relax/ir/host_ops.h"
#include "tools/formula/formula.h"

namespace kiln::driver {
namespace {

absl::flat_hash_map<Var, InputAxis> SymbolsOfInputs(const relax::Function& entry) {
  absl::flat_hash_map<Var, InputAxis> symbols;
  for (int input = 0; input < std::ssize(entry.params); ++input) {
    if (entry.params[input].is_container()) continue;
    const Shape& shape = entry.params[input].shape();
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      if (shape[axis] && shape[axis].Is<Variable>()) symbols.try_emplace(Var::Of(shape[axis]), InputAxis{input, axis});
    }
  }
  return symbols;
}

}  // namespace

CallCosts::CallCosts(const Module& legalized) {
  for (const tir::PrimFunc* kernel : legalized.All<tir::PrimFunc>()) {
    if (const std::optional<relax::KernelCost> cost = relax::CostOf(*kernel))
      kernels_[kernel->name] = {kernel->scalars, *cost};
  }
}

void CallCosts::FillIn(const relax::Function& entry, std::vector<ffi::KernelCall>& calls) const {
  const absl::flat_hash_map<Var, InputAxis> symbols = SymbolsOfInputs(entry);
  auto next = calls.begin();
  ForEachBinding(entry, [&](const relax::Binding& binding) {
    const auto* invocation = binding.op.As<relax::CallTir>();
    if (invocation == nullptr && !binding.op.Is<relax::CallPacked>()) return;
    ffi::KernelCall& call = *next++;
    if (invocation == nullptr || !kernels_.contains(call.kernel)) return;
    const auto& [scalars, cost] = kernels_.at(call.kernel);
    VarMap arguments;
    for (size_t i = 0; i < scalars.size(); ++i) arguments[scalars[i]] = invocation->scalars[i];
    call.flops = relax::AsCount(cost.flops);
    call.bytes = relax::AsCount(cost.bytes);
    if (!call.flops) call.flops_formula = WriteFormula(Substitute(cost.flops, arguments), symbols);
    if (!call.bytes) call.bytes_formula = WriteFormula(Substitute(cost.bytes, arguments), symbols);
  });
}

}  // namespace kiln::driver
