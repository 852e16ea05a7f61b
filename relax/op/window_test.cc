#include <cstdint>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "gtest/gtest.h"
#include "relax/op/conv.h"
#include "relax/op/pool.h"
#include "relax/op/testing.h"
#include "relax/op/winograd.h"
#include "tir/interpret/testing.h"

namespace kiln::relax {
namespace {

using testing::HasSubstr;

// A convolution in two dimensions, from `input` to `output`, both with channels last.
struct Layer {
  Extents input, weights, output;
  Conv conv;
};

const std::vector<Layer>& Layers() {
  static const std::vector<Layer> layers = {
      {{2, 4, 5, 3}, {2, 3, 1, 1}, {2, 4, 5, 2}, {}},
      {{1, 5, 7, 2}, {4, 2, 3, 2}, {1, 3, 3, 4}, {{{2, 2}, {1, 3}, {1, 0}, {1, 1}}}},
      {{1, 4, 4, 5}, {5, 1, 3, 3}, {1, 4, 4, 5}, {{{}, {}, {1, 1}, {1, 1}}, 5}},
      {{1, 4, 4, 2}, {6, 1, 2, 2}, {1, 3, 3, 6}, {{}, 2}},
      {{2, 5, 3, 4}, {6, 2, 2, 1}, {2, 2, 3, 6}, {{{3, 1}}, 2}},
  };
  return layers;
}

// Calls `visit` with the flat positions in the input, the weights and the output of each product.
void ForEachProduct(const Layer& layer, absl::FunctionRef<void(int64_t, int64_t, int64_t)> visit) {
  const auto& [x, w, y, conv] = layer;
  const Window& window = conv.window;
  for (int64_t output = 0; output < y[0] * y[1] * y[2] * y[3]; ++output) {
    const int64_t channel = output % y[3];
    const int64_t place = output / y[3];
    const int64_t taps = w[1] * w[2] * w[3];
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t row = place / y[2] % y[1] * window.Stride(0) + tap / w[3] % w[2] * window.Dilation(0) -
                          window.Before(0).AsInt().value_or(0);
      const int64_t column =
          place % y[2] * window.Stride(1) + tap % w[3] * window.Dilation(1) - window.Before(1).AsInt().value_or(0);
      if (row < 0 || row >= x[1] || column < 0 || column >= x[2]) continue;
      const int64_t source = channel / (w[0] / conv.groups) * w[1] + tap / (w[2] * w[3]);
      visit(((place / (y[1] * y[2]) * x[1] + row) * x[2] + column) * x[3] + source, channel * taps + tap, output);
    }
  }
}

TEST(WinogradConv, AgreesWithPlainLoops) {
  const Window padding = {{}, {}, {1, 2}, {1, 0}};
  const std::vector<std::pair<Extents, Layer>> cases = {
      {{4, 2}, {{2, 7, 5, 3}, {2, 3, 3, 3}, {2, 7, 5, 2}, {padding}}},
      {{2, 1}, {{1, 9, 4, 2}, {3, 2, 5, 1}, {1, 7, 6, 3}, {padding}}},
      {{3, 5}, {{1, 4, 11, 2}, {1, 2, 4, 2}, {1, 1, 10, 1}, {}}},
  };
  for (const auto& [tile, layer] : cases) {
    const Array x = tir::RandomArray(kFloat32, layer.input, 1);
    const Array w = tir::RandomArray(kFloat32, layer.weights, 2);
    std::vector<double> y(Counting(layer.output).size());
    ForEachProduct(layer,
                   [&](int64_t in, int64_t weight, int64_t out) { y[out] += x.FloatAt(in) * w.FloatAt(weight); });
    const Array transformed = ComputeStatic(WinogradWeights{tile}, {w});
    EXPECT_THAT(ComputeStatic(WinogradConv{tile, layer.conv.window}, {x, transformed}),
                IsTensor(layer.output, y, 1e-3));
  }
}

TEST(WinogradConv, RefusesWhatHasNoTransform) {
  EXPECT_THAT(ErrorOf(WinogradWeights{{3}}, {Counting({2, 2, 3})}), HasSubstr("a tile of 3 and 3 taps"));
  EXPECT_THAT(ErrorOf(WinogradConv{{2}, {{2}}}, {Counting({1, 9, 2}), Counting({4, 2, 2})}), HasSubstr("strides"));
}

TEST(Conv, AgreesWithPlainLoops) {
  for (const Layer& layer : Layers()) {
    const Array x = tir::RandomArray(kFloat32, layer.input, 1);
    const Array w = tir::RandomArray(kFloat32, layer.weights, 2);
    std::vector<double> y(Counting(layer.output).size());
    ForEachProduct(layer,
                   [&](int64_t in, int64_t weight, int64_t out) { y[out] += x.FloatAt(in) * w.FloatAt(weight); });
    EXPECT_THAT(Compute(layer.conv, {x, w}), IsTensor(layer.output, y));
  }
}

TEST(ConvTranspose, IsTheAdjointOfConv) {
  for (const Layer& layer : Layers()) {
    const Array y = tir::RandomArray(kFloat32, layer.output, 1);
    const Array w = tir::RandomArray(kFloat32, layer.weights, 2);
    std::vector<double> x(Counting(layer.input).size());
    ForEachProduct(layer,
                   [&](int64_t in, int64_t weight, int64_t out) { x[in] += y.FloatAt(out) * w.FloatAt(weight); });
    EXPECT_THAT(Compute(ConvTranspose{layer.conv.window, layer.conv.groups}, {y, w}), IsTensor(layer.input, x));
  }
}

TEST(ConvTranspose, NegativePaddingExtendsTheOutput) {
  EXPECT_THAT(Compute(ConvTranspose{{{2}, {}, {0}, {-1}}}, {Tensor({1, 2, 1}, {1, 10}), Tensor({1, 1, 3}, {1, 2, 3})}),
              IsTensor({1, 6, 1}, {1, 2, 13, 20, 30, 0}));
}

TEST(Conv, TakesOtherRanksAndAnEmptyBatch) {
  EXPECT_THAT(Compute(Conv{}, {Counting({1, 3, 1}), Tensor({1, 1, 2}, {1, 10})}), IsTensor({1, 2, 1}, {10, 21}));
  EXPECT_THAT(Compute(Conv{}, {Counting({1, 2, 2, 2, 1}), Counting({1, 1, 2, 2, 2})}),
              IsTensor({1, 1, 1, 1, 1}, {140}));
  EXPECT_THAT(Compute(Conv{}, {Counting({0, 3, 1}), Counting({1, 1, 2})}), IsTensor({0, 2, 1}, {}));
}

TEST(Conv, RejectsWhatDoesNotFit) {
  const Array x = Counting({1, 3, 4});
  EXPECT_THAT(ErrorOf(Conv{}, {x, Counting({1, 3, 1})}), HasSubstr("the weights differ: 4 and 3"));
  EXPECT_THAT(ErrorOf(Conv{{}, 2}, {x, Counting({3, 2, 1})}), HasSubstr("3 channels do not divide into 2 groups"));
  EXPECT_THAT(ErrorOf(Conv{{}, 0}, {x, Counting({1, 4, 1})}), HasSubstr("groups must be positive"));
  EXPECT_THAT(ErrorOf(Conv{}, {x, Counting({1, 4, 5})}), HasSubstr("a window of 5 does not fit"));
  EXPECT_THAT(ErrorOf(Conv{{{0}}}, {x, Counting({1, 4, 1})}), HasSubstr("strides must be from 1"));
  EXPECT_THAT(ErrorOf(Conv{{{1, 1}}}, {x, Counting({1, 4, 1})}), HasSubstr("got 2 strides for 1 spatial axes"));
}

TEST(MaxPool, IgnoresPadding) {
  const Array x = Tensor({1, 5, 1}, {-1, -5, -3, -4, -2});
  EXPECT_THAT(Compute(MaxPool{{2}, {{2}, {}, {1}, {0}}}, {x}), IsTensor({1, 3, 1}, {-1, -3, -2}));
  EXPECT_THAT(Compute(MaxPool{{2}, {{}, {2}}}, {x}), IsTensor({1, 3, 1}, {-1, -4, -2}));
  EXPECT_THAT(Compute(MaxPool{{2, 2}, {{2, 2}}}, {Counting({1, 3, 4, 2})}), IsTensor({1, 1, 2, 2}, {10, 11, 14, 15}));
}

TEST(MaxPool, CeilModeAddsOnlyWindowsThatStartInTheData) {
  EXPECT_THAT(Compute(MaxPool{{2}, {{2}}, true}, {Counting({1, 5, 1})}), IsTensor({1, 3, 1}, {1, 3, 4}));
  EXPECT_THAT(Compute(MaxPool{{1}, {{2}}, true}, {Counting({1, 4, 1})}), IsTensor({1, 2, 1}, {0, 2}));
}

TEST(AveragePool, CountsPaddingOnlyIfAsked) {
  const Array x = Tensor({1, 4, 1}, {6, 12, 18, 24});
  const Window window{{2}, {}, {1}, {1}};
  EXPECT_THAT(Compute(AveragePool{{3}, window}, {x}), IsTensor({1, 2, 1}, {9, 18}));
  EXPECT_THAT(Compute(AveragePool{{3}, window, true}, {x}), IsTensor({1, 3, 1}, {9, 18, 24}));
  EXPECT_THAT(Compute(AveragePool{{3}, window, true, true}, {x}), IsTensor({1, 3, 1}, {6, 18, 12}));
  EXPECT_THAT(Compute(AveragePool{{2}, {{}, {2}, {1}, {1}}}, {x}), IsTensor({1, 4, 1}, {12, 12, 18, 18}));
}

}  // namespace
}  // namespace kiln::relax
