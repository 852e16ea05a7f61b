#pragma once

// The steps from sums or real numbers to quantised codes.

#include <cstdint>

#include "absl/status/statusor.h"
#include "relax/ir/op.h"

namespace kiln::relax {

// The integer from `low` to `high` that is nearest to a float32, with ties to even. Both lie within 2^16 of zero,
// which makes this far cheaper than a conversion that saturates.
struct RoundInto {
  DType dtype = kInt32;
  int64_t low = 0, high = 0;
  int64_t nan = 0;  // What a NaN gives.
  KILN_NODE("round_into", dtype, low, high, nan)

  static FusionKind fusion() { return FusionKind::kElementwise; }
  absl::StatusOr<TensorType> Infer(const Types& inputs, InferContext& context) const;
  Buffer Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const;
};

// x * multiplier / 2^31 / 2^shift, of three int32 inputs that broadcast. As in TFLite, the first division rounds ties
// up and the second away from zero. Only the lowest five bits of the shift count.
struct Rescale {
  KILN_NODE("rescale")

  static FusionKind fusion() { return FusionKind::kElementwise; }
  static absl::StatusOr<TensorType> Infer(const Types& inputs, InferContext& context);
  static Buffer Lower(te::Builder& te, const Buffers& inputs, const Types& outputs);
};

// Of a vector of 256 and of int8 or uint8, whose bits choose among those.
struct LookUpBytes {
  KILN_NODE("look_up_bytes")

  static FusionKind fusion() { return FusionKind::kInjective; }
  static absl::StatusOr<TensorType> Infer(const Types& inputs, InferContext& context);
  static Buffer Lower(te::Builder& te, const Buffers& inputs, const Types& outputs);
};

// TFLite's softmax of 8-bit codes along the last axis, as int32 in 256ths. The second input has 256 int32: the
// exponential, with 31 bits of fraction, of a code that lies so many below the largest.
struct FixedPointSoftmax {
  KILN_NODE("nn.fixed_point_softmax")

  static FusionKind fusion() { return FusionKind::kReduction; }
  static absl::StatusOr<TensorType> Infer(const Types& inputs, InferContext& context);
  static Buffer Lower(te::Builder& te, const Buffers& inputs, const Types& outputs);
};

}  // namespace kiln::relax
