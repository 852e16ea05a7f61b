#include <cmath>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "runtime/llm/kiln_llm.h"

namespace {

using testing::DoubleNear;
using testing::HasSubstr;
using testing::Pointwise;

std::vector<double> Frequencies(KilnLlmSampling sampling, bool varies_seed = false) {
  constexpr int kDraws = 40'000;
  const std::vector<float> logits = {std::log(0.1F), std::log(0.4F), -INFINITY, std::log(0.2F), std::log(0.3F)};
  std::vector<double> frequencies(logits.size());
  sampling.size = sizeof sampling;
  for (int draw = 0; draw < kDraws; ++draw) {
    int32_t token = -1;
    if (varies_seed) sampling.seed = draw;
    EXPECT_EQ(KilnLlmSample(logits.data(), std::ssize(logits), &sampling, varies_seed ? 0 : draw, &token), 0);
    frequencies.at(token) += 1.0 / kDraws;
  }
  return frequencies;
}

auto Near(const std::vector<double>& expected) { return Pointwise(DoubleNear(0.01), expected); }

TEST(Sample, FollowsTheDistribution) {
  EXPECT_THAT(Frequencies({}), Near({0, 1, 0, 0, 0}));
  EXPECT_THAT(Frequencies({.temperature = 1}), Near({0.1, 0.4, 0, 0.2, 0.3}));
  EXPECT_THAT(Frequencies({.temperature = 1}, /*varies_seed=*/true), Near({0.1, 0.4, 0, 0.2, 0.3}));
  EXPECT_THAT(Frequencies({.temperature = 0.5}), Near({1 / 30.0, 16 / 30.0, 0, 4 / 30.0, 9 / 30.0}));
  EXPECT_THAT(Frequencies({.temperature = 1e-320}), Near({0, 1, 0, 0, 0}));
}

TEST(Sample, KeepsTheLikeliest) {
  EXPECT_THAT(Frequencies({.temperature = 1, .top_k = 2}), Near({0, 4 / 7.0, 0, 0, 3 / 7.0}));
  EXPECT_THAT(Frequencies({.temperature = 1, .top_p = 0.75}), Near({0, 4 / 9.0, 0, 2 / 9.0, 3 / 9.0}));
  EXPECT_THAT(Frequencies({.temperature = 1, .top_k = 3, .top_p = 0.75}), Near({0, 4 / 7.0, 0, 0, 3 / 7.0}));
  EXPECT_THAT(Frequencies({.temperature = 1, .top_p = 1e-9}), Near({0, 1, 0, 0, 0}));
}

TEST(Sample, RefusesWhatIsNoDistribution) {
  int32_t token = 0;
  for (const std::vector<float>& logits :
       std::vector<std::vector<float>>{{1, NAN, 2}, {INFINITY, 0}, {-INFINITY}, {}}) {
    EXPECT_EQ(KilnLlmSample(logits.data(), std::ssize(logits), nullptr, 0, &token), kKilnValueError);
  }
  const float logit = 0;
  const KilnLlmSampling sampling = {.size = sizeof sampling, .temperature = 1, .top_p = 1.5};
  EXPECT_EQ(KilnLlmSample(&logit, 1, &sampling, 0, &token), kKilnValueError);
  EXPECT_THAT(KilnLlmLastError(), HasSubstr("top_p"));
}

}  // namespace
