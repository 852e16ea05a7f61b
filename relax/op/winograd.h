#pragma once

// A convolution by Winograd's minimal filtering (Lavin and Gray, 2016). Along an axis, a tile of m outputs of a kernel
// of r taps takes m + r - 1 products rather than m * r, between linear transforms of the data, the weights and the
// sums.
//
// Every output of a tile then depends on all of the tile's inputs. So it is rounded relative to the largest of them,
// and is NaN if one of them is not finite.
//
// With up to four points, the transforms only add and halve, and so also serve int16. The weights are then doubled
// along each axis, and the int32 result halved, which is exact as long as nothing wraps.

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "relax/ir/op.h"
#include "relax/op/window.h"

namespace kiln::relax {

// The numbers of products along an axis that there are transforms for. More would round too coarsely.
inline constexpr int64_t kWinogradPoints[] = {1, 4, 6};
inline constexpr int64_t kMostIntegerPoints = 4;

// Turns the weights of a Conv, (out, in, kernel...), into (points..., in, out).
struct WinogradWeights {
  std::vector<int64_t> tile;
  KILN_NODE("nn.winograd_weights", tile)

  static FusionKind fusion() { return FusionKind::kOpaque; }
  absl::StatusOr<TensorType> Infer(const Types& inputs, InferContext& context) const;
  Buffer Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const;
};

// A Conv of one group, without strides or dilations, on what WinogradWeights makes for the same tile.
struct WinogradConv {
  std::vector<int64_t> tile;
  Window window = {};
  KILN_NODE("nn.winograd_conv", tile, window)

  static FusionKind fusion() { return FusionKind::kWindow; }
  absl::StatusOr<TensorType> Infer(const Types& inputs, InferContext& context) const;
  Buffer Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const;
};

}  // namespace kiln::relax
