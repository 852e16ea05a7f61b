#include "relax/op/movement.h"

#include <algorithm>
#include <utility>

#include "ir/expr/build.h"
#include "relax/frontend/onnx/convert/axis_list.h"
#include "relax/frontend/onnx/convert/converter.h"
#include "relax/op/axes.h"

namespace kiln::relax::onnx {
namespace {

Outputs ConvertTranspose(Operation& node) {
  const Tensor x = node.Input(0);
  KILN_ASSIGN_OR_RETURN(std::vector<int> axes, ResolveAxes(node.Ints("perm"), x.rank()));
  if (axes.empty()) {
    axes = AxisRange(0, x.rank());
    std::ranges::reverse(axes);
  }
  if (std::ssize(axes) != x.rank()) return Error("perm has ", axes.size(), " axes, but the input has ", x.rank());
  return x.Transposed(axes);
}

Outputs ConvertConcat(Operation& node) {
  const Tensor first = node.Input(0);
  KILN_ASSIGN_OR_RETURN(const int axis, ResolveAxis(node.Int("axis", 1), first.rank()));
  return node.HasInput(1) ? first.Apply(Concat{axis}, node.InputsFrom(1)) : first;
}

Outputs ConvertTile(Operation& node) {
  KILN_RETURN_IF_ERROR(node.FixLength(1, node.Input(0).rank()));
  KILN_ASSIGN_OR_RETURN(const Shape repeats, node.Sizes(1));
  if (!node.IsKnown(1)) KILN_RETURN_IF_ERROR(node.RequireCountable(Join(node.Input(0).shape(), repeats)));
  return node.Input(0).Apply(Tile{repeats});
}

// The count and the axis have the type of the data.
Outputs ConvertTileOneAxis(Operation& node) {
  const Tensor x = node.Input(0);
  KILN_ASSIGN_OR_RETURN(const AxisList axis,
                        AxisList::Of(node, node.ScalarInput(2).As(kIndex).Reshaped({1}), x.rank()));
  KILN_ASSIGN_OR_RETURN(const Shape repeats,
                        axis.Spread(node, "tiles", node.ScalarInput(1).As(kIndex).Reshaped({1}), 1));
  return x.Apply(Tile{repeats});
}

// Amounts from data saturate at kLargestSize, where a large one and its opposite would no longer add up.
absl::Status RequireExactAmounts(Operation& node, const Pad& pad, bool are_from_data) {
  for (const Expr& amount : Join(pad.before, pad.after)) {
    if (!are_from_data && !amount.AsInt()) continue;
    KILN_RETURN_IF_ERROR(node.RequireOfInput(1, {}, And(amount > -kLargestSize, amount < kLargestSize),
                                             "a pad or a crop of 2^56 or more is too large"));
  }
  return absl::OkStatus();
}

// Spells the amounts after the axes so that each extent of the result is one symbol.
absl::Status SettleExtents(Operation& node, const Shape& shape, Pad& pad) {
  std::vector<int> padded;
  Shape extents;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (pad.before[axis].AsInt() && pad.after[axis].AsInt()) continue;
    padded.push_back(axis);
    const Expr& extent = extents.emplace_back(shape[axis] + pad.before[axis] + pad.after[axis]);
    KILN_RETURN_IF_ERROR(node.RequireOfInput(1, {}, extent >= 0,
                                             "{} before and {} after axis {} would leave a negative extent, {}",
                                             {pad.before[axis], pad.after[axis], axis, extent}));
  }
  extents = node.Settle(std::move(extents));
  for (size_t i = 0; i < padded.size(); ++i)
    pad.after[padded[i]] = extents[i] - shape[padded[i]] - pad.before[padded[i]];
  return absl::OkStatus();
}

Outputs ConvertPad(Operation& node) {
  const Tensor x = node.Input(0);
  KILN_ASSIGN_OR_RETURN(const PadMode mode, node.Choice<PadMode>("mode", {{"constant", PadMode::kConstant},
                                                                          {"reflect", PadMode::kReflect},
                                                                          {"edge", PadMode::kEdge},
                                                                          {"wrap", PadMode::kWrap}}));
  KILN_ASSIGN_OR_RETURN(const AxisList axes, node.HasInput(3) ? AxisList::Of(node, node.Input(3), x.rank())
                                                              : AxisList::Leading(node, x.rank(), x.rank()));
  const Expr& count = axes.length();
  Tensor pads = node.List(node.opset() < 2 ? "paddings" : "pads", 1);
  const Expr length = pads.value().type().size();
  KILN_RETURN_IF_ERROR(
      node.RequireOfInput(1, {}, Eq(length, count * 2), "it has {} pads for {} axes", {length, count}));
  pads = pads.Reshaped({count * 2});
  Pad pad{.mode = mode};
  KILN_ASSIGN_OR_RETURN(pad.before, axes.Spread(node, "pads", pads.Sliced(0, 0, count), 0));
  KILN_ASSIGN_OR_RETURN(pad.after, axes.Spread(node, "pads", pads.Sliced(0, count, count), 0));
  const bool is_from_data = !axes.known() || !node.IsKnown(1);
  KILN_RETURN_IF_ERROR(RequireExactAmounts(node, pad, is_from_data));
  if (is_from_data) KILN_RETURN_IF_ERROR(SettleExtents(node, x.shape(), pad));
  const Tensor fill = node.HasInput(2) ? node.ScalarInput(2) : x.Scalar(node.Float("value", 0));
  return mode == PadMode::kConstant ? x.Apply(pad, {fill}) : x.Apply(pad);
}

// An odd difference puts the extra element at the end, be it cropped or padded.
Outputs ConvertCenterCropPad(Operation& node) {
  const Tensor x = node.Input(0);
  const auto* given = node.Find<std::vector<int64_t>>("axes");
  KILN_ASSIGN_OR_RETURN(const std::vector<int> axes,
                        given != nullptr ? ResolveAxes(*given, x.rank()) : AxisRange(0, x.rank()));
  KILN_RETURN_IF_ERROR(node.FixLength(1, std::ssize(axes)));
  KILN_ASSIGN_OR_RETURN(const Shape extents, node.Sizes(1));
  Pad pad{Shape(x.rank(), 0), Shape(x.rank(), 0)};
  for (size_t i = 0; i < axes.size(); ++i) {
    const Expr growth = extents[i] - x.shape()[axes[i]];
    pad.before[axes[i]] = node.Simplify(FloorDiv(Max(growth, 0), 2) - FloorDiv(Max(-growth, 0), 2));
    pad.after[axes[i]] = node.Simplify(growth - pad.before[axes[i]]);
  }
  return x.Apply(pad);
}

// Both operators take (batch, channel, height, width).
absl::StatusOr<Expr> BlockSize(Operation& node) {
  if (node.Input(0).rank() != 4) return Error("the input needs 4 axes, but is ", node.Input(0).value().type());
  KILN_ASSIGN_OR_RETURN(const int64_t block, node.Count("blocksize"));
  return Expr(block);
}

Outputs ConvertDepthToSpace(Operation& node) {
  KILN_ASSIGN_OR_RETURN(const Expr block, BlockSize(node));
  KILN_ASSIGN_OR_RETURN(const bool depth_last, node.Choice<bool>("mode", {{"DCR", true}, {"CRD", false}}));
  const Tensor x = node.Input(0);
  const Expr &n = x.shape()[0], &h = x.shape()[2], &w = x.shape()[3];
  const Expr c = FloorDiv(x.shape()[1], block * block);
  const Tensor blocks = depth_last ? x.Reshaped({n, block, block, c, h, w}).Transposed({0, 3, 4, 1, 5, 2})
                                   : x.Reshaped({n, c, block, block, h, w}).Transposed({0, 1, 4, 2, 5, 3});
  return blocks.Reshaped({n, c, h * block, w * block});
}

Outputs ConvertSpaceToDepth(Operation& node) {
  KILN_ASSIGN_OR_RETURN(const Expr block, BlockSize(node));
  const Tensor x = node.Input(0);
  const Expr &n = x.shape()[0], &c = x.shape()[1];
  const Expr h = FloorDiv(x.shape()[2], block), w = FloorDiv(x.shape()[3], block);
  return x.Reshaped({n, c, h, block, w, block}).Transposed({0, 3, 5, 1, 2, 4}).Reshaped({n, c * block * block, h, w});
}

constexpr Converter kConverters[] = {
    {"CenterCropPad", 18, ConvertCenterCropPad},
    {"Concat", 1, ConvertConcat},
    {"DepthToSpace", 1, ConvertDepthToSpace},
    {"Pad", 1, ConvertPad},
    {"SpaceToDepth", 1, ConvertSpaceToDepth},
    {"Tile", 1, ConvertTileOneAxis, 5},
    {"Tile", 6, ConvertTile},
    {"Transpose", 1, ConvertTranspose},
};

}  // namespace

absl::Span<const Converter> MovementConverters() { return kConverters; }

}  // namespace kiln::relax::onnx
