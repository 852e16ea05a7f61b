#include "relax/op/pool.h"

#include <cstdint>
#include <vector>

#include "ir/expr/build.h"
#include "ir/node/status.h"
#include "relax/op/axes.h"
#include "relax/op/operands.h"
#include "relax/op/precision.h"

namespace kiln::relax {
namespace {

template <class Pool>
absl::StatusOr<TensorType> InferPool(const Pool& pool, const Types& inputs, InferContext& context) {
  KILN_RETURN_IF_ERROR(RequireInputs(inputs, 1));
  const TensorType& x = inputs[0];
  KILN_RETURN_IF_ERROR(RequireNumber(x));
  KILN_RETURN_IF_ERROR(RequireRankAtLeast(x, 3));
  KILN_ASSIGN_OR_RETURN(const Shape places,
                        pool.window.Places(SpatialExtents(x.shape), ShapeOf(pool.kernel), pool.ceil_mode, context));
  return TensorType{x.dtype, Join({x.shape[0]}, places, {x.shape.back()})};
}

// Takes maxima or sums.
Buffer ReduceWindows(te::Builder& te, te::Reducer reducer, const Window& window, const Shape& kernel, const Buffer& x,
                     const Shape& shape) {
  const bool is_max = reducer == te::Reducer::kMax;
  const Buffer padded = window.Padded(te, x, is_max ? Lowest(x->dtype) : Zero(x->dtype), kernel, SpatialExtents(shape));
  return te.Reduce(is_max ? "max_pool" : "sum_pool", reducer, shape, kernel,
                   [&](const te::Indices& i, const te::Indices& r) { return padded[window.Locate(i, r, i.back())]; });
}

// Where windows overlap much, the maxima are taken along one axis at a time, which neighbours then share.
Buffer MaximaOfWindows(te::Builder& te, const MaxPool& pool, Buffer x, const Shape& shape) {
  constexpr double kLeastOverlap = 16;
  const int rank = static_cast<int>(pool.kernel.size());
  double overlap = 1;
  for (int axis = 0; axis < rank; ++axis)
    overlap *= static_cast<double>(pool.kernel[axis]) / static_cast<double>(pool.window.Stride(axis));
  if (overlap < kLeastOverlap) return ReduceWindows(te, te::Reducer::kMax, pool.window, ShapeOf(pool.kernel), x, shape);
  for (int axis = 0; axis < rank; ++axis) {
    Window line = {std::vector<int64_t>(rank, 1), std::vector<int64_t>(rank, 1), Shape(rank, 0)};
    line.strides[axis] = pool.window.Stride(axis);
    line.dilations[axis] = pool.window.Dilation(axis);
    line.pad_before[axis] = pool.window.Before(axis);
    x = ReduceWindows(te, te::Reducer::kMax, line, Replaced(Shape(rank, 1), axis, pool.kernel[axis]), x,
                      Replaced(x->shape, axis + 1, shape[axis + 1]));
  }
  return x;
}

// How many elements the window at `place` averages along one axis.
Expr CountedTaps(const AveragePool& pool, int axis, const Expr& place, const Expr& extent) {
  const Window& window = pool.window;
  const Expr start = place * window.Stride(axis) - window.Before(axis);
  const auto taps_before = [&](const Expr& position) { return CeilDiv(position - start, window.Dilation(axis)); };
  Expr first = 0;
  Expr end = pool.kernel[axis];
  if (!pool.count_padding && window.Before(axis).AsInt() != 0) first = Max(first, taps_before(0));
  if (pool.ceil_mode || (!pool.count_padding && window.After(axis).AsInt() != 0)) {
    end = Min(end, taps_before(pool.count_padding ? extent + window.After(axis) : extent));
  }
  return Max(end - first, 0);
}

}  // namespace

absl::StatusOr<TensorType> MaxPool::Infer(const Types& inputs, InferContext& context) const {
  return InferPool(*this, inputs, context);
}

Buffer MaxPool::Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const {
  return Convert(te, MaximaOfWindows(te, *this, Widen(te, inputs[0]), outputs[0].shape), outputs[0].dtype);
}

absl::StatusOr<TensorType> AveragePool::Infer(const Types& inputs, InferContext& context) const {
  KILN_ASSIGN_OR_RETURN(TensorType output, InferPool(*this, inputs, context));
  KILN_RETURN_IF_ERROR(RequireFloat(inputs[0]));
  return output;
}

Buffer AveragePool::Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const {
  const Buffer x = Widen(te, inputs[0]);
  const Buffer sum = ReduceWindows(te, te::Reducer::kSum, window, ShapeOf(kernel), x, outputs[0].shape);
  return te.Compute("average_pool", outputs[0].shape, [&](const te::Indices& i) {
    Expr count = 1;
    for (int axis = 0; axis < x.rank() - 2; ++axis) {
      count = count * CountedTaps(*this, axis, i[axis + 1], x->shape[axis + 1]);
    }
    return MakeCast(outputs[0].dtype, sum[i] / CountAs(sum->dtype, count));
  });
}

absl::StatusOr<TensorType> SumPool::Infer(const Types& inputs, InferContext& context) const {
  return InferPool(*this, inputs, context);
}

Buffer SumPool::Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const {
  const Buffer x = Widen(te, inputs[0]);
  return Convert(te, ReduceWindows(te, te::Reducer::kSum, window, ShapeOf(kernel), x, outputs[0].shape),
                 outputs[0].dtype);
}

absl::StatusOr<TensorType> ArgMaxPool::Infer(const Types& inputs, InferContext& context) const {
  KILN_ASSIGN_OR_RETURN(const TensorType maxima, pool.Infer(inputs, context));
  return TensorType{kIndex, maxima.shape};
}

Buffer ArgMaxPool::Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const {
  const Buffer x = Widen(te, inputs[0]);
  const Shape &shape = outputs[0].shape, kernel = ShapeOf(pool.kernel), spatial = SpatialExtents(x->shape);
  const Expr none = Product(spatial);
  const Buffer maxima = ReduceWindows(te, te::Reducer::kMax, pool.window, kernel, x, shape);
  const Buffer first =
      te.Reduce("first", te::Reducer::kMin, shape, kernel, [&](const te::Indices& i, const te::Indices& r) {
        te::Indices source = pool.window.Locate(i, r, i.back());
        Expr inside = true;
        for (int axis = 0; axis < x.rank() - 2; ++axis) {
          source[axis + 1] = source[axis + 1] - pool.window.Before(axis);
          inside = AllOf({inside, source[axis + 1] >= 0, source[axis + 1] < spatial[axis]});
        }
        const Expr is_nan = x->dtype.is_float() ? Ne(x[source], x[source]) : Expr(false);
        const Expr position = FlatIndex(SpatialExtents(source), spatial);
        return MakeIfThenElse(inside, MakeSelect(Or(Eq(x[source], maxima[i]), is_nan), position, none), none);
      });
  return te.Compute("arg_max_pool", shape, [&](const te::Indices& i) {
    const te::Indices place = UnflatIndex(first[i], spatial);
    const Expr transposed = FlatIndex(Shape(place.rbegin(), place.rend()), Shape(spatial.rbegin(), spatial.rend()));
    return MakeSelect(first[i] < none, column_major ? transposed : first[i], -1);
  });
}

}  // namespace kiln::relax
