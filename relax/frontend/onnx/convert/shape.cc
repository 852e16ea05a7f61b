#include <algorithm>

#include "ir/expr/build.h"
#include "ir/expr/visit.h"
#include "relax/frontend/onnx/convert/axis_list.h"
#include "relax/frontend/onnx/convert/converter.h"
#include "relax/op/broadcast.h"
#include "relax/op/movement.h"

namespace kiln::relax::onnx {
namespace {

Outputs ConvertShape(Operation& node) {
  const Shape shape = node.Input(0).shape();
  const int64_t rank = std::ssize(shape);
  const auto clamp = [&](int64_t axis) { return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank); };
  const int64_t start = clamp(node.Int("start", 0)), end = clamp(node.Int("end", rank));
  return node.MakeSizes({shape.begin() + start, shape.begin() + std::max(start, end)});
}

Outputs ConvertSize(Operation& node) {
  const Tensor x = node.Input(0);
  const bool is_stored = node.emitter().builder().Producer(x.value()) == nullptr;
  if (!is_stored) KILN_RETURN_IF_ERROR(node.RequireCountable(x.shape()));
  return node.MakeSize(Product(x.shape()));
}

// Cancels symbolic factors, which the analyzer may not do because they could be 0.
Expr DivideProducts(const Shape& dividend, const Shape& divisor) {
  std::vector<Expr> above = FactorsOf(dividend), remaining;
  for (const Expr& factor : FactorsOf(divisor)) {
    if (const auto same = std::ranges::find(above, factor); same != above.end()) {
      above.erase(same);
    } else {
      remaining.push_back(factor);
    }
  }
  return FloorDiv(Product(above), Product(remaining));
}

bool SharesSymbols(const Expr& size, const Shape& shape) {
  return std::ranges::any_of(FreeVars(size), [&](const Var& symbol) { return Uses(Product(shape), symbol); });
}

// Unless `allowzero` is set, a 0 stands for the input's extent on that axis, even if it was symbolic.
absl::StatusOr<Expr> ResolveZero(Operation& node, const Shape& wanted, int axis) {
  const Expr& size = wanted[axis];
  const Shape old = node.Input(0).shape();
  if (axis >= std::ssize(old)) {
    KILN_RETURN_IF_ERROR(node.RequireOfInput(
        1, wanted, Ne(size, 0), "the 0 at position {} of the shape has no extent of the input to copy", {axis}));
    return size;
  }
  if (size.AsInt()) return size.AsInt() == 0 ? old[axis] : size;
  const Expr means_itself = Or(Ne(size, 0), Eq(old[axis], 0));
  if (size == old[axis] || node.CanProve(means_itself)) return size;
  if (node.emitter().zero_rules() == ZeroRules::kRefuse && SharesSymbols(size, old)) {
    KILN_RETURN_IF_ERROR(
        node.Require(means_itself, "size {} of the new shape is 0, which ONNX reads as a copy of the old one", {axis}));
    return size;
  }
  return node.Simplify(MakeSelect(Eq(size, 0), old[axis], size));
}

// The rank of the result is the length of the list.
absl::Status FixLengthByRank(Operation& node, int index) {
  if (node.Input(index).value().type().StaticSize()) return absl::OkStatus();
  KILN_ASSIGN_OR_RETURN(const int rank, node.DeclaredRank());
  return node.FixLength(index, rank);
}

Outputs ConvertReshape(Operation& node) {
  const Tensor x = node.Input(0);
  if (node.HasInput(1)) KILN_RETURN_IF_ERROR(FixLengthByRank(node, 1));
  KILN_ASSIGN_OR_RETURN(Shape shape, node.HasInput(1) ? node.Integers(1) : ShapeOf(node.Ints("shape")));
  const bool allow_zero = node.Flag("allowzero"), is_known = node.IsKnown(1);
  const bool rest_is_known = is_known || std::ranges::count(shape, Expr(-1)) > 0;
  const Shape wanted = shape;
  std::vector<Expr> is_rest;
  Shape given;
  Expr rests = 0;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    Expr& size = shape[axis];
    is_rest.push_back(rest_is_known ? Expr(size.AsInt() == -1) : node.Simplify(Eq(size, -1)));
    KILN_RETURN_IF_ERROR(
        node.RequireOfInput(1, wanted, Or(is_rest[axis], size >= 0), "the new shape has the negative size {}", {size}));
    if (!allow_zero) {
      KILN_ASSIGN_OR_RETURN(size, ResolveZero(node, wanted, axis));
    }
    given.push_back(MakeSelect(is_rest[axis], 1, size));
    rests = rests + MakeSelect(is_rest[axis], 1, 0);
  }
  KILN_RETURN_IF_ERROR(node.RequireOfInput(1, wanted, rests <= 1, "the new shape has more than one -1"));
  if (!is_known) given = node.Settle(given);
  if (!is_known || Product(given).AsInt()) {
    KILN_RETURN_IF_ERROR(node.RequireOfInput(1, wanted, Or(Eq(rests, 0), Ne(Product(given), 0)),
                                             "the -1 in the new shape could stand for any size"));
  }
  const Expr rest = DivideProducts(x.shape(), given);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] =
        is_rest[axis].AsInt() == 0 ? given[axis] : node.Simplify(MakeSelect(is_rest[axis], rest, given[axis]));
  }
  if (is_known) return x.Reshaped(std::ranges::none_of(shape, IsLong) ? shape : node.Settle(shape));
  shape = node.Settle(shape);
  const Expr before = Product(x.shape()), after = Product(shape);
  KILN_RETURN_IF_ERROR(node.RequireOfInput(
      1, wanted, Eq(before, after), "the sizes of the input and the new shape differ: {} and {}", {before, after}));
  return x.Reshaped(shape);
}

