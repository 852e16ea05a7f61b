#pragma once

// Sums of products in int32, of factors that stay in the 8 or 16 bits in which they are stored.

#include "absl/status/statusor.h"
#include "relax/ir/op.h"
#include "relax/op/conv.h"

namespace kiln::relax {

struct IntegerMatmul {
  KILN_NODE("integer_matmul")

  static FusionKind fusion() { return FusionKind::kMatmul; }
  static absl::StatusOr<TensorType> Infer(const Types& inputs, InferContext& context);
  static Buffer Lower(te::Builder& te, const Buffers& inputs, const Types& outputs);
};

// It pads with a third input of rank 0, such as the data's zero point, or else with zero.
struct IntegerConv {
  Conv conv = {};
  KILN_NODE("nn.integer_conv", conv)

  static FusionKind fusion() { return FusionKind::kWindow; }
  absl::StatusOr<TensorType> Infer(const Types& inputs, InferContext& context) const;
  Buffer Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const;
};

// Null unless `op` is a Conv or an IntegerConv.
const Conv* ConvOf(const Op& op);

}  // namespace kiln::relax
