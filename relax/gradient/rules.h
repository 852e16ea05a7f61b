#pragma once

// How a gradient passes back through each family of operators.

#include <cstddef>
#include <optional>
#include <vector>

#include "relax/gradient/term.h"

namespace kiln::relax {

// One binding, on the way from its output to one of its inputs.
struct Step {
  const Term& wanted() const { return inputs[input]; }

  Op op;
  std::vector<Term> inputs;
  Term output;
  Term gradient;  // Of the output.
  size_t input;
};

// Each gives a term of the input's type, or nothing if it does not know the operator.
std::optional<Term> ThroughElementwise(const Step& step);
std::optional<Term> ThroughMovement(const Step& step);
std::optional<Term> ThroughReduction(const Step& step);
std::optional<Term> ThroughLinear(const Step& step);

// The adjoint of broadcasting from `shape`.
Term SumTo(Term gradient, const Shape& shape);

}  // namespace kiln::relax
