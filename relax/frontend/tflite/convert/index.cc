// Operators that take parts of a tensor, or pad it.

#include <algorithm>

#include "relax/frontend/tflite/convert/converter.h"
#include "relax/frontend/tflite/convert/quantized.h"
#include "relax/op/broadcast.h"
#include "relax/op/gather.h"
#include "relax/op/movement.h"

namespace kiln::relax::tflite {
namespace {

absl::StatusOr<Shape> OnePerAxis(const Operation& node, int index, int count) {
  KILN_ASSIGN_OR_RETURN(Shape sizes, node.Sizes(index));
  if (std::ssize(sizes) != count) return Error("input ", index, " has ", sizes.size(), " elements, not ", count);
  return sizes;
}

Outputs ConvertSlice(const Operation& node) {
  const Tensor x = node.Input(0);
  KILN_ASSIGN_OR_RETURN(const Shape begin, OnePerAxis(node, 1, x.rank()));
  KILN_ASSIGN_OR_RETURN(Shape extent, OnePerAxis(node, 2, x.rank()));
  for (int axis = 0; axis < x.rank(); ++axis)
    extent[axis] = node.Simplify(MakeSelect(Eq(extent[axis], -1), x.shape()[axis] - begin[axis], extent[axis]));
  return x.Apply(Slice{begin, extent, Shape(x.rank(), 1)});
}

// As NumPy's indices, where the masks say which entries are open at an end, an ellipsis, a new axis or an integer.
Outputs ConvertStridedSlice(const Operation& node) {
  enum Option : uint8_t { kOpenBegin, kOpenEnd, kEllipsis, kNewAxis, kShrinks, kEndIsOffset };
  const Tensor x = node.Input(0);
  KILN_ASSIGN_OR_RETURN(const std::vector<int64_t> steps, node.Ints(3));
  const int entries = static_cast<int>(steps.size());
  KILN_ASSIGN_OR_RETURN(const Shape begins, OnePerAxis(node, 1, entries));
  KILN_ASSIGN_OR_RETURN(const Shape ends, OnePerAxis(node, 2, entries));
  const auto has = [&](Option mask, int entry) { return entry < 32 && (node.Int(mask) >> entry & 1) != 0; };
  int spare = x.rank();
  for (int entry = 0; entry < entries; ++entry) spare -= has(kEllipsis, entry) || has(kNewAxis, entry) ? 0 : 1;
  if (spare < 0) return Error("it indexes more than the ", x.rank(), " axes of its input");

  Slice slice = {Shape(x.rank(), 0), x.shape(), Shape(x.rank(), 1)};
  Shape shape;
  int axis = 0;
  for (int entry = 0; entry < entries; ++entry) {
    if (has(kEllipsis, entry)) {
      for (; spare > 0; --spare) shape.push_back(x.shape()[axis++]);
      continue;
    }
    if (has(kNewAxis, entry)) {
      shape.emplace_back(1);
      continue;
    }
    const Expr& size = x.shape()[axis];
    const int64_t step = has(kShrinks, entry) ? 1 : steps[entry];
    if (step == 0) return Error("a stride is 0");
    const Expr least = step > 0 ? 0 : -1, most = step > 0 ? size : size - 1;
    const auto from_start = [&](const Expr& at) { return node.Simplify(MakeSelect(at < 0, at + size, at)); };
    const auto within = [&](const Expr& at) { return node.Simplify(Min(Max(from_start(at), least), most)); };
    const Expr first = has(kOpenBegin, entry) ? (step > 0 ? least : most)
                       : has(kShrinks, entry) ? from_start(begins[entry])
                                              : within(begins[entry]);
    const Expr end = has(kOpenEnd, entry)
                         ? (step > 0 ? most : least)
                         : within(node.options().Flag(kEndIsOffset) ? first + ends[entry] : ends[entry]);
    slice.begin[axis] = first;
    slice.step[axis] = step;
    slice.extent[axis] = has(kShrinks, entry) ? 1 : node.Simplify(Max(-FloorDiv(first - end, step), 0));
    if (!has(kShrinks, entry)) shape.push_back(slice.extent[axis]);
    ++axis;
  }
  return x.Apply(slice).Reshaped(Join(shape, Part(x.shape(), axis)));
}

Outputs Pieces(const Operation& node, const Tensor& x, int axis, const Shape& extents, bool drops_axis = false) {
  std::vector<Tensor> pieces;
  Expr begin = 0;
  for (const Expr& extent : extents) {
    const Tensor piece = x.Sliced(axis, begin, extent);
    pieces.push_back(drops_axis ? piece.WithoutAxis(axis) : piece);
    begin = node.Simplify(begin + extent);
  }
  KILN_RETURN_IF_ERROR(
      node.Require(Eq(begin, x.shape()[axis]), "the pieces have {} of {} elements", {begin, x.shape()[axis]}));
  return pieces;
}

Outputs ConvertSplit(const Operation& node) {
  const Tensor x = node.Input(1);
  KILN_ASSIGN_OR_RETURN(const int axis, node.Axis(0, x.rank()));
  return Pieces(node, x, axis,
                Shape(node.output_count(), node.Simplify(FloorDiv(x.shape()[axis], node.output_count()))));
}

Outputs ConvertSplitV(const Operation& node) {
  const Tensor x = node.Input(0);
  KILN_ASSIGN_OR_RETURN(const int axis, node.Axis(2, x.rank()));
  KILN_ASSIGN_OR_RETURN(Shape extents, OnePerAxis(node, 1, node.output_count()));
  if (const auto open = std::ranges::find(extents, Expr(-1)); open != extents.end()) {
    Expr rest = x.shape()[axis] - 1;
    for (const Expr& extent : extents) rest = node.Simplify(rest - extent);
    *open = rest;
  }
  return Pieces(node, x, axis, extents);
}

Outputs ConvertUnpack(const Operation& node) {
  enum Option : uint8_t { kCount, kAxis };
  KILN_ASSIGN_OR_RETURN(const int axis, ResolveAxis(node.Int(kAxis), node.Input(0).rank()));
  return Pieces(node, node.Input(0), axis, Shape(node.output_count(), 1), /*drops_axis=*/true);
}

Outputs ConvertReverse(const Operation& node) {
  Tensor x = node.Input(0);
  KILN_ASSIGN_OR_RETURN(const std::vector<int> axes, node.Axes(1, x.rank()));
  for (const int axis : axes) x = x.Reversed(axis);
  return x;
}

// Of the axes from `first` on. The input has a row (before, after) for each of `count`.
absl::StatusOr<Pad> ReadPad(const Operation& node, int index, int first, int count) {
  KILN_ASSIGN_OR_RETURN(const Shape amounts, OnePerAxis(node, index, 2 * count));
  Pad pad = {Shape(node.Input(0).rank(), 0), Shape(node.Input(0).rank(), 0)};
  for (size_t i = 0; i < amounts.size(); ++i) {
    KILN_RETURN_IF_ERROR(node.Require(amounts[i] >= 0, "the padding {} is negative", {amounts[i]}));
    (i % 2 == 0 ? pad.before : pad.after)[first + i / 2] = amounts[i];
  }
  return pad;
}

Tensor PaddedWithZero(const Operation& node, const Pad& pad) {
  if (!IsQuantized(node)) return node.Input(0).Apply(pad);
  KILN_ASSIGN_OR_RETURN(const Scales scales, Scales::Of(node));
  return node.Input(0).Apply(pad, {node.Int32(scales.out.zero).As(scales.out.dtype)});
}

Outputs ConvertPad(const Operation& node) {
  KILN_ASSIGN_OR_RETURN(const Pad pad, ReadPad(node, 1, 0, node.Input(0).rank()));
  if (!node.HasInput(2)) return PaddedWithZero(node, pad);
  KILN_RETURN_IF_ERROR(RequireScaleOfOutput(node, 2));
  return node.Input(0).Apply(pad, {node.Input(2).Reshaped({})});
}

Outputs ConvertMirrorPad(const Operation& node) {
  enum Option : uint8_t { kRepeatsEdge };
  Tensor x = node.Input(0);
  KILN_ASSIGN_OR_RETURN(const Pad pad, ReadPad(node, 1, 0, x.rank()));
  if (node.Choice(kRepeatsEdge) == 0) return x.Apply(Pad{pad.before, pad.after, PadMode::kReflect});
  for (int axis = 0; x.ok() && axis < x.rank(); ++axis) {
    const Expr &before = pad.before[axis], &after = pad.after[axis];
    if (before.AsInt() == 0 && after.AsInt() == 0) continue;
    const Tensor tail = x.Sliced(axis, x.shape()[axis] - after, after).Reversed(axis);
    x = x.Sliced(axis, 0, before).Reversed(axis).Apply(Concat{axis}, {x, tail});
  }
  return x;
}

absl::StatusOr<Shape> ReadBlock(const Operation& node) {
  const int rank = node.Input(0).rank();
  if (rank != 3 && rank != 4) return Error("the input must have rank 3 or 4, not ", rank);
  KILN_ASSIGN_OR_RETURN(Shape block, OnePerAxis(node, 1, rank - 2));
  for (const Expr& side : block) KILN_RETURN_IF_ERROR(node.Require(side > 0, "the block has the extent {}", {side}));
  return block;
}

// Makes (block..., batch, places..., channel) of (batch, place, block, place, block..., channel).
std::vector<int> BlocksFirst(int spatial_rank) {
  return spatial_rank == 1 ? std::vector{2, 0, 1, 3} : std::vector{2, 4, 0, 1, 3, 5};
}

Outputs ConvertSpaceToBatch(const Operation& node) {
  KILN_ASSIGN_OR_RETURN(const Shape block, ReadBlock(node));
  const int count = static_cast<int>(block.size());
  KILN_ASSIGN_OR_RETURN(const Pad pad, ReadPad(node, 2, 1, count));
  const Tensor x = PaddedWithZero(node, pad);
  KILN_RETURN_IF_ERROR(x.status());
  Shape fine = {x.shape()[0]}, result = {x.shape()[0] * Product(block)};
  for (int axis = 0; axis < count; ++axis) {
    result.push_back(node.Simplify(FloorDiv(x.shape()[axis + 1], block[axis])));
    fine.insert(fine.end(), {result.back(), block[axis]});
  }
  const Shape channels = {x.shape().back()};
  return x.Reshaped(Join(fine, channels)).Transposed(BlocksFirst(count)).Reshaped(Join(result, channels));
}

Outputs ConvertBatchToSpace(const Operation& node) {
  KILN_ASSIGN_OR_RETURN(const Shape block, ReadBlock(node));
  const int count = static_cast<int>(block.size());
  KILN_ASSIGN_OR_RETURN(const Pad crop, ReadPad(node, 2, 1, count));
  const Shape given =
      Replaced(node.Input(0).shape(), 0, node.Simplify(FloorDiv(node.Input(0).shape()[0], Product(block))));
  Shape whole = given, kept = given;
  for (int axis = 1; axis <= count; ++axis) {
    whole[axis] = given[axis] * block[axis - 1];
    kept[axis] = node.Simplify(whole[axis] - crop.before[axis] - crop.after[axis]);
  }
  const Tensor x = node.Input(0).Reshaped(Join(block, given)).Transposed(InversePermutation(BlocksFirst(count)));
  return x.Reshaped(whole).Apply(Slice{crop.before, kept, Shape(kept.size(), 1)});
}

Outputs ConvertGather(const Operation& node) {
  enum Option : uint8_t { kAxis, kBatchAxes };
  const Tensor x = node.Input(0), indices = node.Input(1);
  KILN_ASSIGN_OR_RETURN(const int axis, ResolveAxis(node.Int(kAxis), x.rank()));
  const int batch = node.Int(kBatchAxes) + (node.Int(kBatchAxes) < 0 ? indices.rank() : 0);
  if (batch == 0) return x.Apply(Gather{axis}, {indices});
  if (batch != axis || batch > indices.rank()) return Unsupported("the batch axes must be all those before the axis");
  return x.Apply(GatherNd{batch}, {indices.WithAxis(indices.rank())});
}

Outputs ConvertGatherNd(const Operation& node) { return node.Input(0).Apply(GatherNd(), {node.Input(1)}); }

// Rows of codes may come out as floats.
Outputs ConvertEmbeddingLookup(const Operation& node) {
  const bool dequantizes = node.OutputType().is_float() && IsQuantized(node, 1);
  return (dequantizes ? DequantizedWeights(node, 1) : node.Input(1)).Apply(Gather(), {node.Input(0)});
}

// The start moves so that the update fits.
Outputs ConvertDynamicUpdateSlice(const Operation& node) {
  const Tensor x = node.Input(0), update = node.Input(1);
  KILN_RETURN_IF_ERROR(node.RequireRank(1, x.rank()));
  KILN_ASSIGN_OR_RETURN(const Shape starts, OnePerAxis(node, 2, x.rank()));
  Pad around;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Expr room = node.Simplify(x.shape()[axis] - update.shape()[axis]);
    KILN_RETURN_IF_ERROR(node.Require(room >= 0, "the update is larger than the tensor"));
    around.before.push_back(node.Simplify(Min(Max(starts[axis], 0), room)));
    around.after.push_back(node.Simplify(room - around.before.back()));
  }
  const Tensor is_updated = node.Int32(1).As(kBool).Apply(BroadcastTo{update.shape()}).Apply(around);
  return Where(is_updated, update.Apply(around), x);
}

constexpr Converter kConverters[] = {
    {"BATCH_TO_SPACE_ND", ConvertBatchToSpace, 3, 0},
    {"DYNAMIC_UPDATE_SLICE", ConvertDynamicUpdateSlice, 3, 0},
    {"EMBEDDING_LOOKUP", ConvertEmbeddingLookup, 2, 0},
    {"GATHER", ConvertGather, 2, 23},
    {"GATHER_ND", ConvertGatherNd, 2, 0},
    {"MIRROR_PAD", ConvertMirrorPad, 2, 77},
    {"PAD", ConvertPad, 2, 0},
    {"PADV2", ConvertPad, 2, 0},
    {"REVERSE_V2", ConvertReverse, 2, 0},
    {"SLICE", ConvertSlice, 3, 0},
    {"SPACE_TO_BATCH_ND", ConvertSpaceToBatch, 3, 0},
    {"SPLIT", ConvertSplit, 2, 0},
    {"SPLIT_V", ConvertSplitV, 3, 0},
    {"STRIDED_SLICE", ConvertStridedSlice, 4, 32},
    {"UNPACK", ConvertUnpack, 1, 64},
};

}  // namespace

absl::Span<const Converter> IndexConverters() { return kConverters; }

}  // namespace kiln::relax::tflite
