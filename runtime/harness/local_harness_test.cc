#include "runtime/harness/local_harness.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "runtime/testing/sample_artifact.h"

namespace kiln::runtime {
namespace {

using testing::FieldsAre;
using testing::HasSubstr;

TEST(Summarize, GivesTheUsualStatistics) {
  EXPECT_THAT(Summarize({9, 2, 4, 4, 5, 4, 5, 7}), FieldsAre(4.5, 5, 2, 9, 2));
  EXPECT_THAT(Summarize({3}), FieldsAre(3, 3, 3, 3, 0));
}

TEST(LocalHarness, RefusesWhatCannotBeMeasured) {
  const auto harness = LocalHarness::Load({WriteSampleArtifact("model.so")});
  ASSERT_TRUE(harness.ok());
  EXPECT_THAT((*harness)->Outputs().error().message, HasSubstr("only after a run"));
  EXPECT_THAT((*harness)->Time({0, 1}).error().message, HasSubstr("repeat must be from 1"));
  EXPECT_THAT((*harness)->Profile({1, -1}).error().message, HasSubstr("number must be from 1"));
  EXPECT_THAT((*harness)->Trace(Timeline::kMaxSpans + 1).error().message, HasSubstr("to 200000"));
}

}  // namespace
}  // namespace kiln::runtime