Outputs ConvertFlatten(Operation& node) {
  const Tensor x = node.Input(0);
  const int64_t given = node.Int("axis", 1);
  KILN_ASSIGN_OR_RETURN(const int axis, given == x.rank() ? x.rank() : ResolveAxis(given, x.rank()));
  const absl::Span<const Expr> shape = x.shape();
  return x.Reshaped({Product(shape.first(axis)), Product(shape.subspan(axis))});
}

// Symbolic extents are taken not to be 1, unless the model declares a rank that says otherwise.
Tensor SqueezeAll(Operation& node) {
  const Tensor x = node.Input(0);
  Shape shape = x.shape();
  std::erase(shape, Expr(1));
  const int rank = node.DeclaredRank().value_or(x.rank());
  if (rank < std::ssize(shape) && !StaticShape(shape)) {
    std::vector<Expr> mask;
    for (const Expr& extent : shape) mask.push_back(MakeSelect(Eq(extent, 1), 1, 0));
    KILN_ASSIGN_OR_RETURN(shape, WithoutAxes(node, shape, mask, rank));
    return x.Reshaped(shape);
  }
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.shape()[axis].AsInt()) continue;
    KILN_RETURN_IF_ERROR(
        node.Require(Ne(x.shape()[axis], 1), "axis {} has extent 1, which would change the rank", {axis}));
  }
  return x.Reshaped(shape);
}

Outputs ConvertSqueeze(Operation& node) {
  const Tensor x = node.Input(0);
  KILN_ASSIGN_OR_RETURN(const AxisList axes, AxisList::Of(node, node.List("axes", 1), x.rank()));
  const std::optional<int64_t> count = axes.length().AsInt();
  if (count == 0) return SqueezeAll(node);
  std::vector<Expr> mask = axes.mask();
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Expr& extent = x.shape()[axis];
    KILN_RETURN_IF_ERROR(
        node.Require(Or(Eq(mask[axis], 0), Eq(extent, 1)), "cannot squeeze axis {} of extent {}", {axis, extent}));
    mask[axis] = MakeSelect(And(Eq(axes.length(), 0), Eq(extent, 1)), 1, mask[axis]);
    if (mask[axis].AsInt() == 0) shape.push_back(extent);
  }
  if (axes.known()) return x.Reshaped(shape);
  if (count > x.rank()) return Error("it has ", *count, " axes to squeeze, but the input has ", x.rank());
  KILN_ASSIGN_OR_RETURN(const int rank, count ? x.rank() - static_cast<int>(*count) : node.DeclaredRank());
  KILN_ASSIGN_OR_RETURN(shape, WithoutAxes(node, x.shape(), mask, rank));
  return x.Reshaped(shape);
}

