#include "relax/optimize/round_factors.h"

#include <optional>

#include "relax/ir/rewrite.h"
#include "relax/op/linear.h"

namespace kiln::relax {

Function RoundFactors(const Function& function) {
  return Rewrite(function, [](Rewriter& rewriter, const Binding& binding) -> Replacement {
    const auto* product = binding.op.As<GroupedLinear>();
    if (product == nullptr) return std::nullopt;
    absl::StatusOr<Values> inputs = rewriter.EmitAll(RoundInSteps{product->bits}, {binding.inputs[0]});
    if (!inputs.ok()) return std::nullopt;
    inputs->insert(inputs->end(), binding.inputs.begin() + 1, binding.inputs.end());
    return Values{rewriter.Apply(RoundedLinear{product->bits}, *inputs)};
  });
}

}  // namespace kiln::relax
