#include "relax/op/detach.h"

#include "ir/node/status.h"
#include "relax/op/operands.h"

namespace kiln::relax {

absl::StatusOr<TensorType> Detach::Infer(const Types& inputs, InferContext& context) {
  KILN_RETURN_IF_ERROR(RequireInputs(inputs, 1, 2));
  KILN_RETURN_IF_ERROR(RequireSameDType(inputs));
  KILN_RETURN_IF_ERROR(RequireShape(inputs.back(), "the stand-ins", inputs[0].shape, context));
  return inputs[0];
}

Buffer Detach::Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) {
  return te.Compute("detach", outputs[0].shape, [&](const te::Indices& i) { return inputs[0][i]; });
}

}  // namespace kiln::relax
