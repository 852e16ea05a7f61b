#pragma once

// Says in oneDNN's terms what a description and the shapes of a call mean.

#include <oneapi/dnnl/dnnl.hpp>

#include "examples/onednn/description.h"

namespace kiln::onednn {

using Dims = dnnl::memory::dims;

// How Kiln lays out the tensors of a call.
struct Layouts {
  dnnl::memory::desc data, weights, bias, output;
};

Layouts LayoutsOf(const Description& description, const Dims& data, const Dims& weights, const Dims& output);

// It chooses the layout of the weights, takes the others as they are, and must be given a scratchpad.
dnnl::primitive_desc ChoosePrimitive(const dnnl::engine& engine, const Description& description,
                                     const Layouts& layouts);

}  // namespace kiln::onednn
