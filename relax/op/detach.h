#pragma once

#include "absl/status/statusor.h"
#include "relax/ir/op.h"

namespace kiln::relax {

// Gives its first input, which gets no gradient. That goes to a second input of the same type, if there is one.
struct Detach {
  KILN_NODE("detach")

  static FusionKind fusion() { return FusionKind::kElementwise; }
  static absl::StatusOr<TensorType> Infer(const Types& inputs, InferContext& context);
  static Buffer Lower(te::Builder& te, const Buffers& inputs, const Types& outputs);
};

}  // namespace kiln::relax
