#include "relax/op/integer_products.h"

#include "ir/expr/build.h"
#include "ir/node/status.h"
#include "relax/op/axes.h"
#include "relax/op/matmul.h"
#include "relax/op/operands.h"
#include "relax/op/precision.h"

namespace kiln::relax {
namespace {

absl::StatusOr<Types> AsInt32(Types factors) {
  for (TensorType& factor : factors) {
    if (factor.dtype != kInt8 && factor.dtype != kUInt8 && factor.dtype != kInt16)
      return Error("needs int8, uint8 or int16 but got ", factor);
    factor.dtype = kInt32;
  }
  return factors;
}

}  // namespace

absl::StatusOr<TensorType> IntegerMatmul::Infer(const Types& inputs, InferContext& context) {
  KILN_ASSIGN_OR_RETURN(const Types factors, AsInt32(inputs));
  return Matmul().Infer(factors, context);
}

Buffer IntegerMatmul::Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) {
  return Matmul().Lower(te, {Convert(te, inputs[0], kInt32), inputs[1]}, outputs);
}

absl::StatusOr<TensorType> IntegerConv::Infer(const Types& inputs, InferContext& context) const {
  KILN_RETURN_IF_ERROR(RequireInputs(inputs, 2, 3));
  if (inputs.size() == 3) KILN_RETURN_IF_ERROR(RequireTensor(inputs[2], "the padding", inputs[0].dtype, 0));
  KILN_ASSIGN_OR_RETURN(const Types factors, AsInt32({inputs[0], inputs[1]}));
  return conv.Infer(factors, context);
}

Buffer IntegerConv::Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const {
  const Expr fill = inputs.size() == 3 ? inputs[2][{}] : Zero(inputs[0]->dtype);
  const Buffer padded =
      conv.window.Padded(te, inputs[0], fill, Part(inputs[1]->shape, 2), SpatialExtents(outputs[0].shape));
  const Conv unpadded = {{conv.window.strides, conv.window.dilations}, conv.groups};
  return unpadded.Lower(te, {Convert(te, padded, kInt32), inputs[1]}, outputs);
}

const Conv* ConvOf(const Op& op) { return op.Is<IntegerConv>() ? &op.As<IntegerConv>()->conv : op.As<Conv>(); }

}  // namespace kiln::relax
