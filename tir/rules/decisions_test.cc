#include "tir/rules/decisions.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace kiln::tir {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;

TEST(Decisions, TakeTheNearestOptionOrElseTheRulesOwn) {
  Decisions decisions({{"tile1.rows", 7}, {"tile1.rows+", 1}, {"tile1.fixed", 9}});
  decisions.Begin("tile");
  EXPECT_EQ(decisions.Choose("rows", 3, {1, 8}), 3);
  decisions.Begin("tile");
  EXPECT_EQ(decisions.Choose("rows", 3, {1, 8}), 8);
  EXPECT_EQ(decisions.Choose("rows", 3, {1, 8}), 1);
  EXPECT_EQ(decisions.Choose("fixed", 2, {}), 2);
  EXPECT_THAT(decisions.made(), ElementsAre(Pair("tile0.rows", 3), Pair("tile1.rows", 8), Pair("tile1.rows+", 1)));
  EXPECT_THAT(decisions.options().at("tile0.rows"), ElementsAre(1, 3, 8));
}

TEST(Decisions, PickTheBestPlanThatIsLeft) {
  const std::vector<std::vector<int64_t>> plans = {{2, 6}, {3, 4}, {2, 5}, {3, 1}};
  EXPECT_EQ(Decisions().Pick({"a", "b"}, plans), 0);
  EXPECT_EQ(Decisions(DecisionValues{{"a", 3}}).Pick({"a", "b"}, plans), 1);
  EXPECT_EQ(Decisions(DecisionValues{{"b", 1}}).Pick({"a", "b"}, plans), 2);
}

}  // namespace
}  // namespace kiln::tir
