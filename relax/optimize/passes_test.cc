// Tables of cases, most of which a pass must leave alone. What each pass does is in tests/passes.

#include <limits>
#include <vector>

#include "gtest/gtest.h"
#include "ir/expr/build.h"
#include "relax/op/matmul.h"
#include "relax/op/movement.h"
#include "relax/op/pool.h"
#include "relax/op/reduce.h"
#include "relax/optimize/absorb_padding.h"
#include "relax/optimize/fold_channel_scales.h"
#include "relax/optimize/recognize_activations.h"
#include "relax/optimize/recognize_layer_norm.h"
#include "relax/optimize/reduce_strength.h"
#include "relax/optimize/remove_identities.h"
#include "relax/optimize/testing.h"

namespace kiln::relax {
namespace {

constexpr double kRounding = 1e-6;

using Identities = GraphTest;

TEST_F(Identities, LookalikesStay) {
  Value x = Apply(Slice{{3}, {4}, {-1}}, {Input({4})});
  x = Apply(Fn::kDiv, {Scalar(1), Apply(Pad{{1}, {-1}}, {x})});
  EXPECT_EQ(After(RemoveIdentities, Apply(Fn::kMul, {x, Constant({1, 1}, {1})})), "slice pad div mul");
}

using Padding = GraphTest;

TEST_F(Padding, OnlyZerosAroundSpaceAreAbsorbed) {
  const auto padded_conv = [&](const Pad& pad, float fill) {
    const Value padded = Apply(pad, {Input({1, Size(), 2}), Scalar(fill)});
    return After(AbsorbPadding, Apply(Conv{{{2}, {}, {1}, {0}}}, {padded, Weight({3, 2, 2})}));
  };
  EXPECT_EQ(padded_conv({{0, 1, 0}, {0, 2, 0}}, 0), "conv");
  EXPECT_EQ(padded_conv({{0, 1, 0}, {0, 2, 0}}, 1), "pad conv");
  EXPECT_EQ(padded_conv({{0, -1, 0}, {0, 2, 0}}, 0), "pad conv");
  EXPECT_EQ(padded_conv({{1, 1, 0}, {0, 2, 0}}, 0), "pad conv");
  EXPECT_EQ(padded_conv({{0, 1, 0}, {0, 2, 0}, PadMode::kEdge}, 0), "pad conv");
}

TEST_F(Padding, AnAverageGoesOnCountingIt) {
  const auto padded = [&] { return Apply(Pad{{0, 1, 0}, {0, 1, 0}}, {Input({1, 4, 2})}); };
  EXPECT_EQ(After(AbsorbPadding, Apply(AveragePool{{3}}, {padded()})), "average_pool");
  EXPECT_EQ(After(AbsorbPadding, Apply(AveragePool{{3}, {{}, {}, {1}, {1}}}, {padded()})), "pad average_pool");
}

using Strength = GraphTest;

TEST_F(Strength, DivisionStaysWhereItMatters) {
  const Value quotient = Apply(Fn::kDiv, {Apply(Fn::kMul, {Input({32}), Scalar(41)}), Scalar(41)});
  EXPECT_EQ(After(ReduceStrength, Apply(Fn::kFloor, {Apply(Fn::kAbs, {quotient})})), "mul div abs floor");
  EXPECT_EQ(After(ReduceStrength, Apply(Fn::kDiv, {Input({8, 2}), Constant({2}, {2, 1e-40F})})), "div");
}

TEST_F(Strength, DivisionStaysBeforeAnyStepHoweverFarAhead) {
  const auto quotient = [&] { return Apply(Fn::kDiv, {Input({1, 4, 2}), Scalar(41)}); };
  const auto floor = [&](const Value& x) { return After(ReduceStrength, Apply(Fn::kFloor, {x})); };
  EXPECT_EQ(floor(Apply(MaxPool{{2}}, {quotient()})), "div max_pool floor");
  EXPECT_EQ(floor(Apply(AveragePool{{1}}, {quotient()})), "div average_pool floor");
  EXPECT_EQ(floor(Apply(Matmul{}, {quotient(), Constant({2, 2}, {0, 1, 1, 0})})), "div matmul floor");
  EXPECT_EQ(floor(Apply(Matmul{}, {quotient(), Input({2, 2})})), "div matmul floor");
  EXPECT_EQ(floor(Apply(Conv{{}, 2}, {quotient(), Constant({2, 1, 1}, {0.1F, 0.3F})})), "div conv floor");
  EXPECT_EQ(After(ReduceStrength, Apply(ArgReduce{Reduction::kMax, 1}, {quotient()})), "div arg_reduce");
  EXPECT_EQ(After(ReduceStrength, Apply(AsType{kInt32}, {quotient()})), "div astype");
  EXPECT_EQ(After(ReduceStrength, Apply(Fn::kPow, {Scalar(-2), quotient()})), "div pow");
}

TEST_F(Strength, DivisionGoesWhereAStepCannotTell) {
  const Value learned = Constant({2, 2}, {0.1F, -0.7F, 0.3F, 0.9F});
  const Value scores = Apply(Matmul{}, {Apply(Fn::kDiv, {Input({4, 2}), Scalar(41)}), learned});
  EXPECT_EQ(After(ReduceStrength, Apply(ArgReduce{Reduction::kMax, 1}, {scores})), "mul matmul arg_reduce");
  EXPECT_EQ(After(ReduceStrength, Apply(Fn::kFloor, {Apply(Fn::kDiv, {Input({8}), Scalar(0.25F)})})), "mul floor");
}

TEST_F(Strength, ALeakyReluIsNoStep) {
  const auto with_negatives = [&](Fn fn) {
    const Value x = Apply(Fn::kDiv, {Input({8}), Scalar(41)});
    const Value y = Apply(Fn::kWhere, {Apply(Fn::kLess, {x, Scalar(0)}), Apply(fn, {x, Scalar(0.1F)}), x});
    return After(ReduceStrength, y, kRounding);
  };
  EXPECT_EQ(with_negatives(Fn::kMul), "mul less mul where");
  EXPECT_EQ(with_negatives(Fn::kSub), "div less sub where");
}

class Recognition : public GraphTest {
 protected:
  Value SpeltOutNorm(const std::vector<int>& mean_axes, const std::vector<int>& variance_axes) {
    const Value x = Input({Size(), 2, 4});
    const Value centered = Apply(Fn::kSub, {x, Apply(Reduce{Reduction::kMean, mean_axes, true}, {x})});
    const Value variance =
        Apply(Reduce{Reduction::kMean, variance_axes, true}, {Apply(Fn::kMul, {centered, centered})});
    const Value norm = Apply(Fn::kDiv, {centered, Apply(Fn::kSqrt, {Apply(Fn::kAdd, {variance, Scalar(0.1F)})})});
    return Apply(Fn::kAdd, {Apply(Fn::kMul, {Weight({4}), norm}), Weight({4})});
  }

