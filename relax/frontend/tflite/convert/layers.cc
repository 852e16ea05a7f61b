// Convolutions, matrix products and pooling. Float data with quantised weights is computed in floats.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "relax/frontend/tflite/convert/converter.h"
#include "relax/frontend/tflite/convert/quantized.h"
#include "relax/op/broadcast.h"
#include "relax/op/conv.h"
#include "relax/op/matmul.h"
#include "relax/op/pool.h"

namespace kiln::relax::tflite {
namespace {

constexpr int kPadding = 0, kStrideAcross = 1, kStrideDown = 2;

// With `spatial` as the data's extents, pads as the first option says.
absl::StatusOr<Window> Padded(const Operation& node, Window window, const Shape& spatial, const Shape& kernel) {
  KILN_RETURN_IF_ERROR(window.Validate(static_cast<int>(kernel.size())));
  if (node.Choice(kPadding) > 1) return Error("the padding ", node.Choice(kPadding), " is neither SAME nor VALID");
  for (int axis = 0; node.Choice(kPadding) == 0 && axis < std::ssize(kernel); ++axis) {
    const int64_t stride = window.Stride(axis);
    const Expr reach = (CeilDiv(spatial[axis], stride) - 1) * stride + window.Span(axis, kernel[axis]);
    const Expr total = Max(reach - spatial[axis], 0);
    window.pad_before.push_back(node.Simplify(FloorDiv(total, 2)));
    window.pad_after.push_back(node.Simplify(total - FloorDiv(total, 2)));
  }
  return window;
}

Window Strides(const Operation& node) { return {{node.Int(kStrideDown), node.Int(kStrideAcross)}}; }

// The inputs of a layer, and the axis of its weights that has the output's channels.
struct Layer {
  int data = 0, weights = 1, bias = 2;
  int channel_axis = 0;
  Activation activation = Activation::kNone;
  bool rounds_doubles = false;
};

using Multiply = absl::FunctionRef<Tensor(const Tensor& data, const Tensor& weights)>;

Tensor WithBias(const Operation& node, const Tensor& sums, int bias) {
  if (!node.HasInput(bias) || !sums.ok()) return sums;
  const Expr& channels = sums.shape().back();
  const Expr given = node.Input(bias).value().type().size();
  KILN_RETURN_IF_ERROR(
      node.Require(Eq(given, channels), "the bias has {} elements for {} channels", {given, channels}));
  return sums + node.Input(bias).Reshaped({channels});
}

Tensor RoundedAsDoubles(const Operation& node, const Tensor& sums, const std::vector<double>& reals) {
  std::vector<int64_t> multipliers, limits;
  for (const double real : reals) {
    const std::optional<WideMultiplier> wide = WideMultiplier::Of(real);
    if (!wide) {
      const Tensor steps = RoundedAwayFromZero(sums.As(kFloat64) * node.PerChannel(kFloat64, reals));
      return steps.As(kInt16).As(kInt32);
    }
    multipliers.push_back(wide->multiplier);
    limits.push_back(wide->limit);
  }
  const Tensor magnitude = sums.As(kInt64).Map(Fn::kAbs).Map(Fn::kMin, node.PerChannel(kInt64, limits));
  const Tensor product = magnitude * node.PerChannel(kInt64, multipliers) + std::ldexp(1, WideMultiplier::kShift - 1);
  const Tensor steps = product.Map(Fn::kShiftRight, WideMultiplier::kShift).As(kInt32);
  return Where(sums.Map(Fn::kLess, 0.0), steps.Map(Fn::kNegate), steps);
}

Tensor Compute(const Operation& node, const Layer& layer, Multiply product) {
  if (!IsQuantized(node, layer.data)) {
    const Tensor weights =
        IsQuantized(node, layer.weights) ? DequantizedWeights(node, layer.weights) : node.Input(layer.weights);
    if (!node.Input(layer.data).dtype().is_float()) return Unsupported("integers without a scale are not supported");
    return Activate(WithBias(node, product(node.Input(layer.data), weights), layer.bias), layer.activation);
  }
  KILN_ASSIGN_OR_RETURN(const Scales scales, Scales::Of(node, layer.data));
  const auto& [in, out] = scales;
  const TensorInfo& weights = node.InputInfo(layer.weights);
  if (!weights.quantization || *weights.dtype != in.dtype) return Error("the weights must be codes of ", in.dtype);
  KILN_RETURN_IF_ERROR(CheckScales(weights));
  const auto& [steps, zeros, axis] = *weights.quantization;
  if (steps.size() > 1 && (axis != layer.channel_axis || std::ranges::count(zeros, 0) != std::ssize(zeros)))
    return Unsupported("weights with several scales must have one for each output channel, and no zero points");
  Tensor codes = node.Input(layer.weights);
  if (zeros[0] != 0) codes = codes.As(kInt16) - node.Int32(static_cast<int32_t>(zeros[0])).As(kInt16);
  const Tensor sums = WithBias(node, product(Centered(node, layer.data, in), codes), layer.bias);

  // Where TFLite still has its first kernels, these multiply two scales as floats.
  const bool is_legacy = !layer.rounds_doubles && (in.dtype == kUInt8 || layer.channel_axis < 0);
  std::vector<double> reals;
  std::vector<Multiplier> multipliers;
  for (const float step : steps) {
    reals.push_back((is_legacy ? in.step * step : double{in.step} * step) / out.step);
    multipliers.push_back(Multiplier::Of(reals.back()));
  }
  return ToCodes(node, layer.rounds_doubles ? RoundedAsDoubles(node, sums, reals) : Rescaled(node, sums, multipliers),
                 out, layer.activation);
}

// `order` makes (out, in, kernel...) of the weights.
Tensor Convolve(const Operation& node, Window window, int activation_field, const std::vector<int>& order) {
  const int rank = static_cast<int>(order.size());
  KILN_RETURN_IF_ERROR(node.RequireRank(0, rank));
  KILN_RETURN_IF_ERROR(node.RequireRank(1, rank));
  KILN_ASSIGN_OR_RETURN(const Activation activation, ActivationIn(node, activation_field));
  const Shape &data = node.inputs()[0].shape(), filters = Permuted(node.inputs()[1].shape(), order);
  KILN_ASSIGN_OR_RETURN(window, Padded(node, window, SpatialExtents(data), Part(filters, 2)));
  const std::optional<int64_t> groups = node.Simplify(FloorDiv(data.back(), filters[1])).AsInt();
  if (!groups) return Unsupported("the number of channels must be known when compiling");
  return Compute(node, {.channel_axis = order[0], .activation = activation},
                 [&](const Tensor& x, const Tensor& weights) {
                   return x.Apply(Conv{window, *groups}, {weights.Transposed(order)});
                 });
}

Outputs ConvertConv(const Operation& node) {
  enum Option : uint8_t { kActivation = 3, kDilationAcross, kDilationDown };
  const Window window = {Strides(node).strides, {node.Int(kDilationDown, 1), node.Int(kDilationAcross, 1)}};
  return Convolve(node, window, kActivation, {0, 3, 1, 2});
}

Outputs ConvertDepthwiseConv(const Operation& node) {
  enum Option : uint8_t { kActivation = 4, kDilationAcross, kDilationDown };
  KILN_RETURN_IF_ERROR(node.RequireRank(1, 4));
  if (node.Input(1).shape()[0].AsInt() != 1) return Error("the first extent of the weights must be 1");
  const Window window = {Strides(node).strides, {node.Int(kDilationDown, 1), node.Int(kDilationAcross, 1)}};
  return Convolve(node, window, kActivation, {3, 0, 1, 2});
}

Outputs ConvertConv3d(const Operation& node) {
  enum Option : uint8_t { kDeep = 1, kAcross, kDown, kActivation, kDilationDeep, kDilationAcross, kDilationDown };
  const Window window = {{node.Int(kDeep), node.Int(kDown), node.Int(kAcross)},
                         {node.Int(kDilationDeep, 1), node.Int(kDilationDown, 1), node.Int(kDilationAcross, 1)}};
  return Convolve(node, window, kActivation, {4, 3, 0, 1, 2});
}

// The first input is the shape of the result.
Outputs ConvertTransposeConv(const Operation& node) {
  enum Option : uint8_t { kActivation = 3 };
  KILN_RETURN_IF_ERROR(node.RequireRank(1, 4));
  KILN_RETURN_IF_ERROR(node.RequireRank(2, 4));
  KILN_ASSIGN_OR_RETURN(const Activation activation, ActivationIn(node, kActivation));
  KILN_ASSIGN_OR_RETURN(const Shape shape, node.Sizes(0));
  if (shape.size() != 4) return Error("the output's shape has ", shape.size(), " extents, not 4");
  const Shape wanted = SpatialExtents(shape), given = SpatialExtents(node.Input(2).shape());
  const Shape kernel = SpatialExtents(node.Input(1).shape());
  KILN_ASSIGN_OR_RETURN(const Window forward, Padded(node, Strides(node), wanted, kernel));
  Window window = Strides(node);
  for (int axis = 0; axis < 2; ++axis) {
    window.pad_before.push_back(forward.Before(axis));
    window.pad_after.push_back(
        node.Simplify((given[axis] - 1) * window.Stride(axis) + kernel[axis] - forward.Before(axis) - wanted[axis]));
  }
  return Compute(node, {.data = 2, .bias = 3, .activation = activation}, [&](const Tensor& x, const Tensor& weights) {
    return x.Apply(ConvTranspose{window}, {weights.Transposed({3, 0, 1, 2})});
  });
}

Outputs ConvertFullyConnected(const Operation& node) {
  enum Option : uint8_t { kActivation, kWeightsFormat, kKeepsAxes };
  KILN_RETURN_IF_ERROR(node.RequireRank(1, 2));
  KILN_ASSIGN_OR_RETURN(const Activation activation, ActivationIn(node, kActivation));
  if (node.Choice(kWeightsFormat) != 0) return Unsupported("shuffled weights are not supported");
  const Value& data = node.inputs()[0];
  const Expr& depth = node.inputs()[1].shape()[1];
  const Shape rows = node.options().Flag(kKeepsAxes) && data.rank() > 0
                         ? data.shape()
                         : Shape{node.Simplify(FloorDiv(data.type().size(), depth)), depth};
  // The codes are reshaped, and not their wider copy.
  Values inputs = node.inputs();
  const Tensor matrix = node.Input(0).Reshaped(rows);
  KILN_RETURN_IF_ERROR(matrix.status());
  inputs[0] = matrix.value();
  return Compute(
      node.With(inputs), {.activation = activation, .rounds_doubles = true},
      [](const Tensor& x, const Tensor& weights) { return x.Apply(Matmul(), {weights.Transposed({1, 0})}); });
}

Outputs ConvertBatchMatmul(const Operation& node) {
  enum Option : uint8_t { kTransposesFirst, kTransposesSecond };
  if (std::min(node.Input(0).rank(), node.Input(1).rank()) < 2) return Error("both inputs must have at least two axes");
  const auto turned = [&](const Tensor& x, int field) {
    if (!x.ok() || !node.options().Flag(field)) return x;
    std::vector<int> axes(x.rank());
    std::iota(axes.begin(), axes.end(), 0);
    std::swap(axes.end()[-1], axes.end()[-2]);
    return x.Transposed(axes);
  };
  return Compute(node, {.bias = node.input_count(), .channel_axis = -1}, [&](const Tensor& a, const Tensor& b) {
    return turned(a, kTransposesFirst).Apply(Matmul(), {turned(b, kTransposesSecond)});
  });
}

struct Pool {
  static absl::StatusOr<Pool> Of(const Operation& node) {
    enum Option : uint8_t { kWidth = 3, kHeight, kActivation };
    KILN_RETURN_IF_ERROR(node.RequireRank(0, 4));
    const std::vector<int64_t> kernel = {node.Int(kHeight), node.Int(kWidth)};
    KILN_ASSIGN_OR_RETURN(const Activation activation, ActivationIn(node, kActivation));
    KILN_ASSIGN_OR_RETURN(const Window window,
                          Padded(node, Strides(node), SpatialExtents(node.Input(0).shape()), ShapeOf(kernel)));
    return Pool{kernel, window, activation};
  }

