// Operators that make, join and rearrange whole tensors.

#include <algorithm>

#include "relax/frontend/tflite/convert/converter.h"
#include "relax/frontend/tflite/convert/quantized.h"
#include "relax/op/broadcast.h"
#include "relax/op/generate.h"
#include "relax/op/movement.h"

namespace kiln::relax::tflite {
namespace {

// Without the axis of a complex number's parts.
Shape OwnShape(const Operation& node) {
  const Tensor x = node.Input(0);
  return Part(x.shape(), 0, x.rank() - (node.InputInfo(0).is_complex ? 1 : 0));
}

Tensor Reshaped(const Operation& node, const Shape& shape) {
  return node.Input(0).Reshaped(node.InputInfo(0).is_complex ? Join(shape, {2}) : shape);
}

// Equal factors cancel, which a division of products would hide.
Expr Quotient(Shape dividend, const Shape& divisor) {
  Shape rest;
  for (const Expr& factor : divisor) {
    const auto equal = std::ranges::find(dividend, factor);
    equal != dividend.end() ? static_cast<void>(dividend.erase(equal)) : rest.push_back(factor);
  }
  return FloorDiv(Product(dividend), Product(rest));
}

// Old files have the shape as an option, where [0] stands for a scalar's.
Outputs ConvertReshape(const Operation& node) {
  enum Option : uint8_t { kNewShape };
  Shape shape;
  if (node.HasInput(1) && node.Input(1).rank() == 1) {
    KILN_ASSIGN_OR_RETURN(shape, node.Sizes(1));
  } else {
    for (const int32_t extent : node.options().List<int32_t>(kNewShape)) shape.emplace_back(extent);
    if (shape == Shape{0}) shape.clear();
  }
  if (shape.size() > kMostAxes) return Error("the new shape has ", shape.size(), " axes");
  if (const auto rest = std::ranges::find(shape, Expr(-1)); rest != shape.end())
    *rest = node.Simplify(Quotient(OwnShape(node), Removed(shape, static_cast<int>(rest - shape.begin()))));
  return Reshaped(node, shape);
}

Outputs ConvertSqueeze(const Operation& node) {
  enum Option : uint8_t { kAxes };
  const Shape shape = OwnShape(node);
  const std::vector<int32_t> named = node.options().List<int32_t>(kAxes);
  std::vector<bool> goes(shape.size());
  for (const int32_t given : named) {
    KILN_ASSIGN_OR_RETURN(const int axis, ResolveAxis(given, static_cast<int>(shape.size())));
    goes[axis] = true;
  }
  Shape kept;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (named.empty() && !shape[axis].AsInt()) return Unsupported("the rank would depend on a symbolic size");
    if (named.empty() ? shape[axis].AsInt() != 1 : !goes[axis]) kept.push_back(shape[axis]);
  }
  return Reshaped(node, kept);
}

Outputs ConvertExpandDims(const Operation& node) {
  KILN_ASSIGN_OR_RETURN(const int axis, node.Axis(1, node.Input(0).rank() + 1));
  return node.Input(0).WithAxis(axis);
}

Outputs ConvertTranspose(const Operation& node) {
  KILN_ASSIGN_OR_RETURN(const std::vector<int> axes, node.Axes(1, node.Input(0).rank()));
  return node.Input(0).Apply(Transpose{axes});
}

// Only TFLite's kernel for uint8 takes parts of other scales, and it converts them in floats.
Tensor InScaleOfOutput(const Operation& node, int index) {
  if (!IsQuantized(node, index)) return node.Input(index);
  KILN_ASSIGN_OR_RETURN(const Scales scales, Scales::Of(node, index));
  const auto& [in, out] = scales;
  if (in.step == out.step && in.zero == out.zero) return node.Input(index);
  const float ratio = in.step * (1 / out.step), offset = static_cast<float>(-in.zero) * ratio;
  return LookUp(node, index, scales, [&](int32_t steps) {
    const float product = static_cast<float>(steps + in.zero) * ratio;
    return out.CodeOf(product + offset) - out.zero;
  });
}

Outputs Concatenated(const Operation& node, int given_axis, bool adds_axis) {
  KILN_ASSIGN_OR_RETURN(const int axis, ResolveAxis(given_axis, node.Input(0).rank() + (adds_axis ? 1 : 0)));
  std::vector<Tensor> parts;
  for (int index = 0; index < node.input_count(); ++index) {
    KILN_RETURN_IF_ERROR(node.RequireRank(index, node.Input(0).rank()));
    const bool rescales = !adds_axis && node.OutputType() == kUInt8;
    if (!rescales) KILN_RETURN_IF_ERROR(RequireScaleOfOutput(node, index));
    const Tensor part = rescales ? InScaleOfOutput(node, index) : node.Input(index);
    parts.push_back(adds_axis ? part.WithAxis(axis) : part);
  }
  return parts[0].Apply(Concat{axis}, {parts.begin() + 1, parts.end()});
}

Outputs ConvertConcatenation(const Operation& node) {
  enum Option : uint8_t { kAxis, kActivation };
  if (node.Choice(kActivation) != 0) return Unsupported("a fused activation is not supported");
  return Concatenated(node, node.Int(kAxis), false);
}

Outputs ConvertPack(const Operation& node) {
  enum Option : uint8_t { kCount, kAxis };
  return Concatenated(node, node.Int(kAxis), true);
}

Outputs ConvertTile(const Operation& node) {
  KILN_ASSIGN_OR_RETURN(const Shape repeats, node.Sizes(1));
  return node.Input(0).Apply(Tile{repeats});
}

Outputs ConvertBroadcastTo(const Operation& node) {
  KILN_ASSIGN_OR_RETURN(const Shape shape, node.Sizes(1));
  return node.Input(0).Apply(BroadcastTo{shape});
}

Outputs ConvertFill(const Operation& node) {
  KILN_ASSIGN_OR_RETURN(const Shape shape, node.Sizes(0));
  return node.Input(1).Reshaped({}).Apply(BroadcastTo{shape});
}

Outputs ConvertZerosLike(const Operation& node) {
  return node.Input(0).Scalar(0).Apply(BroadcastTo{node.Input(0).shape()});
}

Tensor ListOf(const Operation& node, const Shape& sizes) {
  return node.Wrap(node.emitter().EmitElements(kIndex, {std::ssize(sizes)}, sizes)).As(node.OutputType());
}

Outputs ConvertShape(const Operation& node) { return ListOf(node, OwnShape(node)); }
Outputs ConvertRank(const Operation& node) { return node.Int32(node.Input(0).rank()); }

Outputs ConvertBroadcastArgs(const Operation& node) {
  KILN_ASSIGN_OR_RETURN(Shape longer, node.Sizes(0));
  KILN_ASSIGN_OR_RETURN(Shape shorter, node.Sizes(1));
  if (longer.size() < shorter.size()) std::swap(longer, shorter);
  for (ptrdiff_t back = -1; back >= -std::ssize(shorter); --back) {
    const Expr a = longer.end()[back], b = shorter.end()[back];
    KILN_RETURN_IF_ERROR(node.Require(Or(Eq(a, b), Or(Eq(a, 1), Eq(b, 1))), "{} and {} do not broadcast", {a, b}));
    longer.end()[back] = b.AsInt() == 1 || a == b ? a : node.Simplify(MakeSelect(Eq(a, 1), b, a));
  }
  return ListOf(node, longer);
}

Outputs ConvertRange(const Operation& node) {
  constexpr int64_t kFarthest = int64_t{1} << 61;  // So that no difference overflows.
  if (node.Input(0).dtype().is_float()) return Unsupported("a range of floats is not supported");
  Shape bounds;
  for (int index = 0; index < 3; ++index) {
    KILN_ASSIGN_OR_RETURN(const Shape given, node.Numbers(index));
    if (given.size() != 1) return Error("input ", index, " must be one number");
    KILN_RETURN_IF_ERROR(node.Require(And(given[0] > -kFarthest, given[0] < kFarthest), "{} is too large", given));
    bounds.push_back(given[0]);
  }
  KILN_RETURN_IF_ERROR(node.Require(Ne(bounds[2], 0), "the step is 0"));
  const Expr count = node.Simplify(Max(-FloorDiv(bounds[0] - bounds[1], bounds[2]), 0));
  return node.Generate(Arange{kIndex, count, bounds[0], bounds[2]}).As(node.OutputType());
}

Outputs ConvertOneHot(const Operation& node) {
  enum Option : uint8_t { kAxis };
  const Tensor indices = node.Input(0).As(kIndex);
  KILN_ASSIGN_OR_RETURN(const int axis, ResolveAxis(node.Int(kAxis), indices.rank() + 1));
  KILN_ASSIGN_OR_RETURN(const Shape depth, node.Sizes(1));
  if (depth.size() != 1) return Error("the depth must be one number");
  const Tensor positions = node.Generate(Arange{kIndex, depth[0]}).AlongAxis(axis, indices.rank() + 1);
  return Where(indices.WithAxis(axis).Map(Fn::kEqual, positions), node.Input(2).Reshaped({}),
               node.Input(3).Reshaped({}));
}

template <bool kToDepth>
Outputs ConvertBlocks(const Operation& node) {
  enum Option : uint8_t { kBlockSize };
  KILN_RETURN_IF_ERROR(node.RequireRank(0, 4));
  const int64_t side = node.Int(kBlockSize);
  if (side < 1) return Error("the block size is ", side);
  const Shape& x = node.inputs()[0].shape();
  const auto cut = [&](const Expr& extent, int64_t parts) { return node.Simplify(FloorDiv(extent, parts)); };
  const Shape fine = kToDepth ? Shape{x[0], cut(x[1], side), side, cut(x[2], side), side, x[3]}
                              : Shape{x[0], x[1], x[2], side, side, cut(x[3], side * side)};
  const Shape result =
      kToDepth ? Shape{x[0], fine[1], fine[3], x[3] * side * side} : Shape{x[0], x[1] * side, x[2] * side, fine[5]};
  return node.Input(0).Reshaped(fine).Transposed({0, 1, 3, 2, 4, 5}).Reshaped(result);
}

using enum Takes;

constexpr Converter kConverters[] = {
    {"BROADCAST_ARGS", ConvertBroadcastArgs, 2, 0, kNothingElse},
    {"BROADCAST_TO", ConvertBroadcastTo, 2, 0},
    {"CONCATENATION", ConvertConcatenation, 1, 10},
    {"DEPTH_TO_SPACE", ConvertBlocks<false>, 1, 94},
    {"EXPAND_DIMS", ConvertExpandDims, 2, 0},
    {"FILL", ConvertFill, 2, 0},
    {"ONE_HOT", ConvertOneHot, 4, 61},
    {"PACK", ConvertPack, 1, 59},
    {"RANGE", ConvertRange, 3, 0, kNothingElse},
    {"RANK", ConvertRank, 1, 0},
    {"RESHAPE", ConvertReshape, 1, 17, kComplex},
    {"SHAPE", ConvertShape, 1, 0, kComplex},
    {"SPACE_TO_DEPTH", ConvertBlocks<true>, 1, 19},
    {"SQUEEZE", ConvertSqueeze, 1, 30, kComplex},
    {"TILE", ConvertTile, 2, 0},
    {"TRANSPOSE", ConvertTranspose, 2, 0},
    {"ZEROS_LIKE", ConvertZerosLike, 1, 0, kNothingElse},
};

}  // namespace

absl::Span<const Converter> ShapeConverters() { return kConverters; }

}  // namespace kiln::relax::tflite
