#pragma once

// Reverse-mode differentiation.
//
//   y = f(x, w)    ->    y, x_grad, w_grad = f_adjoint(x, w, y_grad)

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "relax/ir/function.h"

namespace kiln::relax {

// The function's results, and then the gradient of its result number `result` by each of `parameters`. If that result
// has a rank above 0, a last parameter gives its own gradient.
absl::StatusOr<Function> Differentiate(const Function& function, const std::vector<std::string>& parameters,
                                       int result);

// The names of those that can have a gradient.
std::vector<std::string> FloatParameters(const Function& function);

}  // namespace kiln::relax
