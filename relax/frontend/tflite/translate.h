#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "relax/frontend/tflite/convert/operation.h"
#include "relax/frontend/tflite/model/model.h"

namespace kiln::relax::tflite {

// Those that `outputs` are computed by, in order.
std::vector<const Operator*> NeededOperators(const Subgraph& graph, const std::vector<int32_t>& outputs);

// The values of some tensors of the model's first graph, given those of its inputs.
absl::StatusOr<Values> Translate(const Model& model, const Values& inputs, const std::vector<int32_t>& outputs,
                                 Emitter& emitter);

}  // namespace kiln::relax::tflite
