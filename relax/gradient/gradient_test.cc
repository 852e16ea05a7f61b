// Holds gradients against central differences in float64. tests/torch holds them against PyTorch's.

#include "relax/gradient/gradient.h"

#include <random>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "relax/analysis/verify.h"
#include "relax/interpret/interpret.h"
#include "relax/ir/builder.h"
#include "relax/op/adjoints.h"
#include "relax/op/broadcast.h"
#include "relax/op/conv.h"
#include "relax/op/determinant.h"
#include "relax/op/elementwise.h"
#include "relax/op/generate.h"
#include "relax/op/matmul.h"
#include "relax/op/movement.h"
#include "relax/op/normalize.h"
#include "relax/op/pool.h"
#include "relax/op/reduce.h"

namespace kiln::relax {
namespace {

using Extents = std::vector<int64_t>;
using testing::HasSubstr;

Array Random(const Extents& shape, double least) {
  static std::mt19937 random;
  Array array = Array::Zeros(kFloat64, shape);
  for (double& element : array.values<double>()) element = std::uniform_real_distribution(least, least + 0.8)(random);
  return array;
}

// With `is_symbolic`, each extent has a symbol of its own.
Function Applying(const Op& op, const std::vector<Extents>& shapes, bool is_symbolic = false) {
  Builder builder;
  Values inputs;
  for (const Extents& extents : shapes) {
    Shape shape = ShapeOf(extents);
    for (Expr& extent : shape) {
      if (is_symbolic && extent.AsInt() != 1) extent = builder.AddSymbol("n");
    }
    inputs.push_back(builder.AddParam(absl::StrCat("x", inputs.size()), TensorType{kFloat64, shape}));
  }
  return builder.Finish({{"y", builder.Apply(op, inputs)}});
}

void ExpectDifferences(const Function& function, const std::vector<Extents>& shapes, double least = 0.1) {
  constexpr double kStep = 1e-6;
  std::vector<Array> inputs;
  for (const Extents& shape : shapes) inputs.push_back(Random(shape, least));
  Array seed = Random(Interpret(function, inputs)->at(0).shape(), -0.4);
  if (seed.shape().empty()) seed.values<double>()[0] = 1;
  const auto weighted_sum = [&] {
    const Array y = Interpret(function, inputs)->at(0);
    double sum = 0;
    for (int64_t i = 0; i < y.size(); ++i) sum += y.FloatAt(i) * seed.FloatAt(i);
    return sum;
  };

  const absl::StatusOr<Function> adjoint = Differentiate(function, FloatParameters(function), 0);
  ASSERT_EQ(adjoint.ok() ? Verify(*adjoint) : adjoint.status(), absl::OkStatus());
  std::vector<Array> with_seed = inputs;
  if (!seed.shape().empty()) with_seed.push_back(seed);
  const absl::StatusOr<std::vector<Array>> results = Interpret(*adjoint, with_seed);
  ASSERT_EQ(results.status(), absl::OkStatus());
  for (size_t input = 0; input < inputs.size(); ++input) {
    const Array gradient = results->at(input + 1);
    ASSERT_EQ(gradient.shape(), shapes[input]);
    for (int64_t i = 0; i < gradient.size(); ++i) {
      double& element = inputs[input].values<double>()[i];
      const double kept = std::exchange(element, element + kStep), above = weighted_sum();
      element = kept - kStep;
      const double below = weighted_sum();
      element = kept;
      EXPECT_NEAR(gradient.FloatAt(i), (above - below) / (2 * kStep), 1e-6) << "input " << input << ", element " << i;
    }
  }
}

void ExpectRight(const Op& op, const std::vector<Extents>& shapes, double least = 0.1) {
  SCOPED_TRACE(op.name());
  for (const bool is_symbolic : {false, true}) ExpectDifferences(Applying(op, shapes, is_symbolic), shapes, least);
}

TEST(Gradient, Elementwise) {
  for (int i = 0; i <= static_cast<int>(Fn::kPow); ++i) {
    const Fn fn = static_cast<Fn>(i);
    SCOPED_TRACE(NameOf(fn));
    ExpectRight(Elementwise{fn}, fn < Fn::kAdd ? std::vector<Extents>{{3}} : std::vector<Extents>{{2, 1}, {3}},
                fn == Fn::kAcosh ? 1.1 : 0.1);
  }
  for (const Fn fn : {Fn::kAbs, Fn::kRelu, Fn::kGelu, Fn::kGeluTanh, Fn::kSilu, Fn::kSoftplus})
    ExpectRight(Elementwise{fn}, {{5}}, -0.4);
}

TEST(Gradient, SiluOfAHugeNumberHasSlopeOne) {
  const Function silu = Applying(Elementwise{Fn::kSilu}, {{}}, false);
  const Array x = Array::Of<double>(kFloat64, {}, {1e17});
  EXPECT_EQ(Interpret(*Differentiate(silu, FloatParameters(silu), 0), {x})->at(1).FloatAt(0), 1);
}

TEST(Gradient, AnExtentThatOnlyARunShowsToBeStretched) {
  Builder builder;
  const Value x = builder.AddParam("x", TensorType{kFloat64, {2, builder.AddSymbol("n")}});
  const Value y = builder.AddParam("y", TensorType{kFloat64, {3}});
  const Function product = builder.Finish({{"z", builder.Apply(Elementwise{Fn::kMul}, {x, y})}});
  ExpectDifferences(product, {{2, 1}, {3}});
  ExpectDifferences(product, {{2, 3}, {3}});
}

TEST(Gradient, Movement) {
  ExpectRight(Transpose{{2, 0, 1}}, {{2, 3, 2}});
  ExpectRight(Slice{{1, 4}, {2, 3}, {1, -2}}, {{3, 5}});
  ExpectRight(Tile{{2, 3}}, {{2, 2}});
  ExpectRight(Concat{1}, {{2, 1}, {2, 3}, {2, 2}});
  ExpectRight(BroadcastTo{{2, 3, 1}}, {{1, 2}});
  ExpectRight(Trilu{}, {{3, 3}});
  ExpectRight(Pad{{1, -1}, {0, 2}}, {{2, 3}, {}});
  for (const PadMode mode : {PadMode::kReflect, PadMode::kEdge, PadMode::kWrap})
    ExpectRight(Pad{{1, 2}, {0, 2}, mode}, {{2, 3}});
}

TEST(Gradient, Reductions) {
  for (const Reduction reduction :
       {Reduction::kSum, Reduction::kMean, Reduction::kProduct, Reduction::kMin, Reduction::kMax}) {
    ExpectRight(Reduce{reduction, {0, 2}}, {{2, 2, 3}});
    ExpectRight(Reduce{reduction, {0}}, {{3}});
  }
  ExpectRight(CumSum{1, true}, {{2, 3}});
  for (const bool log : {false, true}) ExpectRight(Softmax{0, log}, {{3, 2}});
  ExpectRight(LayerNorm{1}, {{2, 2, 3}, {3}, {2, 1}});
}

TEST(Gradient, Matmul) {
  ExpectRight(Matmul{}, {{2, 2, 3}, {3, 2}});
  ExpectRight(Matmul{}, {{2, 1, 1, 3}, {2, 3, 2}});
  ExpectRight(Matmul{}, {{3}, {2, 3, 2}});
  ExpectRight(Matmul{}, {{2, 2, 3}, {3}});
  ExpectRight(Matmul{}, {{3}, {3}});
}

TEST(Gradient, Windows) {
  const Window strided = {{2}, {}, {1}, {0}}, dilated = {{2, 1}, {2, 1}, {0, 1}, {2, 0}};
  ExpectRight(Conv{strided}, {{2, 5, 2}, {3, 2, 3}});
  ExpectRight(Conv{strided, 2}, {{1, 5, 2}, {2, 1, 3}});
  ExpectRight(Conv{dilated, 2}, {{1, 4, 2, 4}, {4, 2, 2, 2}});
  ExpectRight(ConvTranspose{{{2}, {}, {1}, {-1}}, 2}, {{2, 3, 2}, {2, 2, 3}});
  for (const bool ceil_mode : {false, true}) {
    ExpectRight(MaxPool{{3}, strided, ceil_mode}, {{2, 5, 2}});
    ExpectRight(SumPool{{2, 2}, dilated, ceil_mode}, {{1, 4, 2, 2}});
    for (const bool counts : {false, true}) ExpectRight(AveragePool{{3}, strided, ceil_mode, counts}, {{1, 5, 2}});
  }
  ExpectRight(Windows{{2, 2}, dilated}, {{1, 4, 2, 2}});
  ExpectRight(OverlapAdd{{5}, {3}, strided}, {{2, 2, 6}});
}

TEST(Gradient, SaysWhatItCannotDo) {
  const auto complaint = [](const std::vector<std::string>& parameters, int result) {
    return Differentiate(Applying(Determinant{}, {{2, 2}}), parameters, result).status().ToString();
  };
  EXPECT_THAT(complaint({"x0"}, 0), HasSubstr("has no gradient by its input 0"));
  EXPECT_THAT(complaint({"w"}, 0), HasSubstr("no parameter `w`; its floats are: x0"));
  EXPECT_THAT(complaint({"x0", "x0"}, 0), HasSubstr("named twice"));
  EXPECT_THAT(complaint({"x0"}, 1), HasSubstr("no result number 1"));
}

}  // namespace
}  // namespace kiln::relax