Outputs ConvertUnsqueeze(Operation& node) {
  constexpr int64_t kMostNewAxes = 1024;
  const Tensor x = node.Input(0);
  if (node.HasInput(1) && !node.Input(1).value().type().StaticSize()) {
    KILN_ASSIGN_OR_RETURN(const int rank, node.DeclaredRank());
    KILN_RETURN_IF_ERROR(node.FixLength(1, rank - x.rank()));
  }
  const Tensor list = node.List("axes", 1);
  const int64_t count = list.value().type().StaticSize().value_or(0);
  if (count > kMostNewAxes) return Error("it has ", count, " axes, but may have at most ", kMostNewAxes);
  KILN_ASSIGN_OR_RETURN(const AxisList axes, AxisList::Of(node, list, x.rank() + static_cast<int>(count)));
  if (!axes.known()) return x.Reshaped(WithUnitAxes(node, x.shape(), axes.mask()));
  Shape shape = x.shape();
  for (int axis = 0; axis < std::ssize(axes.mask()); ++axis) {
    if (axes.mask()[axis].AsInt() == 1) shape.insert(shape.begin() + axis, 1);
  }
  return x.Reshaped(shape);
}

// A list of symbolic length gets leading ones up to the declared rank.
absl::StatusOr<Shape> TargetOfExpand(Operation& node) {
  const Expr length = node.Input(1).value().type().size();
  if (length.AsInt()) return node.Sizes(1);
  KILN_ASSIGN_OR_RETURN(const int rank, node.DeclaredRank());
  const Expr actual = Max(length, node.Input(0).rank());
  KILN_RETURN_IF_ERROR(
      node.Require(Eq(actual, rank), "the result has rank {}, but was compiled for rank {}", {actual, rank}));
  return node.SizesOf(node.Input(1).Reshaped({length}).Apply(Pad{{rank - length}, {0}}, {node.MakeSize(1)}));
}

Outputs ConvertExpand(Operation& node) {
  const Tensor x = node.Input(0);
  KILN_ASSIGN_OR_RETURN(const Shape shape, TargetOfExpand(node));
  const Tensor expanded = x.Apply(BroadcastTo{shape});
  KILN_RETURN_IF_ERROR(expanded.status());
  if (!node.IsKnown(1)) KILN_RETURN_IF_ERROR(node.RequireCountable(expanded.shape()));
  return expanded.shape() == x.shape() ? x : expanded;
}

Outputs ConvertConstantOfShape(Operation& node) {
  KILN_RETURN_IF_ERROR(FixLengthByRank(node, 0));
  KILN_ASSIGN_OR_RETURN(const Shape shape, node.Sizes(0));
  if (!node.IsKnown(0)) KILN_RETURN_IF_ERROR(node.RequireCountable(shape));
  const auto* value = node.Find<Array>("value");
  if (value != nullptr && value->size() != 1) return Error("`value` must have one element, but has ", value->size());
  return node.MakeConstant(value != nullptr ? value->Reshaped({}) : Array::Zeros(kFloat32, {}))
      .Apply(BroadcastTo{shape});
}

constexpr Converter kConverters[] = {
    {"ConstantOfShape", 9, ConvertConstantOfShape},
    {"Expand", 8, ConvertExpand},
    {"Flatten", 1, ConvertFlatten},
    {"Reshape", 1, ConvertReshape},
    {"Shape", 1, ConvertShape},
    {"Size", 1, ConvertSize},
    {"Squeeze", 1, ConvertSqueeze},
    {"Unsqueeze", 1, ConvertUnsqueeze},
};

}  // namespace

absl::Span<const Converter> ShapeConverters() { return kConverters; }

}  // namespace kiln::relax::onnx
