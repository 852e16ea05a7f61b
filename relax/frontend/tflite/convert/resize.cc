#include "relax/op/resize.h"

#include <algorithm>
#include <cmath>

#include "relax/frontend/tflite/convert/converter.h"
#include "relax/frontend/tflite/convert/quantized.h"
#include "relax/op/gather.h"

namespace kiln::relax::tflite {
namespace {

constexpr int64_t kLongestSide = 1 << 16;

// One spatial axis, whose positions are worked out when compiling, with TFLite's own rounding.
struct Side {
  static absl::StatusOr<Side> Of(const Operation& node, int axis, int first_option) {
    KILN_RETURN_IF_ERROR(node.RequireRank(0, 4));
    KILN_ASSIGN_OR_RETURN(const std::vector<int64_t> size, node.Ints(1));
    if (size.size() != 2) return Error("the size has ", size.size(), " elements, not 2");
    const std::optional<int64_t> from = node.Input(0).shape()[axis].AsInt();
    const int64_t to = size[axis - 1];
    if (!from || std::min(*from, to) < 1 || std::max(*from, to) > kLongestSide)
      return Unsupported("the height and the width must be fixed, and from 1 to ", kLongestSide);
    return Side{*from, to, node.options().Flag(first_option), node.options().Flag(first_option + 1)};
  }

  bool spans_corners() const { return aligns_corners && to > 1; }

  int64_t from, to;
  bool aligns_corners, has_half_pixels;
};

Tensor Take(const Operation& node, const Tensor& x, int axis, const std::vector<int32_t>& positions) {
  return x.Apply(Gather{axis}, {node.Constant(Array::Of(kInt32, {std::ssize(positions)}, positions))});
}

Outputs ConvertNearest(const Operation& node) {
  Tensor x = node.Input(0);
  for (const int axis : {1, 2}) {
    KILN_ASSIGN_OR_RETURN(const Side side, Side::Of(node, axis, 0));
    const int less = side.spans_corners() ? 1 : 0;
    const float scale = static_cast<float>(side.from - less) / static_cast<float>(side.to - less);
    std::vector<int32_t> positions;
    for (int64_t i = 0; i < side.to; ++i) {
      const float position = (static_cast<float>(i) + (side.has_half_pixels ? 0.5F : 0)) * scale;
      const float whole = side.aligns_corners ? std::round(position) : std::floor(position);
      positions.push_back(static_cast<int32_t>(std::min(static_cast<int64_t>(whole), side.from - 1)));
    }
    x = Take(node, x, axis, positions);
  }
  return x;
}

// Positions and weights have ten bits after the point.
Tensor InterpolateCodes(const Operation& node, int first_option) {
  constexpr int32_t kOne = 1 << 10;
  Tensor x = node.Input(0).As(kInt32);
  for (const int axis : {1, 2}) {
    KILN_ASSIGN_OR_RETURN(const Side side, Side::Of(node, axis, first_option));
    const int less = side.spans_corners() ? 1 : 0;
    const int64_t scale = (kOne * (side.from - less) + (side.to - less) / 2) / (side.to - less);
    std::vector<int32_t> lower, upper, weights;
    for (int64_t i = 0; i < side.to; ++i) {
      const int64_t position = i * scale + (side.has_half_pixels ? scale / 2 - kOne / 2 : 0);
      const auto within = [&](int64_t at) { return static_cast<int32_t>(std::clamp<int64_t>(at, 0, side.from - 1)); };
      lower.push_back(within(position / kOne));
      upper.push_back(within((position + kOne - 1) / kOne));
      weights.push_back(static_cast<int32_t>(position - int64_t{kOne} * lower.back()));
    }
    const Tensor weight = node.Constant(Array::Of(kInt32, {side.to}, weights)).AlongAxis(axis, 4);
    x = Take(node, x, axis, lower) * (node.Int32(kOne) - weight) + Take(node, x, axis, upper) * weight;
  }
  const Tensor half = node.Int32(kOne * kOne / 2);
  return (Where(x.Map(Fn::kLess, 0.0), x - half, x + half) / node.Int32(kOne * kOne)).As(node.Input(0).dtype());
}

Outputs ConvertBilinear(const Operation& node) {
  enum Option : uint8_t { kAlignsCorners = 2, kHasHalfPixels };
  const Tensor x = node.Input(0);
  const bool aligns_corners = node.options().Flag(kAlignsCorners),
             has_half_pixels = node.options().Flag(kHasHalfPixels);
  if (aligns_corners && has_half_pixels) return Error("it cannot both align corners and have half-pixel centres");
  if (x.dtype() == kInt8) return InterpolateCodes(node, kAlignsCorners);
  KILN_RETURN_IF_ERROR(node.RequireRank(0, 4));
  if (x.dtype() != kFloat32) return Unsupported("only float32 and int8 are supported, not ", x.dtype());
  KILN_ASSIGN_OR_RETURN(const Shape size, node.Sizes(1));
  const Coordinates coordinates = aligns_corners    ? Coordinates::kAlignCorners
                                  : has_half_pixels ? Coordinates::kHalfPixel
                                                    : Coordinates::kAsymmetric;
  return x.Apply(Resize{Join({x.shape()[0]}, size, {x.shape()[3]}), {}, Interpolation::kLinear, coordinates});
}

constexpr Converter kConverters[] = {
    {"RESIZE_BILINEAR", ConvertBilinear, 2, 15},
    {"RESIZE_NEAREST_NEIGHBOR", ConvertNearest, 2, 74},
};

}  // namespace

absl::Span<const Converter> ResizeConverters() { return kConverters; }

}  // namespace kiln::relax::tflite
