#pragma once

#include "relax/ir/function.h"

namespace kiln::relax {

// Lets products with quantised weights run in integers, by rounding their data to twice the bits of those weights.
//
//   grouped_linear(x, codes, scales)  =>  rounded_linear(*round_in_steps(x), codes, scales)
Function RoundFactors(const Function& function);

}  // namespace kiln::relax
