#pragma once

#include "relax/ir/function.h"

namespace kiln::relax {

// Finds activations that a model spells out, with their factors in any order. It runs after ReduceStrength, which
// expands cubes.
//
//   0.5 * x * (1 + erf(x * 0.7071))                        =>  gelu(x)
//   0.5 * x * (1 + tanh(0.7979 * (x + 0.044715 * x*x*x)))  =>  gelu_tanh(x)
//   x * sigmoid(x)                                         =>  silu(x)
Function RecognizeActivations(const Function& function);

}  // namespace kiln::relax
