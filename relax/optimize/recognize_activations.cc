#include "relax/optimize/recognize_activations.h"

#include <cmath>
#include <numbers>

#include "relax/optimize/emit.h"
#include "relax/pattern/rule.h"

namespace kiln::relax {

Function RecognizeActivations(const Function& function) {
  const Pattern x = Any();
  const Pattern erf = Of(Fn::kErf, {ProductOf(1 / std::numbers::sqrt2, {x})});
  const Pattern cubic = x + ProductOf(0.044715, {x, x, x});
  const Pattern tanh = Of(Fn::kTanh, {ProductOf(std::sqrt(2 / std::numbers::pi), {cubic})});
  const auto spelling_of = [&](Fn activation, const Pattern& formula) -> Rule {
    return {formula.ShapedLike(x), [=](Builder& builder, const Match& match) {
              AttributeToAll(builder, match);
              return EmitFn(builder, activation, {match[x]});
            }};
  };
  return ApplyInexactRules(function, {spelling_of(Fn::kGelu, ProductOf(0.5, {x, erf + 1})),
                                      spelling_of(Fn::kGeluTanh, ProductOf(0.5, {x, tanh + 1})),
                                      spelling_of(Fn::kSilu, x * Of(Fn::kSigmoid, {x}))});
}

}  // namespace kiln::relax
