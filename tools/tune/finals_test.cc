#include "tools/tune/finals.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace kiln::tune {
namespace {

using driver::TuningRecord;
using driver::Verdict;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::IsEmpty;
using ::testing::Pair;

// Each kernel takes 10 ms by the rules. A schedule's name says what it does, and its times are in heat and in final.
TuningRecord Finalist(const std::string& kernel, const std::string& schedule, double in_heat = 5, double in_final = 5) {
  return {.schedule = schedule, .milliseconds = in_heat, .rules_milliseconds = in_final, .name = kernel};
}

absl::StatusOr<Duel> Pretend(const Choices& choices, int rounds) {
  Duel duel;
  double total = 0;
  for (const TuningRecord& choice : choices) {
    if (choice.schedule == "wrong") return absl::FailedPreconditionError("");
    if (choice.schedule == "crashes") return absl::AbortedError("");
    if (choice.schedule == "loses the device") return absl::UnavailableError("");
    const double time = rounds == kRoundsOfHeat ? choice.milliseconds : choice.rules_milliseconds;
    duel.kernels[choice.name] = {{10}, {time}};
    total += choice.schedule == "slows its neighbours" ? 100 : time;
  }
  duel.whole = {{10.0 * choices.size()}, {total}};
  return duel;
}

auto Is(const std::string& schedule) { return Field(&TuningRecord::schedule, schedule); }

TEST(Finals, ChooseTheFastestInPlaceIfItGainsTwice) {
  const Finals finals = *HoldFinals({{Finalist("a", "good", 8), Finalist("a", "best", 6), Finalist("a", "bad", 12)},
                                     {Finalist("b", "too close", 9.9)},
                                     {Finalist("c", "lucky once", 5, 11)}},
                                    Pretend);
  EXPECT_THAT(finals.winners, ElementsAre(Pair("a", Is("best"))));
  EXPECT_THAT(finals.slower, ElementsAre(Is("bad")));
}

TEST(Finals, ChooseNothingUnlessTheModelGains) {
  const Finals finals = *HoldFinals({{Finalist("a", "good")}, {Finalist("b", "slows its neighbours")}}, Pretend);
  EXPECT_THAT(finals.winners, IsEmpty());
  EXPECT_THAT(finals.slower, IsEmpty());
}

TEST(Finals, FindTheCulpritsAndSpareTheRest) {
  const Finals finals =
      *HoldFinals({{Finalist("a", "wrong")}, {Finalist("b", "good")}, {Finalist("c", "crashes")}}, Pretend);
  EXPECT_THAT(finals.winners, ElementsAre(Pair("b", Is("good"))));
  EXPECT_THAT(finals.culprits, ElementsAre(Field(&TuningRecord::verdict, Verdict::kWrong),
                                           Field(&TuningRecord::verdict, Verdict::kFailed)));
  EXPECT_TRUE(absl::IsUnavailable(HoldFinals({{Finalist("a", "loses the device")}}, Pretend).status()));
}

}  // namespace
}  // namespace kiln::tune
