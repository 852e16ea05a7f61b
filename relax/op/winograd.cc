// The transforms come from evaluating polynomials at 0, at pairs of opposite numbers and at infinity, in that order.

#include "relax/op/winograd.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "ir/expr/build.h"
#include "ir/node/status.h"
#include "relax/op/axes.h"
#include "relax/op/operands.h"

namespace kiln::relax {
namespace {

using te::Indices;
using Element = absl::FunctionRef<Expr(int64_t)>;

// With these, six points err by about 1e-6 in float32, which is less than half of what 1 and 2 would.
std::vector<double> PairsFor(int64_t points) { return points == 4 ? std::vector{1.0} : std::vector{0.6875, 1.5}; }

// The CPU's rules unroll an index that chooses among cases, which leaves one.
Expr Cases(const Expr& index, int64_t count, Element element) {
  Expr chosen = element(count - 1);
  for (int64_t i = count - 1; i-- > 0;) chosen = MakeIfThenElse(Eq(index, i), element(i), chosen);
  return chosen;
}

Expr AddScaled(const Expr& sum, double factor, const Expr& term) {
  if (!sum) return factor == 1 ? term : term * factor;
  if (std::abs(factor) == 1) return factor > 0 ? sum + term : sum - term;
  return MakeCall(Intrinsic::kMulAdd, {term, FloatConst(term.dtype(), factor), sum});
}

// Multiplies out x^shift times the product of x^2 - p^2 over `pairs`, with data(i) in the place of x^i.
Expr ApplyPolynomial(const std::vector<double>& pairs, int64_t shift, Element data) {
  std::vector<double> coefficients = {1};  // The highest is first.
  for (const double p : pairs) {
    coefficients.push_back(0);
    for (size_t i = coefficients.size() - 1; i > 0; --i) coefficients[i] -= p * p * coefficients[i - 1];
  }
  Expr sum;
  int64_t power = shift + 2 * std::ssize(pairs);
  for (const double coefficient : coefficients)
    sum = AddScaled(sum, coefficient, data(std::exchange(power, power - 2)));
  return sum;
}

// The polynomial that is zero at all other points. Opposite points share all but the last step.
Expr TransformData(int64_t points, int64_t point, Element data) {
  if (points == 1) return data(0);
  std::vector<double> pairs = PairsFor(points);
  if (point == 0 || point == points - 1) return ApplyPolynomial(pairs, point == 0 ? 0 : 1, data);
  const auto own = pairs.begin() + (point - 1) / 2;
  const double p = point % 2 == 1 ? *own : -*own;
  pairs.erase(own);
  return AddScaled(ApplyPolynomial(pairs, 2, data), p, ApplyPolynomial(pairs, 1, data));
}

// The polynomial of the taps at the point, over the value that the data's polynomial has there.
Expr TransformTaps(int64_t points, int64_t point, int64_t taps, Element tap) {
  if (point == points - 1) return tap(taps - 1);
  std::vector<double> finite = {0};
  for (const double p : PairsFor(points)) finite.insert(finite.end(), {p, -p});
  double divisor = 1;
  for (const double other : finite) divisor *= other == finite[point] ? 1 : finite[point] - other;
  Expr sum;
  for (int64_t i = 0; i < (point == 0 ? 1 : taps); ++i)
    sum = AddScaled(sum, std::pow(finite[point], i) / divisor, tap(i));
  return sum;
}

Expr TransformSums(int64_t points, int64_t tile, int64_t output, Element at_point) {
  if (points == 1) return at_point(0);
  Expr sum = output == 0 ? at_point(0) : output == tile - 1 ? at_point(points - 1) : Expr();
  int64_t point = 1;
  for (const double p : PairsFor(points)) {
    sum =
        AddScaled(sum, std::pow(p, output), AddScaled(at_point(point), output % 2 == 0 ? 1 : -1, at_point(point + 1)));
    point += 2;
  }
  return sum;
}

absl::Status RequireTransform(DType dtype, int64_t tile, const Expr& taps) {
  const bool is_plain = tile == 1 && taps.AsInt() == 1;
  const auto fits = [&](int64_t points) {
    return tile > 1 && tile < points && taps.AsInt() == points - tile + 1 &&
           (dtype.is_float() || points <= kMostIntegerPoints);
  };
  if (is_plain || std::ranges::any_of(kWinogradPoints, fits)) return absl::OkStatus();
  return Error("there is no transform for a tile of ", tile, " and ", taps, " taps");
}

absl::Status RequireOperand(const TensorType& input, const std::vector<int64_t>& tile) {
  if ((input.dtype == kFloat32 || input.dtype == kInt16) && input.rank() == std::ssize(tile) + 2 && !tile.empty())
    return absl::OkStatus();
  return Error("a tile of ", tile.size(), " axes needs float32 or int16 with two more but got ", input);
}

// Gives (batch, tiles..., points..., in).
Buffer TransformTiles(te::Builder& te, const WinogradConv& conv, const Buffer& x, const Shape& shape) {
  const int rank = static_cast<int>(conv.tile.size());
  const auto padded = [&](const Indices& i) {
    Indices source = {i[0]};
    Expr inside = true;
    for (int axis = 0; axis < rank; ++axis) {
      source.push_back(i[axis + 1] * conv.tile[axis] + i[rank + axis + 1] - conv.window.Before(axis));
      inside = AllOf({inside, source.back() >= 0, source.back() < x->shape[axis + 1]});
    }
    return MakeIfThenElse(inside, x[Join(source, {i.back()})], Zero(x->dtype));
  };
  Buffer tiles;
  for (int axis = rank + 1; axis <= 2 * rank; ++axis) {
    const int64_t points = *shape[axis].AsInt();
    tiles = te.Compute("data_transform", shape, [&](const Indices& i) {
      const auto data = [&](int64_t j) { return tiles ? tiles[Replaced(i, axis, j)] : padded(Replaced(i, axis, j)); };
      return Cases(i[axis], points, [&](int64_t point) { return TransformData(points, point, data); });
    });
  }
  return tiles;
}

// Takes (batch, tiles..., points..., out). The last transform also lays the tiles side by side.
Buffer RestoreTiles(te::Builder& te, const std::vector<int64_t>& tile, Buffer sums, const Shape& shape) {
  const int rank = static_cast<int>(tile.size());
  const auto restore = [&](int axis, const Indices& i) {
    const int place = rank + axis + 1;
    return Cases(i[place], tile[axis], [&](int64_t output) {
      return TransformSums(*sums->shape[place].AsInt(), tile[axis], output,
                           [&](int64_t point) { return sums[Replaced(i, place, point)]; });
    });
  };
  for (int axis = 0; axis < rank - 1; ++axis) {
    sums = te.Compute("sum_transform", Replaced(sums->shape, rank + axis + 1, tile[axis]),
                      [&](const Indices& i) { return restore(axis, i); });
  }
  return te.Compute("winograd_conv", shape, [&](const Indices& i) {
    Indices which = {i[0]};
    Indices within;
    for (int axis = 0; axis < rank; ++axis) {
      which.push_back(FloorDiv(i[axis + 1], tile[axis]));
      within.push_back(FloorMod(i[axis + 1], tile[axis]));
    }
    const Expr sum = restore(rank - 1, Join(which, within, {i.back()}));
    return sum.dtype().is_float() ? sum : MakeBinary(BinaryOp::kShiftRight, sum, rank - std::ranges::count(tile, 1));
  });
}

}  // namespace

absl::StatusOr<TensorType> WinogradWeights::Infer(const Types& inputs, InferContext& /*context*/) const {
  KILN_RETURN_IF_ERROR(RequireInputs(inputs, 1));
  KILN_RETURN_IF_ERROR(RequireOperand(inputs[0], tile));
  const Shape& w = inputs[0].shape;
  Shape points;
  for (size_t axis = 0; axis < tile.size(); ++axis) {
    KILN_RETURN_IF_ERROR(RequireTransform(inputs[0].dtype, tile[axis], w[axis + 2]));
    points.push_back(w[axis + 2] + tile[axis] - 1);
  }
  return TensorType{inputs[0].dtype, Join(points, {w[1], w[0]})};
}

// In float64, so that each weight is rounded once.
Buffer WinogradWeights::Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const {
  const int rank = static_cast<int>(tile.size());
  const Buffer& given = inputs[0];
  Buffer w = te.Compute("taps", Join(Part(given->shape, 2), {given->shape[1], given->shape[0]}),
                        [&](const Indices& i) { return given[Join({i[rank + 1], i[rank]}, Part(i, 0, rank))]; });
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t points = *outputs[0].shape[axis].AsInt();
    w = te.Compute("weight_transform", Replaced(w->shape, axis, points), [&](const Indices& i) {
      const auto tap = [&](int64_t j) { return MakeCast(kFloat64, w[Replaced(i, axis, j)]); };
      const auto at = [&](int64_t point) {
        const Expr exact = TransformTaps(points, point, points - tile[axis] + 1, tap);
        return given->dtype.is_integer() && points > 1 ? exact * 2 : exact;
      };
      return MakeCast(axis == rank - 1 ? given->dtype : kFloat64, Cases(i[axis], points, at));
    });
  }
  return w;
}

