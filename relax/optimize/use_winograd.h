#pragma once

#include <optional>

#include "relax/ir/builder.h"
#include "relax/ir/function.h"
#include "relax/op/conv.h"

namespace kiln::relax {

// conv(x, w)  ->  winograd_conv(x, winograd_weights(w)), with the tile that saves most, if any repays its transforms
// and its larger weights.
Function UseWinograd(const Function& function);

// Of float32 or int16 data and constant weights, if it saves time.
std::optional<Value> TryWinograd(Builder& builder, const Conv& conv, const Value& data, const Value& weights,
                                 const Shape& output);

}  // namespace kiln::relax
