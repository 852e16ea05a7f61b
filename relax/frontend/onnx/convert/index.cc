#include <algorithm>
#include <optional>
#include <utility>

#include "ir/expr/build.h"
#include "relax/frontend/onnx/convert/axis_list.h"
#include "relax/frontend/onnx/convert/converter.h"
#include "relax/op/gather.h"
#include "relax/op/movement.h"

namespace kiln::relax::onnx {
namespace {

// More than any extent. Exporters write the limits of int64 for "to the end", and arithmetic on those would overflow.
constexpr int64_t kBeyondAnyExtent = int64_t{1} << 48;

// A start or an end that may count from the back, as a position within [low, high].
Expr ClampPosition(const Expr& position, const Expr& extent, const Expr& low, const Expr& high) {
  if (const std::optional<int64_t> literal = position.AsInt()) {
    if (*literal >= kBeyondAnyExtent) return high;
    if (*literal <= -kBeyondAnyExtent) return Min(low, high);
  }
  return Min(Max(MakeSelect(position < 0, position + extent, position), low), high);
}

// A step beyond the extent takes one element however large it is, but its products with strides could overflow.
Expr ClampStep(const Expr& step, const Expr& extent) {
  const Expr most = step.AsInt() ? Expr(kBeyondAnyExtent) : extent + 1;
  return Max(Min(step, most), -most);
}

void NarrowAxis(Slice& slice, int axis, const Expr& start, const Expr& end, const Expr& step, const Operation& node) {
  const Expr extent = slice.extent[axis];
  const Expr ascends = step > 0;
  const Expr last = MakeSelect(ascends, extent, extent - 1);
  const Expr first = node.Simplify(ClampPosition(start, extent, 0, last));
  const Expr stop = node.Simplify(ClampPosition(end, extent, MakeSelect(ascends, 0, -1), last));
  const Expr distance = MakeSelect(ascends, stop - first, first - stop);
  slice.begin[axis] = first;
  slice.extent[axis] = node.Simplify(Max(CeilDiv(distance, Max(Max(step, -step), 1)), 0));
  slice.step[axis] = slice.extent[axis].AsInt().value_or(2) > 1 ? step : 1;
}

// Keeps the formulas on data out of the kernel and out of later shapes.
void SettleAxes(Slice& slice, const std::vector<int>& axes, const Operation& node) {
  Shape sizes;
  for (const int axis : axes) sizes.insert(sizes.end(), {Max(slice.begin[axis], 0), slice.extent[axis]});
  sizes = node.Settle(std::move(sizes));
  for (size_t i = 0; i < axes.size(); ++i) {
    slice.begin[axes[i]] = sizes[2 * i];
    slice.extent[axes[i]] = sizes[(2 * i) + 1];
  }
}

Outputs ConvertSlice(Operation& node) {
  const Tensor x = node.Input(0), given_starts = node.List("starts", 1), given_axes = node.List("axes", 3);
  KILN_ASSIGN_OR_RETURN(const AxisList axes, given_axes.value().type().StaticSize() == 0
                                                 ? AxisList::Leading(node, given_starts.value().type().size(), x.rank())
                                                 : AxisList::Of(node, given_axes, x.rank()));
  KILN_ASSIGN_OR_RETURN(const std::vector<Expr> starts, axes.Spread(node, "starts", given_starts, 0));
  KILN_ASSIGN_OR_RETURN(const std::vector<Expr> ends,
                        axes.Spread(node, "ends", node.List("ends", 2), kBeyondAnyExtent));
  std::vector<Expr> steps(x.rank(), 1);
  if (node.HasElements(4)) {
    KILN_ASSIGN_OR_RETURN(steps, axes.Spread(node, "steps", node.Input(4), 1));
  }
  Slice slice{Shape(x.rank(), 0), x.shape(), std::vector<Expr>(x.rank(), 1)};
  const std::vector<int> narrowed = axes.known().value_or(AxisRange(0, x.rank()));
  for (const int axis : narrowed) {
    KILN_RETURN_IF_ERROR(node.Require(Ne(steps[axis], 0), "the step on axis {} is 0", {axis}));
    NarrowAxis(slice, axis, starts[axis], ends[axis], ClampStep(steps[axis], x.shape()[axis]), node);
  }
  const bool is_known = axes.known() && node.IsKnown(1) && node.IsKnown(2) && node.IsKnown(4);
  if (!is_known || std::ranges::any_of(slice.extent, IsLong)) SettleAxes(slice, narrowed, node);
  const bool keeps_all = slice.extent == x.shape() && std::ranges::count(slice.step, Expr(1)) == x.rank();
  return keeps_all ? x : x.Apply(slice);
}

// From opset 18, `num_outputs` lets the last part be smaller.
absl::StatusOr<Shape> EqualParts(Operation& node, const Expr& extent) {
  const int count = node.output_count();
  if (node.Int("num_outputs", count) != count) return Error("num_outputs differs from the number of outputs, ", count);
  if (node.opset() < 18) {
    KILN_RETURN_IF_ERROR(
        node.Require(Eq(FloorMod(extent, count), 0), "cannot split {} into {} equal parts", {extent, count}));
  }
  const Expr part = node.opset() < 18 ? FloorDiv(extent, count) : CeilDiv(extent, count);
  Shape parts(count, part);
  if (node.opset() >= 18) parts.back() = extent - part * (count - 1);
  return parts;
}

Outputs ConvertSplit(Operation& node) {
  const Tensor x = node.Input(0);
  KILN_ASSIGN_OR_RETURN(const int axis, ResolveAxis(node.Int("axis", 0), x.rank()));
  const Expr& extent = x.shape()[axis];
  if (node.HasElements(1)) KILN_RETURN_IF_ERROR(node.FixLength(1, node.output_count()));
  // In the first opset, the sizes have the type of the data.
  const bool is_list_of_sizes = node.opset() >= 2 && node.HasInput(1);
  KILN_ASSIGN_OR_RETURN(Shape sizes,
                        is_list_of_sizes ? node.Sizes(1) : node.IntegersOf(node.List("split", 1).As(kIndex)));
  if (sizes.empty()) {
    KILN_ASSIGN_OR_RETURN(sizes, EqualParts(node, extent));
  }
  if (std::ssize(sizes) != node.output_count()) {
    return Error("it has ", sizes.size(), " sizes for ", node.output_count(), " outputs");
  }
  std::vector<Expr> begins = {0};
  for (const Expr& size : sizes) {
    KILN_RETURN_IF_ERROR(node.RequireOfInput(1, sizes, size >= 0, "a part has the negative size {}", {size}));
    begins.push_back(node.Simplify(begins.back() + size));
  }
  KILN_RETURN_IF_ERROR(node.RequireOfInput(1, sizes, Eq(begins.back(), extent),
                                           "the parts add up to {}, but the axis has {}", {begins.back(), extent}));
  std::vector<Tensor> parts;
  for (size_t i = 0; i < sizes.size(); ++i) parts.push_back(x.Sliced(axis, begins[i], node.Simplify(sizes[i])));
  return parts;
}

// One known index selects a slice, which needs no check on each element and fuses better.
std::optional<Tensor> GatherAsSlice(Operation& node, int axis) {
  const Tensor x = node.Input(0), indices = node.Input(1);
  if (indices.value().type().StaticSize() != 1 || !node.IsKnown(1)) return std::nullopt;
  const absl::StatusOr<std::vector<Expr>> known = node.Integers(1);
  if (!known.ok()) return std::nullopt;
  const Expr &index = known->front(), &extent = x.shape()[axis];
  KILN_RETURN_IF_ERROR(node.Require(And(-extent <= index, index < extent), "index {} is out of range for an axis of {}",
                                    {index, extent}));
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + axis), indices.rank(), 1);
  return x.Sliced(axis, node.Simplify(MakeSelect(index < 0, index + extent, index)), 1).Reshaped(shape);
}