  // Codes keep their scale.
  Tensor Finish(const Operation& node, const Tensor& pooled) const {
    if (!IsQuantized(node)) return Activate(pooled, activation);
    KILN_ASSIGN_OR_RETURN(const Scales scales, Scales::Of(node));
    return activation == Activation::kNone ? pooled.As(scales.out.dtype)
                                           : Clamped(node, pooled, scales.out, activation);
  }

  std::vector<int64_t> kernel;
  Window window;
  Activation activation;
};

Outputs ConvertMaxPool(const Operation& node) {
  KILN_ASSIGN_OR_RETURN(const Pool pool, Pool::Of(node));
  return pool.Finish(node, node.Input(0).Apply(MaxPool{pool.kernel, pool.window}));
}

Outputs ConvertAveragePool(const Operation& node) {
  KILN_ASSIGN_OR_RETURN(const Pool pool, Pool::Of(node));
  const Tensor x = node.Input(0);
  if (!IsQuantized(node)) return pool.Finish(node, x.Apply(AveragePool{pool.kernel, pool.window}));
  const SumPool sum = {pool.kernel, pool.window};
  const Tensor sums = x.As(kInt32).Apply(sum);
  const Tensor counts = node.Int32(1).Apply(BroadcastTo{{1, x.shape()[1], x.shape()[2], 1}}).Apply(sum);
  const Tensor half = counts.Map(Fn::kShiftRight, 1);
  return pool.Finish(node, Where(sums.Map(Fn::kLess, 0.0), sums - half, sums + half) / counts);
}

Outputs ConvertL2Pool(const Operation& node) {
  KILN_ASSIGN_OR_RETURN(const Pool pool, Pool::Of(node));
  return pool.Finish(node, (node.Input(0) * node.Input(0)).Apply(AveragePool{pool.kernel, pool.window}).Map(Fn::kSqrt));
}

constexpr Converter kConverters[] = {
    {"AVERAGE_POOL_2D", ConvertAveragePool, 1, 5},
    {"BATCH_MATMUL", ConvertBatchMatmul, 2, 101},
    {"CONV_2D", ConvertConv, 2, 1},
    {"CONV_3D", ConvertConv3d, 2, 106, Takes::kNothingElse},
    {"DEPTHWISE_CONV_2D", ConvertDepthwiseConv, 2, 2},
    {"FULLY_CONNECTED", ConvertFullyConnected, 2, 8},
    {"L2_POOL_2D", ConvertL2Pool, 1, 5, Takes::kNothingElse},
    {"MAX_POOL_2D", ConvertMaxPool, 1, 5},
    {"TRANSPOSE_CONV", ConvertTransposeConv, 3, 49},
};

}  // namespace

absl::Span<const Converter> LayerConverters() { return kConverters; }

}  // namespace kiln::relax::tflite
