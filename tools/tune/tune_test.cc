#include <unistd.h>

#include <cmath>
#include <csignal>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "ir/node/status.h"
#include "tools/tune/bench.h"
#include "tools/tune/build.h"
#include "tools/tune/duel.h"

namespace kiln::tune {
namespace {

using ::testing::HasSubstr;

absl::Status Built(const std::function<absl::Status()>& compile, double seconds = 60) {
  return Build::Start(compile, seconds)->Finish(nullptr);
}

TEST(Build, TellsHowItsProcessEnded) {
  EXPECT_TRUE(Built([] { return absl::OkStatus(); }).ok());
  EXPECT_EQ(Built([] { return Error("no room"); }).message(), "no room");
  EXPECT_THAT(Built([] { return Error(raise(SIGTERM)); }).message(), HasSubstr("was ended by signal 15"));
  EXPECT_THAT(Built([] { return Error(pause()); }, 0.1).message(), HasSubstr("timed out"));
}

TEST(CheckAgree, AllowsOnlyRounding) {
  const auto floats = [](float last) { return run::Value(Array::Of<float>(kFloat32, {3}, {1, NAN, last})); };
  const auto ints = [](int32_t value) { return run::Value(Array::Of<int32_t>(kInt32, {1}, {value})); };
  EXPECT_TRUE(CheckAgree({floats(2.00001F)}, {floats(2)}, 1).ok());
  EXPECT_THAT(CheckAgree({floats(2.001F)}, {floats(2)}, 1).message(), HasSubstr("element [2]"));
  EXPECT_FALSE(CheckAgree({floats(NAN)}, {floats(2)}, 1).ok());
  EXPECT_FALSE(CheckAgree({ints(1'000'001)}, {ints(1'000'000)}, 10).ok());
}

TEST(Rounds, ShowAGainOnlyIfMostOfThemDo) {
  EXPECT_TRUE((Rounds{{10, 20, 10, 10}, {9, 18, 9, 30}}.ShowGain(0.05)));
  EXPECT_FALSE((Rounds{{10, 20, 10, 10}, {9, 18, 9, 30}}.ShowGain(0.2)));
  EXPECT_FALSE((Rounds{{10, 10, 10, 10}, {1, 1, 10, 11}}.ShowGain(0)));
}

}  // namespace
}  // namespace kiln::tune
