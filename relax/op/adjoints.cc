#include "relax/op/adjoints.h"

#include "ir/expr/build.h"
#include "ir/node/status.h"
#include "relax/op/axes.h"
#include "relax/op/conv.h"
#include "relax/op/operands.h"
#include "relax/op/overlap.h"
#include "relax/op/precision.h"

namespace kiln::relax {
namespace {

using te::Indices;

absl::StatusOr<Expr> CheckedProduct(const Shape& factors) {
  Expr product = 1;
  for (const Expr& factor : factors) {
    KILN_RETURN_IF_ERROR(RequireProductFits(product, factor));
    product = product * factor;
  }
  return product;
}

}  // namespace

absl::StatusOr<TensorType> Windows::Infer(const Types& inputs, InferContext& context) const {
  KILN_RETURN_IF_ERROR(RequireInputs(inputs, 1));
  const TensorType& x = inputs[0];
  KILN_RETURN_IF_ERROR(RequireNumber(x));
  KILN_RETURN_IF_ERROR(RequireRankAtLeast(x, 3));
  KILN_ASSIGN_OR_RETURN(const Shape places, window.Places(SpatialExtents(x.shape), kernel, false, context));
  KILN_ASSIGN_OR_RETURN(const Expr rows, CheckedProduct(places));
  KILN_ASSIGN_OR_RETURN(const Expr columns, CheckedProduct(Join(kernel, {x.shape.back()})));
  return TensorType{x.dtype, {x.shape[0], rows, columns}};
}

Buffer Windows::Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const {
  const Buffer& x = inputs[0];
  const int rank = x.rank() - 2;
  const Shape places = WholePlaces(window, SpatialExtents(x->shape), kernel);
  const Buffer padded = window.Padded(te, x, Zero(x->dtype), kernel, places);
  // With an axis for each, a copy of whole channels needs no division.
  const Shape row = Join({x->shape[0]}, places), column = Join(kernel, {x->shape.back()});
  const Buffer windows = te.Compute("windows", Join(row, column), [&](const Indices& i) {
    return padded[window.Locate(i, Part(i, rank + 1, 2 * rank + 1), i.back())];
  });
  return te.Compute("matrix", outputs[0].shape, [&](const Indices& i) {
    return windows[Join({i[0]}, UnflatIndex(i[1], places), UnflatIndex(i[2], column))];
  });
}

absl::StatusOr<TensorType> Correlate::Infer(const Types& inputs, InferContext& context) const {
  KILN_RETURN_IF_ERROR(RequireInputs(inputs, 2));
  KILN_RETURN_IF_ERROR(RequireSameDType(inputs));
  KILN_RETURN_IF_ERROR(RequireFloat(inputs[0]));
  for (const TensorType& input : inputs) KILN_RETURN_IF_ERROR(RequireRankAtLeast(input, 3));
  if (groups < 1) return Error("the number of groups must be positive but is ", groups);
  const Shape channels = {inputs[1].shape.back(), FloorDiv(inputs[0].shape.back(), groups)};
  const TensorType weights = {inputs[0].dtype, Join(channels, kernel)};
  KILN_ASSIGN_OR_RETURN(const TensorType result, (Conv{window, groups}.Infer({inputs[0], weights}, context)));
  KILN_RETURN_IF_ERROR(RequireShape(inputs[1], "the convolution's results", result.shape, context));
  return TensorType{weights.dtype, Join(kernel, {channels[1], channels[0]})};
}

Buffer Correlate::Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const {
  const Shape& shape = outputs[0].shape;
  const Buffer y = Widen(te, inputs[1]);
  const int rank = y.rank() - 2;
  const Buffer x = window.Padded(te, Widen(te, inputs[0]), Zero(y->dtype), kernel, SpatialExtents(y->shape));
  const Expr &group_inputs = shape[rank], group_outputs = FloorDiv(shape.back(), groups);
  const auto correlate = [&](const Shape& result, auto input_of, auto output_of) {
    return te.Reduce("correlate", te::Reducer::kSum, result, Part(y->shape, 0, rank + 1),
                     [&](const Indices& i, const Indices& place) {
                       return x[window.Locate(place, Part(i, 0, rank), input_of(i))] * y[Join(place, {output_of(i)})];
                     });
  };
  const auto last = [](const Indices& i) { return i.back(); };
  if (groups == 1) {
    return Convert(te, correlate(shape, [&](const Indices& i) { return i[rank]; }, last), outputs[0].dtype);
  }
  if (group_inputs.AsInt() == 1 && group_outputs.AsInt() == 1) {
    return Convert(te, correlate(shape, last, last), outputs[0].dtype);
  }
  const Buffer grouped = correlate(
      Join(Part(shape, 0, rank + 1), {groups, group_outputs}),
      [&](const Indices& i) { return i[rank + 1] * group_inputs + i[rank]; },
      [&](const Indices& i) { return i[rank + 1] * group_outputs + i.back(); });
  return te.Compute("merge_groups", shape, [&](const Indices& i) {
    const Indices channel = UnflatIndex(i.back(), {groups, group_outputs});
    return MakeCast(outputs[0].dtype, grouped[Join(Part(i, 0, rank + 1), channel)]);
  });
}

absl::StatusOr<TensorType> Unpool::Infer(const Types& inputs, InferContext& context) const {
  KILN_RETURN_IF_ERROR(RequireInputs(inputs, 1, 2));
  const TensorType& x = inputs[0];
  KILN_RETURN_IF_ERROR(RequireNumber(x));
  KILN_RETURN_IF_ERROR(RequireRankAtLeast(x, 3));
  KILN_RETURN_IF_ERROR(RequireExtents(image, context));
  KILN_ASSIGN_OR_RETURN(const Shape places, window.Places(image, kernel, ceil_mode, context));
  KILN_RETURN_IF_ERROR(RequireShape(x, "the windows", Join({x.shape[0]}, places, {x.shape.back()}), context));
  if (inputs.size() == 2) {
    if (inputs[1].dtype != kIndex) return Error("the positions must be int64 but are ", inputs[1]);
    KILN_RETURN_IF_ERROR(RequireShape(inputs[1], "the positions", x.shape, context));
  }
  return TensorType{x.dtype, Join({x.shape[0]}, image, {x.shape.back()})};
}

Buffer Unpool::Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const {
  const Buffer x = Widen(te, inputs[0]);
  const auto share = [&](const Indices& i, const Indices& candidate) {
    const Landing landing = LandingOn(i, candidate, window, kernel, SpatialExtents(x->shape));
    const Indices source = Join(landing.place, {i.back()});
    Expr value = x[source];
    if (inputs.size() == 2) {
      value = MakeSelect(Eq(inputs[1][source], FlatIndex(SpatialExtents(i), image)), value, Zero(x->dtype));
    }
    return MakeIfThenElse(landing.exists, value, Zero(x->dtype));
  };
  return Convert(te, te.Reduce("unpool", te::Reducer::kSum, outputs[0].shape, CandidateTaps(window, kernel), share),
                 outputs[0].dtype);
}

}  // namespace kiln::relax