  Value Times(const Value& x, float factor) { return Apply(Fn::kMul, {x, Scalar(factor)}); }
  Value Gate(Fn fn, const Value& argument) { return Apply(Fn::kAdd, {Apply(fn, {argument}), Scalar(1)}); }
};

TEST_F(Recognition, LayerNorm) {
  EXPECT_EQ(After(RecognizeLayerNorm, SpeltOutNorm({2}, {2}), kRounding), "layer_norm");
  EXPECT_EQ(After(RecognizeLayerNorm, SpeltOutNorm({2, 1}, {1, 2}), kRounding), "layer_norm");
  EXPECT_EQ(After(RecognizeLayerNorm, SpeltOutNorm({1}, {1})), "reduce sub mul reduce add sqrt div mul add");
  EXPECT_EQ(After(RecognizeLayerNorm, SpeltOutNorm({2}, {1, 2})), "reduce sub mul reduce add sqrt div mul add");
}

TEST_F(Recognition, Gelu) {
  const auto gelu = [&](float scale) {
    const Value x = Input({16});
    return Times(Apply(Fn::kMul, {x, Gate(Fn::kErf, Times(x, scale))}), 0.5F);
  };
  EXPECT_EQ(After(RecognizeActivations, gelu(0.70710678F), kRounding), "gelu");
  EXPECT_EQ(After(RecognizeActivations, gelu(0.7F)), "mul erf add mul mul");
}

class ChannelScales : public GraphTest {
 protected:
  Value BatchNorm(const Value& x) {
    return Apply(Fn::kAdd, {Apply(Fn::kMul, {Apply(Fn::kSub, {x, Weight({4})}), Weight({1, 4})}), Weight({4})});
  }
};

TEST_F(ChannelScales, FoldIntoEachKindOfLayer) {
  EXPECT_EQ(After(FoldChannelScales, BatchNorm(Apply(Conv{{}, 2}, {Input({1, 5, 4}), Weight({4, 2, 3})}))), "conv add");
  EXPECT_EQ(After(FoldChannelScales, BatchNorm(Apply(ConvTranspose{}, {Input({1, 5, 4}), Weight({4, 4, 2})}))),
            "conv_transpose add");
  EXPECT_EQ(After(FoldChannelScales, BatchNorm(Apply(Matmul{}, {Input({4, 4}), Weight({4, 4})}))), "matmul add");
}

TEST_F(ChannelScales, OthersStay) {
  const auto layer = [&] { return Apply(Matmul{}, {Input({2, 3}), Weight({3, 2})}); };
  EXPECT_EQ(After(FoldChannelScales, Apply(Fn::kMul, {layer(), Weight({2, 1})})), "matmul mul");
  EXPECT_EQ(After(FoldChannelScales, Apply(Fn::kSub, {Weight({2}), layer()})), "matmul sub");
  const float infinity = std::numeric_limits<float>::infinity();
  EXPECT_EQ(After(FoldChannelScales, Apply(Fn::kMul, {layer(), Constant({2}, {1, infinity})})), "matmul mul");
  const Value shared = layer();
  EXPECT_EQ(After(FoldChannelScales, Apply(Fn::kMax, {Apply(Fn::kMul, {shared, Weight({2})}), shared})),
            "matmul mul max");
}

}  // namespace
}  // namespace kiln::relax
