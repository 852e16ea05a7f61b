#include "relax/op/random.h"

#include <bit>
#include <numbers>

#include "ir/expr/build.h"
#include "relax/frontend/onnx/convert/converter.h"
#include "relax/op/broadcast.h"
#include "relax/op/search.h"

namespace kiln::relax::onnx {
namespace {

// Numbers in [0, 1) that no other call gives, precise enough to become a `dtype`.
Tensor Draw(Operation& node, double seed, const Shape& shape, DType dtype) {
  const auto bits = std::bit_cast<uint64_t>(seed);
  std::vector<Expr> key = node.emitter().NewStream();
  key.insert(key.begin(), {static_cast<int64_t>(bits >> 32), static_cast<int64_t>(bits & 0xffffffff)});
  return node.Generate(RandomUniform{dtype == kFloat64 ? kFloat64 : kFloat32, shape, key});
}

Tensor Draw(Operation& node, const Shape& shape, DType dtype) {
  return Draw(node, node.Float("seed", 0), shape, dtype);
}

// A number that would round up to `high` starts over at `low`, which gets only half of its share from rounding.
Tensor Uniform(Operation& node, const Shape& shape, DType dtype) {
  const double low = node.Float("low", 0), high = node.Float("high", 1);
  const Tensor y = (Draw(node, shape, dtype) * (high - low) + low).As(dtype);
  return low < high ? Where(y.Widened().Map(Fn::kLess, high), y, y.Scalar(low)) : y;
}

// By the transform of Box and Muller.
Tensor Normal(Operation& node, const Shape& shape, DType dtype) {
  const Tensor radius = ((Draw(node, shape, dtype) * -1 + 1).Map(Fn::kLog) * -2).Map(Fn::kSqrt);
  const Tensor angle = Draw(node, shape, dtype) * (2 * std::numbers::pi);
  return radius * angle.Map(Fn::kCos) * node.Float("scale", 1) + node.Float("mean", 0);
}

template <Tensor (*distribution)(Operation&, const Shape&, DType)>
Outputs ConvertRandom(Operation& node) {
  const bool is_like = node.HasInput(0);
  KILN_ASSIGN_OR_RETURN(const DType dtype, node.ElementType("dtype", is_like ? node.Input(0).dtype() : kFloat32));
  if (!dtype.is_float()) return Error("it gives floats, not ", dtype);
  return distribution(node, is_like ? node.Input(0).shape() : ShapeOf(node.Ints("shape")), dtype).As(dtype);
}

Outputs ConvertBernoulli(Operation& node) {
  const Tensor chance = node.Input(0);
  KILN_ASSIGN_OR_RETURN(const DType dtype, node.ElementType("dtype", chance.dtype()));
  return Draw(node, chance.shape(), chance.dtype()).Map(Fn::kLess, chance.Widened()).As(dtype);
}

// Finds where a uniform number falls among the running sums of the weights.
Outputs ConvertMultinomial(Operation& node) {
  const Tensor logits = node.Input(0).As(kFloat64);
  if (logits.rank() != 2) return Error("the input must be a matrix, but is ", node.Input(0).value().type());
  KILN_ASSIGN_OR_RETURN(const DType dtype, node.ElementType("dtype", kInt32));
  if (dtype != kInt32 && dtype != kInt64) return Error("it gives int32 or int64, not ", dtype);
  const Expr last = logits.shape()[1] - 1;
  KILN_RETURN_IF_ERROR(node.Require(last >= 0, "there is no class to draw"));
  const Tensor sums = (logits - logits.Reduced(Reduction::kMax, {1}, true)).Map(Fn::kExp).Apply(CumSum{1});
  const Tensor draws = Draw(node, {logits.shape()[0], node.Int("sample_size", 1)}, kFloat64);
  return sums.Sliced(1, 0, last).Apply(SearchSorted{}, {draws * sums.Sliced(1, last, 1)}).As(dtype);
}

Outputs ConvertDropout(Operation& node) {
  const Tensor x = node.Input(0), wide = x.Widened();
  const DType mask_type = node.opset() < 10 ? x.dtype() : kBool;
  const auto seed = static_cast<double>(node.Int("seed", 0));
  const double default_ratio = node.Float("ratio", 0.5F);
  KILN_ASSIGN_OR_RETURN(const Expr mode,
                        node.HasInput(2) ? node.Integer(2) : Expr(node.opset() < 7 && !node.Flag("is_test")));
  if (mode.AsInt() == 0) return std::vector{x, node.MakeSize(1).As(mask_type).Apply(BroadcastTo{x.shape()})};

  Tensor ratio = node.HasInput(1) ? node.ScalarInput(1).As(wide.dtype()) : wide.Scalar(default_ratio);
  if (node.HasInput(2)) ratio = Where(node.ScalarInput(2), ratio, wide.Scalar(0));
  const Tensor is_valid = ratio.Scalar(0).Map(Fn::kLessEqual, ratio).Map(Fn::kAnd, ratio.Map(Fn::kLess, 1.0));
  KILN_RETURN_IF_ERROR(node.RequireTrue(is_valid, "the ratio must be at least 0 and less than 1"));
  const Tensor keeps = ratio.Map(Fn::kLessEqual, Draw(node, seed, x.shape(), x.dtype()));
  const Tensor y = wide * keeps.As(wide.dtype()) / (ratio.Scalar(1) - ratio);
  return std::vector{y.As(x.dtype()), keeps.As(mask_type)};
}

constexpr Converter kConverters[] = {
    {"Bernoulli", 15, ConvertBernoulli},
    {"Dropout", 1, ConvertDropout},
    {"Multinomial", 7, ConvertMultinomial},
    {"RandomNormal", 1, ConvertRandom<Normal>},
    {"RandomNormalLike", 1, ConvertRandom<Normal>},
    {"RandomUniform", 1, ConvertRandom<Uniform>},
    {"RandomUniformLike", 1, ConvertRandom<Uniform>},
};

}  // namespace

absl::Span<const Converter> RandomConverters() { return kConverters; }

}  // namespace kiln::relax::onnx
