#pragma once

// The graphs that quantising needs, made from a float one.

#include <string>
#include <vector>

#include "relax/ir/function.h"

namespace kiln::quantize {

// A convolution or a matrix product with constant float32 weights.
struct Layer {
  const relax::Binding* binding;
  std::string name;
  float low = 0, high = 0;  // Of its data, over all samples.
};

using Layers = std::vector<Layer>;

// Those in branches and loops are left as they are.
Layers FindLayers(const relax::Function& function);

// Gives the least and the greatest element of each layer's data.
relax::Function MeasuringRanges(const relax::Function& function, const Layers& layers);

// With uint8 data and int8 weights in each layer, spelt as rounding and scaling of floats.
relax::Function Quantized(const relax::Function& function, const Layers& layers);

// These add each layer's product to the results. The first then adds what it would be if it alone were quantised.
relax::Function FloatWithProducts(const relax::Function& function, const Layers& layers);
relax::Function QuantizedWithProducts(const relax::Function& function, const Layers& layers);

}  // namespace kiln::quantize
