#pragma once

#include "relax/ir/function.h"

namespace kiln::relax {

// Takes the integer sums that a quantised model spells as floats. It must run before constants fold.
//
//   conv((x - zx) * sx, (w - zw) * sw)   =>   conv(x - zx, w - zw) * (sx * sw)
//   quantize(max_pool(dequantize(x)))    =>   max_pool(x)       if both have one scale and zero point
Function RecognizeQuantized(const Function& function);

// Gives integer sums one multiplier on their way to codes.
//
//   round(relu(sums * s + b) / t)   =>   round(relu(sums * (s / t) + b / t))
Function FoldRequantization(const Function& function);

}  // namespace kiln::relax