Outputs ConvertGather(Operation& node) {
  KILN_ASSIGN_OR_RETURN(const int axis, ResolveAxis(node.Int("axis", 0), node.Input(0).rank()));
  if (const std::optional<Tensor> slice = GatherAsSlice(node, axis)) return *slice;
  return node.Input(0).Apply(Gather{axis}, {node.Input(1)});
}

Outputs ConvertGatherElements(Operation& node) {
  KILN_ASSIGN_OR_RETURN(const int axis, ResolveAxis(node.Int("axis", 0), node.Input(0).rank()));
  return node.Input(0).Apply(GatherElements{axis}, {node.Input(1)});
}

Outputs ConvertGatherNd(Operation& node) {
  const int64_t batch_dims = node.Int("batch_dims", 0);
  if (batch_dims < 0 || batch_dims >= node.Input(0).rank())
    return Error("batch_dims = ", batch_dims, " is out of range");
  return node.Input(0).Apply(GatherNd{static_cast<int>(batch_dims)}, {node.Input(1)});
}

constexpr Converter kConverters[] = {
    {"Gather", 1, ConvertGather},      {"GatherElements", 11, ConvertGatherElements},
    {"GatherND", 11, ConvertGatherNd}, {"NegativeLogLikelihoodLoss", 12, kByDefinition},
    {"Slice", 1, ConvertSlice},        {"SoftmaxCrossEntropyLoss", 12, kByDefinition},
    {"Split", 1, ConvertSplit},
};

}  // namespace

absl::Span<const Converter> IndexConverters() { return kConverters; }

}  // namespace kiln::relax::onnx
