#pragma once

#include "relax/transform/offload.h"

namespace kiln::onednn {

// Takes float32 convolutions and matmuls by constant weights, with any bias and ReLU or GELU after them.
relax::BackEnd MakeBackEnd();

}  // namespace kiln::onednn