absl::StatusOr<TensorType> WinogradConv::Infer(const Types& inputs, InferContext& context) const {
  KILN_RETURN_IF_ERROR(RequireInputs(inputs, 2));
  for (const TensorType& input : inputs) KILN_RETURN_IF_ERROR(RequireOperand(input, tile));
  KILN_RETURN_IF_ERROR(RequireSameDType(inputs));
  const int rank = static_cast<int>(tile.size());
  const Shape& x = inputs[0].shape;
  const Shape& w = inputs[1].shape;
  KILN_RETURN_IF_ERROR(window.Validate(rank));
  Shape kernel;
  for (int axis = 0; axis < rank; ++axis) {
    if (window.Stride(axis) != 1 || window.Dilation(axis) != 1) return Error("strides and dilations must be 1");
    kernel.push_back(w[axis] - tile[axis] + 1);
    KILN_RETURN_IF_ERROR(RequireTransform(inputs[0].dtype, tile[axis], kernel.back()));
  }
  KILN_RETURN_IF_ERROR(context.RequireEqual(x.back(), w[rank], "the input channels of the data and the weights"));
  KILN_ASSIGN_OR_RETURN(const Shape places, window.Places(SpatialExtents(x), kernel, false, context));
  return TensorType{inputs[0].dtype.is_float() ? kFloat32 : kInt32, Join({x[0]}, places, {w.back()})};
}

Buffer WinogradConv::Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const {
  const int rank = static_cast<int>(tile.size());
  const Buffer& w = inputs[1];
  const Shape& shape = outputs[0].shape;
  const DType dtype = outputs[0].dtype;
  Shape places = {shape[0]};
  for (int axis = 0; axis < rank; ++axis) places.push_back(CeilDiv(shape[axis + 1], tile[axis]));
  places = Join(places, Part(w->shape, 0, rank));
  const Buffer data = TransformTiles(te, *this, inputs[0], Join(places, {w->shape[rank]}));
  const Buffer sums = te.Reduce("products", te::Reducer::kSum, Join(places, {shape.back()}), {w->shape[rank]},
                                [&](const Indices& i, const Indices& r) {
                                  const Indices point = Part(i, rank + 1, 2 * rank + 1);
                                  return MakeCast(dtype, data[Replaced(i, 2 * rank + 1, r[0])]) *
                                         MakeCast(dtype, w[Join(point, {r[0], i.back()})]);
                                });
  return RestoreTiles(te, tile, sums, shape);
}

}  // namespace kiln::relax
