#pragma once

//   y = matmul(x, w); z = add(y, b); r = relu(z)   =>   r = call_tir(matmul_add_relu, (x, w, b))
//
// Afterwards a graph has only constants, reshapes, calls and host operators. Each tensor that a function or a region
// gives is, but for reshapes, an output that its binding fills and that no other result shares.

#include <cstdint>

#include "ir/module/module.h"

namespace kiln::relax {

enum class Fusion : uint8_t {
  kOff,
  kOn,
  kWithoutChains,  // For a target that would store all the tensors within a chain at once.
};

// Which constants of one element become literals.
enum class Literals : uint8_t {
  kAll,
  kSpareWeights,  // Not floats with an axis, such as the bias of one neuron, which training may change.
};

// Adds unscheduled kernels to the module. A parameter whose argument is a constant has Scope::kConstant, unless the
// constant became a literal.
Module LegalizeModule(Module module, Fusion fusion = Fusion::kOn, Literals literals = Literals::kAll);

}  // namespace kiln::relax
