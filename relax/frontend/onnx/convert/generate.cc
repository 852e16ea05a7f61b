#include "relax/op/generate.h"

#include <cmath>
#include <optional>

#include "ir/expr/build.h"
#include "relax/frontend/onnx/convert/converter.h"
#include "relax/frontend/onnx/model/unsupported.h"
#include "relax/ir/host_ops.h"

namespace kiln::relax::onnx {
namespace {

Outputs ConvertConstant(Operation& node) {
  for (const std::string_view name : {"value", "sparse_value"}) {
    if (const auto* array = node.Find<Array>(name)) return node.MakeConstant(*array);
  }
  if (const auto* value = node.Find<int64_t>("value_int")) return node.MakeSize(*value);
  if (const auto* values = node.Find<std::vector<int64_t>>("value_ints")) return node.MakeSizes(ShapeOf(*values));
  if (const auto* value = node.Find<float>("value_float")) {
    return node.MakeConstant(Array::Of<float>(kFloat32, {}, {*value}));
  }
  if (const auto* values = node.Find<std::vector<float>>("value_floats")) {
    return node.MakeConstant(Array::Of(kFloat32, {std::ssize(*values)}, *values));
  }
  return Unsupported("it has no value, or one of strings, which are not supported");
}

// An operand of Range as an integer that is known when compiling. A float must be a whole number or a converted size.
std::optional<Expr> KnownWhole(Operation& node, int index) {
  constexpr double kLargestWholeFloat = 0x1p24;
  Tensor operand = node.Input(index);
  const DType dtype = operand.dtype();
  if (dtype.is_float() && dtype.bits < 32) return std::nullopt;
  if (dtype.is_float() && node.IsKnown(operand)) {
    const double value = node.KnownFloats(index).value_or(std::vector{0.5}).front();
    const bool is_whole = value == std::trunc(value) && std::abs(value) <= kLargestWholeFloat;
    return is_whole ? std::optional(Expr(static_cast<int64_t>(value))) : std::nullopt;
  }
  const Builder& builder = node.emitter().builder();
  if (dtype.is_float() && builder.ProducerOp<AsType>(operand.value()) != nullptr) {
    operand = Tensor(node.emitter(), builder.Producer(operand.value())->inputs[0]);
  }
  if (!node.IsKnown(operand)) return std::nullopt;
  const absl::StatusOr<std::vector<Expr>> integers = node.IntegersOf(operand);
  if (!integers.ok()) return std::nullopt;
  const Expr& integer = integers->front();
  const int64_t literal = integer.AsInt().value_or(0);
  if (literal < -kLargestSize || literal > kLargestSize) return std::nullopt;
  const Expr is_exact = dtype != kFloat32 ? true : Max(integer, -integer) <= static_cast<int64_t>(kLargestWholeFloat);
  return node.Require(is_exact, "the size {} is too large for the float32 that holds it", {integer}).ok()
             ? std::optional(integer)
             : std::nullopt;
}

// The distance between the ends may not fit in a signed integer.
Tensor CountIntegers(const Tensor& start, const Tensor& limit, const Tensor& delta) {
  const Tensor descends = delta.Map(Fn::kLess, 0.0);
  const Tensor low = Where(descends, limit, start), high = Where(descends, start, limit);
  const Tensor count = ((high - low + -1).As(kUInt64) / delta.Map(Fn::kAbs).As(kUInt64) + 1).As(kIndex);
  return Where(low.Map(Fn::kLess, high), count, start.Scalar(0));
}

Outputs ConvertRange(Operation& node) {
  for (int index = 0; index < 3; ++index) KILN_RETURN_IF_ERROR(node.FixLength(index, 1));
  node.Ignore("stash_type");  // It asks for no more precision than float64 has.
  const DType dtype = node.Input(0).dtype();
  if (const std::optional<Expr> step = KnownWhole(node, 2); step && step->AsInt().value_or(0) != 0) {
    const std::optional<Expr> first = KnownWhole(node, 0), end = KnownWhole(node, 1);
    if (first && end) {
      const Expr count = node.Simplify(Max(-FloorDiv(*first - *end, *step), 0));
      return node.Generate(Arange{kIndex, count, *first, *step}).As(dtype);
    }
  }
  const DType wide = dtype.is_float() ? kFloat64 : kIndex;
  const Tensor start = node.ScalarInput(0).As(wide), limit = node.ScalarInput(1).As(wide);
  const Tensor delta = node.ScalarInput(2).As(wide);
  KILN_RETURN_IF_ERROR(node.RequireTrue(delta.Map(Fn::kNotEqual, 0.0), "delta is 0"));
  const Tensor steps = dtype.is_float() ? ((limit - start) / delta).Map(Fn::kCeil).Map(Fn::kMax, 0.0)
                                        : CountIntegers(start, limit, delta);
  if (dtype.is_float()) KILN_RETURN_IF_ERROR(node.RequireTrue(steps.Map(Fn::kLess, 0x1p56), "the range has no end"));
  KILN_ASSIGN_OR_RETURN(const Shape count, node.SizesOf(steps.As(kIndex)));
  return (node.Generate(Arange{kIndex, count[0]}).As(wide) * delta + start).As(dtype);
}

// Where the centres of `extent` pixels lie between -1 and 1.
Tensor PixelCentres(Operation& node, const Expr& extent, bool align_corners, DType dtype) {
  const Tensor position = node.Generate(Arange{kIndex, extent}).As(dtype);
  const Tensor doubled = align_corners ? position * 2 : position * 2 + 1;
  return doubled / node.MakeSize(align_corners ? Max(extent - 1, 1) : extent).As(dtype) + -1;
}

// Each coordinate of the grid is an affine function of those of the pixel, which come in the order x, y, z.
Outputs ConvertAffineGrid(Operation& node) {
  const Tensor theta = node.Input(0).Widened();
  KILN_RETURN_IF_ERROR(theta.status());
  if (theta.rank() != 3) return Error("theta must have 3 axes, but is ", node.Input(0).value().type());
  std::optional<int64_t> length = node.Input(1).value().type().StaticSize();
  if (!length && theta.shape()[1].AsInt()) length = *theta.shape()[1].AsInt() + 2;
  if (!length) {
    KILN_ASSIGN_OR_RETURN(length, node.DeclaredRank());
  }
  if (length != 4 && length != 5) return Error("the size must have 4 or 5 entries, but has ", *length);
  KILN_RETURN_IF_ERROR(node.FixLength(1, *length));
  KILN_ASSIGN_OR_RETURN(const Shape size, node.Sizes(1));
  const int rank = static_cast<int>(*length), spatial = rank - 2;
  KILN_RETURN_IF_ERROR(node.RequireShape(0, {size[0], spatial, spatial + 1}));
  const bool align_corners = node.Flag("align_corners");
  Shape per_image(rank, 1);
  per_image.front() = theta.shape()[0];
  per_image.back() = spatial;
  const auto column = [&](int index) { return theta.Sliced(2, index, 1).Reshaped(per_image); };
  const auto term = [&](int coordinate) {
    const int axis = spatial - coordinate;
    return column(coordinate) * PixelCentres(node, size[axis + 1], align_corners, theta.dtype()).AlongAxis(axis, rank);
  };
  Tensor grid = term(0);
  for (int coordinate = 1; coordinate < spatial; ++coordinate) grid = grid + term(coordinate);
  return (grid + column(spatial)).As(node.Input(0).dtype());
}

Outputs ConvertEyeLike(Operation& node) {
  const Tensor like = node.Input(0);
  if (like.rank() != 2) return Error("the input must be a matrix, but is ", like.value().type());
  KILN_ASSIGN_OR_RETURN(const DType dtype, node.ElementType("dtype", like.dtype()));
  const Tensor row = node.Generate(Arange{kIndex, like.shape()[0]}).AlongAxis(0, 2);
  const Tensor column = node.Generate(Arange{kIndex, like.shape()[1]});
  return (column - row).Map(Fn::kEqual, node.MakeSize(node.Int("k", 0))).As(dtype);
}

Outputs ConvertOneHot(Operation& node) {
  const Tensor indices = node.Input(0).As(kIndex), values = node.Input(2);
  KILN_RETURN_IF_ERROR(node.RequireShape(2, {2}));
  KILN_RETURN_IF_ERROR(node.ReplaceInput(1, node.ScalarInput(1).As(kIndex)));
  KILN_ASSIGN_OR_RETURN(const Expr depth, node.Size(1));
  Shape shape = node.Input(0).shape();
  const int rank = node.Input(0).rank() + 1;
  KILN_ASSIGN_OR_RETURN(const int axis, ResolveAxis(node.Int("axis", -1), rank));
  shape.insert(shape.begin() + axis, 1);
  const Tensor hot =
      node.opset() < 11 ? indices : Where(indices.Map(Fn::kLess, 0.0), indices + node.MakeSize(depth), indices);
  const Tensor position = node.Generate(Arange{kIndex, depth}).AlongAxis(axis, rank);
  return Where(hot.Reshaped(shape).Map(Fn::kEqual, position), values.Sliced(0, 1, 1), values.Sliced(0, 0, 1));
}

Outputs ConvertTrilu(Operation& node) {
  const Trilu trilu{.upper = node.Flag("upper", true)};
  return node.HasInput(1) ? node.Input(0).Apply(trilu, {node.ScalarInput(1)}) : node.Input(0).Apply(trilu);
}

constexpr Converter kConverters[] = {
    {"AffineGrid", 20, ConvertAffineGrid}, {"BlackmanWindow", 17, kByDefinition}, {"Constant", 1, ConvertConstant},
    {"EyeLike", 9, ConvertEyeLike},        {"HammingWindow", 17, kByDefinition},  {"HannWindow", 17, kByDefinition},
    {"OneHot", 9, ConvertOneHot},          {"Range", 11, ConvertRange},           {"Trilu", 14, ConvertTrilu},
};

}  // namespace

absl::Span<const Converter> GenerateConverters() { return kConverters; }

}  // namespace kiln::relax::onnx
