#pragma once

// Gives matmuls and convolutions of float32 their factors, and their results, in a 16-bit float. They still add in
// float32, and all else computes in it:
//
//   y = relu(matmul(x, w))   =>   y = relu(float32(matmul(half(x), half(w))))
//
// A tensor that is a factor is stored only as halves, which its other users widen. Inputs and outputs keep their types.

#include "relax/ir/function.h"

namespace kiln::relax {

Function MixPrecision(const Function& function, DType half);

}  // namespace kiln::relax
