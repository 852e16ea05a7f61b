#include "relax/op/normalize.h"

#include <limits>

#include "ir/expr/build.h"
#include "relax/frontend/onnx/convert/converter.h"
#include "relax/frontend/onnx/convert/microsoft/operands.h"
#include "relax/op/broadcast.h"
#include "relax/op/generate.h"

namespace kiln::relax::onnx {
namespace {

// 1 / sqrt(mean(x * x) + epsilon), over `axis` and all that follow it.
Tensor InverseRootMeanSquare(const Tensor& x, int axis, double epsilon) {
  KILN_RETURN_IF_ERROR(x.status());
  const Tensor mean = (x * x).Reduced(Reduction::kMean, AxisRange(axis, x.rank()), true);
  return (mean + epsilon).Map(Fn::kSqrt).Map(Fn::kReciprocal);
}

Outputs ConvertSimplifiedLayerNormalization(Operation& node) {
  const Tensor x = node.Input(0), scale = node.Input(1);
  KILN_ASSIGN_OR_RETURN(const int axis, ResolveAxis(node.Int("axis", -1), x.rank()));
  KILN_ASSIGN_OR_RETURN(const DType stash, DecodeElementType(node.Int("stash_type", 1)));
  if (stash != kFloat32 && stash != kFloat64) return Unsupported("stash_type = ", stash, " is not supported");
  KILN_RETURN_IF_ERROR(node.RequireBroadcastsTo(1, x.shape()));
  const DType working = x.dtype() == kFloat64 ? kFloat64 : stash;
  const Tensor inverse = InverseRootMeanSquare(x.As(working), axis, node.Float("epsilon", 1e-5F));
  return std::vector{(x.As(working) * inverse * scale.As(working)).Reshaped(x.shape()).As(scale.dtype()),
                     inverse.As(stash)};
}

// Along the last axis, with the scale at input `gamma` and the offset after it.
Tensor NormalizeRows(Operation& node, const Tensor& x, int gamma, double epsilon) {
  KILN_RETURN_IF_ERROR(x.status());
  std::vector parameters = {ShapedInput(node, gamma, {x.shape().back()}).Widened()};
  if (node.HasInput(gamma + 1)) parameters.push_back(ShapedInput(node, gamma + 1, {x.shape().back()}).Widened());
  return x.Apply(LayerNorm{x.rank() - 1, epsilon}, parameters);
}

Tensor AddSkipAndBias(Operation& node, int bias) {
  const Tensor x = node.Input(0);
  KILN_RETURN_IF_ERROR(node.RequireBroadcastsTo(1, x.shape()));
  return (WithBias(node, x.Widened(), bias) + node.Input(1).Widened()).Reshaped(x.shape());
}

Outputs ConvertSkipLayerNormalization(Operation& node) {
  const Tensor sum = AddSkipAndBias(node, 4);
  KILN_RETURN_IF_ERROR(sum.status());
  const DType dtype = node.Input(0).dtype();
  const double epsilon = node.Float("epsilon", 1e-12F);
  const Tensor mean = sum.Reduced(Reduction::kMean, {sum.rank() - 1}, true);
  return std::vector{NormalizeRows(node, sum, 2, epsilon).As(dtype), mean.As(kFloat32),
                     InverseRootMeanSquare(sum - mean, sum.rank() - 1, epsilon).As(kFloat32), sum.As(dtype)};
}

// The mean that it subtracts is 0.
Outputs ConvertSkipSimplifiedLayerNormalization(Operation& node) {
  const Tensor sum = AddSkipAndBias(node, 3);
  KILN_RETURN_IF_ERROR(sum.status());
  const DType dtype = node.Input(0).dtype();
  const Tensor inverse = InverseRootMeanSquare(sum, sum.rank() - 1, node.Float("epsilon", 1e-12F));
  KILN_RETURN_IF_ERROR(inverse.status());
  const Tensor y = sum * inverse * ShapedInput(node, 2, {sum.shape().back()}).Widened();
  const Tensor mean = sum.Scalar(0).As(kFloat32).Apply(BroadcastTo{inverse.shape()});
  return std::vector{y.As(dtype), mean, inverse.As(kFloat32), sum.As(dtype)};
}

Outputs ConvertEmbedLayerNormalization(Operation& node) {
  enum Input : uint8_t { kIds, kSegments, kWordTable, kPositionTable, kSegmentTable, kGamma, kMask = 7, kPositions };
  if (node.HasInput(kSegments) != node.HasInput(kSegmentTable)) {
    return Error("it has only one of `segment_ids` and `segment_embedding`");
  }
  node.Ignore("mask_index_type");  // It only says whether the node has that output.
  const Tensor ids = node.Input(kIds);
  const Shape& tokens = ids.shape();
  const Expr features = node.Input(kWordTable).shape()[1];
  const auto embed = [&](int table, const Tensor& rows, const char* what) {
    return LookUp(ShapedInput(node, table, {node.Input(table).shape()[0], features}), rows, what).Widened();
  };
  Tensor positions = node.Generate(Arange{kIndex, tokens[1]});
  if (node.HasInput(kPositions)) {
    KILN_RETURN_IF_ERROR(node.RequireBroadcastsTo(kPositions, tokens));
    positions = ShapedInput(node, kPositions, {node.Input(kPositions).shape()[0], tokens[1]});
  }
  Tensor sum = embed(kWordTable, ids, "a token") + embed(kPositionTable, positions, "a position");
  sum = sum.Reshaped({tokens[0], tokens[1], features});
  if (node.HasInput(kSegments)) sum = sum + embed(kSegmentTable, ShapedInput(node, kSegments, tokens), "a segment");

  const Tensor lengths =
      node.HasInput(kMask)
          ? ShapedInput(node, kMask, tokens).Map(Fn::kEqual, 1).As(kInt32).Reduced(Reduction::kSum, {1}, false)
          : ids.Scalar(0).Apply(BroadcastTo{{tokens[0]}});
  const DType dtype = node.Input(kWordTable).dtype();
  return std::vector{NormalizeRows(node, sum, kGamma, node.Float("epsilon", 1e-12F)).As(dtype), lengths, sum.As(dtype)};
}

// Of images whose channels come first or last. The scale and the offset are the second and third inputs.
Tensor NormalizeGroups(Operation& node, const Tensor& images) {
  const bool channels_last = node.Flag("channels_last", true);
  const Tensor x = channels_last ? images.Transposed({0, 3, 1, 2}) : images;
  KILN_RETURN_IF_ERROR(x.status());
  const Shape& shape = x.shape();
  const int64_t groups = node.Int("groups", 0);
  if (groups < 1 || groups > std::numeric_limits<int32_t>::max()) return Error("groups = ", groups, " is out of range");
  KILN_RETURN_IF_ERROR(
      node.Require(Eq(FloorMod(shape[1], groups), 0), "cannot split {} channels into {} groups", {shape[1], groups}));
  const Expr members = node.Simplify(FloorDiv(shape[1], groups));
  const auto parameter = [&](int index) {
    return ShapedInput(node, index, {shape[1]}).As(x.dtype()).Reshaped({groups, members, 1, 1});
  };
  Tensor y = x.Reshaped({shape[0], groups, members, shape[2], shape[3]})
                 .Apply(LayerNorm{2, node.Float("epsilon", 1e-5F)}, {parameter(1), parameter(2)})
                 .Reshaped(shape);
  if (node.Flag("activation")) y = y.Map(Fn::kSilu);
  return (channels_last ? y.Transposed({0, 2, 3, 1}) : y).As(node.Input(0).dtype());
}

Outputs ConvertGroupNorm(Operation& node) { return NormalizeGroups(node, node.Input(0).Widened()); }

// A skip of rank 2 is (batch, channel).
Outputs ConvertSkipGroupNorm(Operation& node) {
  if (!node.Flag("channels_last", true)) return Unsupported("channels_last = 0 is not supported");
  const Tensor x = node.Input(0);
  const Shape& shape = x.shape();
  Tensor skip = node.Input(3);
  if (skip.rank() == 2) {
    skip = ShapedInput(node, 3, {shape[0], shape[3]}).Reshaped({shape[0], 1, 1, shape[3]});
  } else {
    KILN_RETURN_IF_ERROR(node.RequireBroadcastsTo(3, shape));
  }
  const Tensor sum = WithBias(node, (x.Widened() + skip.Widened()).Reshaped(shape), 4);
  return std::vector{NormalizeGroups(node, sum), sum.As(x.dtype())};
}

constexpr Converter kConverters[] = {
    Microsoft("EmbedLayerNormalization", ConvertEmbedLayerNormalization,
              "input_ids: int32[2], segment_ids?: int32[2], word_embedding: T[2], position_embedding: T[2], "
              "segment_embedding?: T[2], gamma: T[1], beta: T[1], mask?: int32[2], position_ids?: int32[2] "
              "-> output, mask_index?, embedding_sum?; epsilon?: float"),
    Microsoft(
        "GroupNorm", ConvertGroupNorm,
        "X: T[4], gamma: M[1], beta: M[1] -> Y; groups: int, activation: int, channels_last?: int, epsilon?: float"),
    Microsoft("SkipGroupNorm", ConvertSkipGroupNorm,
              "X: T[4], gamma: M[1], beta: M[1], skip: T[2|4], bias?: T[1] -> Y, S?; "
              "groups: int, activation: int, channels_last?: int, epsilon?: float"),
    Microsoft("SkipLayerNormalization", ConvertSkipLayerNormalization,
              "input: T[2|3], skip: T[2|3], gamma: T[1], beta?: T[1], bias?: T[1] "
              "-> output, mean?, inv_std_var?, input_skip_bias_sum?; epsilon?: float"),
    Microsoft("SkipSimplifiedLayerNormalization", ConvertSkipSimplifiedLayerNormalization,
              "input: T[2|3], skip: T[2|3], gamma: T[1], bias?: T[1] "
              "-> output, mean?, inv_std_var?, input_skip_bias_sum?; epsilon?: float"),

    // ONNX Runtime puts this one in the standard domain.
    {.op_type = "SimplifiedLayerNormalization",
     .first_opset = 1,
     .convert = ConvertSimplifiedLayerNormalization,
     .signature = "X: T, scale: V -> Y, inv_std_var?; axis?: int, epsilon?: float, stash_type?: int"},
};

}  // namespace

absl::Span<const Converter> MicrosoftNormalizeConverters() { return kConverters; }

}  // namespace kiln::relax::onnx
