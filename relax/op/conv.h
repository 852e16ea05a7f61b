#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "relax/ir/op.h"
#include "relax/op/window.h"

namespace kiln::relax {

// Of data (batch, spatial..., in) and weights (out, in / groups, kernel...). It gives (batch, spatial..., out).
struct Conv {
  Window window = {};
  int64_t groups = 1;
  KILN_NODE("nn.conv", window, groups)

  // Whether it reads the data as fast with the channels first, as it does the few colours of an image.
  bool SuitsPlanes(const Shape& data) const;

  static FusionKind fusion() { return FusionKind::kWindow; }
  absl::StatusOr<TensorType> Infer(const Types& inputs, InferContext& context) const;
  Buffer Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const;
};

// The adjoint of Conv, of data (batch, spatial..., in) and weights (in, out / groups, kernel...). The window's padding
// is cut from the output, and extends it where negative: ONNX's output_padding is subtracted from `pad_after`.
struct ConvTranspose {
  Window window = {};
  int64_t groups = 1;
  KILN_NODE("nn.conv_transpose", window, groups)

  static FusionKind fusion() { return FusionKind::kWindow; }
  absl::StatusOr<TensorType> Infer(const Types& inputs, InferContext& context) const;
  Buffer Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const;
};

// Lays windows (batch, place, tap * channel) over an image and sums where they overlap, which gives
// (batch, image..., channel). The places are those of a convolution of that image; they and the taps are row-major.
struct OverlapAdd {
  Shape image;
  Shape kernel;
  Window window = {};
  KILN_NODE("nn.overlap_add", image, kernel, window)

  static FusionKind fusion() { return FusionKind::kWindow; }
  absl::StatusOr<TensorType> Infer(const Types& inputs, InferContext& context) const;
  Buffer Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const;
};

}  // namespace kiln::relax
