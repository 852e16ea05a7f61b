#include "tools/tune/search.h"

#include <cmath>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tools/tune/cost_model.h"

namespace kiln::tune {
namespace {

using ::testing::ElementsAre;
using ::testing::FloatNear;

TEST(CostModel, LearnsFromSamples) {
  Features known;
  std::vector<float> labels;
  for (int i = 0; i < 60; ++i) {
    known.push_back({static_cast<float>(i % 6), i % 5 == 0 ? NAN : 1});
    labels.push_back((i % 6 < 3 ? 1 : 4) + (i % 5 == 0 ? 10 : 0));
  }
  EXPECT_THAT(Predict(known, labels, {{1, 1}, {5, 1}, {5, NAN}}).value(),
              ElementsAre(FloatNear(1, 0.1), FloatNear(4, 0.1), FloatNear(14, 0.1)));
}

// Of a million points, 7 are this good. Drawing 200 at random would find one once in 700 searches.
TEST(Search, FindsTheBottomOfABowl) {
  const std::set<int64_t> ten = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
  Search search(0, false);
  for (const char* name : {"a", "b", "c", "d", "e", "f"}) search.LearnOptions({{name, ten}});
  double best = INFINITY;
  for (int round = 0; round < 25; ++round) {
    const std::vector<tir::DecisionValues> proposals = search.Propose();
    for (size_t i = 0; i < 8; ++i) {
      double time = 20;
      for (const auto& [name, value] : proposals.at(i)) time += 9 - value;
      search.Observe(proposals[i], time);
      best = std::min(best, time);
    }
  }
  EXPECT_LE(best, 21);
}

TEST(Search, ProposesNothingTwice) {
  Search search(0, false);
  search.LearnOptions({{"a", {1, 2, 3}}});
  search.Observe({{"a", 1}}, std::nullopt);
  search.Dismiss({{"a", 3}});
  EXPECT_THAT(search.Propose(), ElementsAre(tir::DecisionValues{{"a", 2}}));
}

}  // namespace
}  // namespace kiln::tune
