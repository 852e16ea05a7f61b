#pragma once

#include "relax/ir/function.h"

namespace kiln::relax {

// conv(x, w)  ->  winograd_conv(x, winograd_weights(w)), with the tile that saves most, if any repays its transforms
// and its larger weights.
Function UseWinograd(const Function& function);

}  // namespace kiln::relax
