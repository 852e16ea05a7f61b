#pragma once

// What carries gradients back through the operators with windows, besides ConvTranspose.

#include <cstdint>

#include "absl/status/statusor.h"
#include "relax/ir/op.h"
#include "relax/op/window.h"

namespace kiln::relax {

// The adjoint of OverlapAdd. It copies the windows of (batch, image..., channel) to (batch, place, tap * channel).
struct Windows {
  Shape kernel;
  Window window = {};
  KILN_NODE("nn.windows", kernel, window)

  static FusionKind fusion() { return FusionKind::kWindow; }
  absl::StatusOr<TensorType> Infer(const Types& inputs, InferContext& context) const;
  Buffer Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const;
};

// The adjoint of Conv in its weights. Of data (batch, spatial..., in) and a tensor like Conv's result, it gives
// (kernel..., in / groups, out).
struct Correlate {
  Shape kernel;
  Window window = {};
  int64_t groups = 1;
  KILN_NODE("nn.correlate", kernel, window, groups)

  static FusionKind fusion() { return FusionKind::kWindow; }
  absl::StatusOr<TensorType> Infer(const Types& inputs, InferContext& context) const;
  Buffer Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const;
};

// The adjoint of SumPool. It adds each element of (batch, places..., channel) to all of its window in
// (batch, image..., channel), or only where a second input says, which is an ArgMaxPool's result.
struct Unpool {
  Shape image;
  Shape kernel;
  Window window = {};
  bool ceil_mode = false;
  KILN_NODE("nn.unpool", image, kernel, window, ceil_mode)

  static FusionKind fusion() { return FusionKind::kWindow; }
  absl::StatusOr<TensorType> Infer(const Types& inputs, InferContext& context) const;
  Buffer Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const;
};

}  // namespace kiln::relax
