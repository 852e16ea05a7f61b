#include "relax/op/conv.h"

#include <cstdint>

#include "ir/expr/build.h"
#include "ir/node/status.h"
#include "relax/op/axes.h"
#include "relax/op/operands.h"
#include "relax/op/overlap.h"
#include "relax/op/precision.h"

namespace kiln::relax {
namespace {

using te::Indices;

absl::Status RequireDataAndWeights(const Types& inputs, int64_t groups) {
  KILN_RETURN_IF_ERROR(RequireFactors(inputs));
  KILN_RETURN_IF_ERROR(RequireRankAtLeast(inputs[0], 3));
  if (inputs[0].rank() != inputs[1].rank()) {
    return Error("the data has rank ", inputs[0].rank(), " but the weights are ", inputs[1]);
  }
  KILN_RETURN_IF_ERROR(RequireProductFits(inputs[1].shape[1], groups));
  return groups >= 1 ? absl::OkStatus() : Error("the number of groups must be positive but is ", groups);
}

absl::Status RequireWholeGroups(const Expr& channels, int64_t groups, InferContext& context) {
  return context.Require(Eq(FloorMod(channels, groups), 0), "{} channels do not divide into {} groups",
                         {channels, groups});
}

// The same elements by way of a copy with the channels first, whose lines fill vectors where a few channels would not.
Buffer StoredAsPlanes(te::Builder& te, const Buffer& x) {
  const std::vector<int> to_first = ToChannelsFirst(x.rank());
  const std::vector<int> to_last = ToChannelsLast(x.rank());
  const Buffer planes =
      te.Compute("planes", Permuted(x->shape, to_first), [&](const Indices& i) { return x[Permuted(i, to_last)]; });
  return te.Compute("pixels", x->shape, [&](const Indices& i) { return planes[Permuted(i, to_first)]; });
}

// `x` is padded already.
Buffer Convolve(te::Builder& te, const Window& window, int64_t groups, const Buffer& x, const Buffer& w,
                const Shape& shape) {
  const int rank = x.rank() - 2;
  const Shape kernel = Part(w->shape, 2);
  const Expr group_inputs = w->shape[1];
  const auto term = [&](const Indices& place, const Indices& r, const Expr& output, const Expr& first_input) {
    const Indices offset = Part(r, 0, rank);
    return x[window.Locate(place, offset, first_input + r[rank])] * w[Join({output, r[rank]}, offset)];
  };

  if (groups == 1) {
    return te.Reduce("conv", te::Reducer::kSum, shape, Join(kernel, {group_inputs}),
                     [&](const Indices& i, const Indices& r) { return term(i, r, i.back(), 0); });
  }
  const Expr group_outputs = FloorDiv(w->shape[0], groups);
  if (group_inputs.AsInt() == 1 && group_outputs.AsInt() == 1) {
    return te.Reduce("depthwise_conv", te::Reducer::kSum, shape, kernel,
                     [&](const Indices& i, const Indices& r) { return term(i, Join(r, {0}), i.back(), i.back()); });
  }
  // With the group as an axis, every index stays affine.
  const Buffer grouped =
      te.Reduce("grouped_conv", te::Reducer::kSum, Join(Part(shape, 0, rank + 1), {groups, group_outputs}),
                Join(kernel, {group_inputs}), [&](const Indices& i, const Indices& r) {
                  const Expr& group = i[rank + 1];
                  return term(i, r, group * group_outputs + i.back(), group * group_inputs);
                });
  return te.Compute("merge_groups", shape, [&](const Indices& i) {
    return grouped[Join(Part(i, 0, rank + 1), {FloorDiv(i.back(), group_outputs), FloorMod(i.back(), group_outputs)})];
  });
}

// What each input pixel adds to each tap of its window: (batch, spatial..., group, kernel... x out / groups).
Buffer Contributions(te::Builder& te, const Buffer& x, const Buffer& w, int64_t groups) {
  const Expr group_inputs = FloorDiv(w->shape[0], groups);
  const Shape column = Join(Part(w->shape, 2), {w->shape[1]});
  const Buffer matrix = te.Compute("matrix", {w->shape[0], Product(column)}, [&](const Indices& i) {
    const Indices tap = UnflatIndex(i[1], column);
    return w[Join({i[0], tap.back()}, Part(tap, 0, w.rank() - 2))];
  });
  const int pixel_rank = x.rank() - 1;
  return te.Reduce("contributions", te::Reducer::kSum, Join(Part(x->shape, 0, pixel_rank), {groups, Product(column)}),
                   {group_inputs}, [&](const Indices& i, const Indices& r) {
                     const Expr input = i[pixel_rank] * group_inputs + r[0];
                     return x[Join(Part(i, 0, pixel_rank), {input})] * matrix[{input, i.back()}];
                   });
}

// Sums the contributions that land on each output.
Buffer Overlap(te::Builder& te, const Window& window, const Buffer& contributions, const Shape& weights,
               const Shape& shape) {
  const Expr& group_outputs = weights[1];
  const Shape kernel = Part(weights, 2), places = Part(contributions->shape, 1, contributions.rank() - 2);
  const auto contribution = [&](const Indices& i, const Indices& candidate) {
    const auto [place, tap, exists] = LandingOn(i, candidate, window, kernel, places);
    const Expr column = FlatIndex(tap, kernel) * group_outputs + FloorMod(i.back(), group_outputs);
    return MakeIfThenElse(exists, contributions[Join(place, {FloorDiv(i.back(), group_outputs), column})],
                          Zero(contributions->dtype));
  };
  return te.Reduce("conv_transpose", te::Reducer::kSum, shape, CandidateTaps(window, kernel), contribution);
}

}  // namespace

absl::StatusOr<TensorType> Conv::Infer(const Types& inputs, InferContext& context) const {
  KILN_RETURN_IF_ERROR(RequireDataAndWeights(inputs, groups));
  const Shape& x = inputs[0].shape;
  const Shape& w = inputs[1].shape;
  KILN_RETURN_IF_ERROR(RequireWholeGroups(w[0], groups, context));
  KILN_RETURN_IF_ERROR(context.RequireEqual(x.back(), w[1] * groups, "the input channels of the data and the weights"));
  KILN_ASSIGN_OR_RETURN(const Shape places, window.Places(SpatialExtents(x), Part(w, 2), false, context));
  return TensorType{inputs[0].dtype, Join({x[0]}, places, {w[0]})};
}

bool Conv::SuitsPlanes(const Shape& data) const {
  constexpr int64_t kMostPlanes = 4;
  return groups == 1 && data.back().AsInt() > 1 && data.back().AsInt() <= kMostPlanes;
}

Buffer Conv::Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const {
  const Shape& shape = outputs[0].shape;
  const Buffer x = Widen(te, inputs[0]);
  const Buffer w = Convert(te, inputs[1], x->dtype);
  Buffer padded = window.Padded(te, x, Zero(x->dtype), Part(w->shape, 2), SpatialExtents(shape));
  if (padded != x && SuitsPlanes(x->shape)) padded = StoredAsPlanes(te, padded);
  return Convert(te, Convolve(te, window, groups, padded, w, shape), outputs[0].dtype);
}

absl::StatusOr<TensorType> ConvTranspose::Infer(const Types& inputs, InferContext& context) const {
  KILN_RETURN_IF_ERROR(RequireDataAndWeights(inputs, groups));
  const Shape& x = inputs[0].shape;
  const Shape& w = inputs[1].shape;
  const int rank = inputs[0].rank() - 2;
  KILN_RETURN_IF_ERROR(window.Validate(rank));
  KILN_RETURN_IF_ERROR(RequireWholeGroups(w[0], groups, context));
  KILN_RETURN_IF_ERROR(context.RequireEqual(x.back(), w[0], "the input channels of the data and the weights"));
  Shape shape = Replaced(x, rank + 1, w[1] * groups);
  for (int axis = 0; axis < rank; ++axis) {
    const Expr& kernel = w[axis + 2];
    KILN_RETURN_IF_ERROR(context.Require(kernel > 0, "the kernel has an extent of {}", {kernel}));
    KILN_RETURN_IF_ERROR(RequireProductFits(kernel, window.Dilation(axis)));
    KILN_RETURN_IF_ERROR(RequireProductFits(x[axis + 1], window.Stride(axis)));
    shape[axis + 1] =
        (x[axis + 1] - 1) * window.Stride(axis) + window.Span(axis, kernel) - window.Before(axis) - window.After(axis);
  }
  KILN_RETURN_IF_ERROR(RequireExtents(shape, context));
  return TensorType{inputs[0].dtype, shape};
}

Buffer ConvTranspose::Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const {
  const Buffer x = Widen(te, inputs[0]);
  const Buffer contributions = Contributions(te, x, Convert(te, inputs[1], x->dtype), groups);
  return Convert(te, Overlap(te, window, contributions, inputs[1]->shape, outputs[0].shape), outputs[0].dtype);
}

absl::StatusOr<TensorType> OverlapAdd::Infer(const Types& inputs, InferContext& context) const {
  KILN_RETURN_IF_ERROR(RequireInputs(inputs, 1));
  const TensorType& x = inputs[0];
  KILN_RETURN_IF_ERROR(RequireNumber(x));
  KILN_RETURN_IF_ERROR(RequireRankAtLeast(x, 3));
  KILN_RETURN_IF_ERROR(RequireExtents(image, context));
  KILN_ASSIGN_OR_RETURN(const Shape places, window.Places(image, kernel, false, context));
  // Each factor is bounded by what the ones before leave room for, so that no product wraps.
  for (const Shape& factors : {kernel, places}) {
    for (int axis = 1; axis < std::ssize(factors); ++axis) {
      const Expr room = FloorDiv(int64_t{1} << 56, Product(Part(factors, 0, axis)));
      KILN_RETURN_IF_ERROR(context.Require(factors[axis] <= room, "there are too many taps or windows"));
    }
  }
  const Expr channels = FloorDiv(x.shape[2], Product(kernel));
  KILN_RETURN_IF_ERROR(
      RequireShape(x, "the windows", {x.shape[0], Product(places), Product(kernel) * channels}, context));
  return TensorType{x.dtype, Join({x.shape[0]}, image, {channels})};
}

Buffer OverlapAdd::Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const {
  const Buffer& x = inputs[0];
  const Shape& shape = outputs[0].shape;
  const int rank = static_cast<int>(image.size());
  const Shape places = WholePlaces(window, image, kernel);
  const Buffer windows = te.Compute("windows", Join({shape[0]}, places, {1, x->shape[2]}), [&](const Indices& i) {
    return Widen(x[{i[0], FlatIndex(Part(i, 1, rank + 1), places), i.back()}]);
  });
  return Convert(te, Overlap(te, window, windows, Join({1, shape.back()}, kernel), shape), x->dtype);
}

}  // namespace kiln::relax
