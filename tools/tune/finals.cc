#include "tools/tune/finals.h"

#include <utility>

#include "ir/node/status.h"

namespace kiln::tune {
namespace {

using driver::TuningRecord;

constexpr double kMarginOfKernel = 0.015;
constexpr double kMarginOfModel = 0.002;

bool IsFaultOfChoices(const absl::Status& status) {
  return absl::IsFailedPrecondition(status) || absl::IsAborted(status);
}

class Judge {
 public:
  explicit Judge(Challenge challenge) : challenge_(challenge) {}

  // One schedule for each of several kernels. If the model fails, halves of them run until the culprits are found.
  absl::Status RunHeat(const Choices& heat) {
    const absl::StatusOr<Duel> duel = challenge_(heat, kRoundsOfHeat);
    if (duel.ok()) {
      for (const TuningRecord& finalist : heat) Score(finalist, duel->kernels.at(finalist.name));
      return absl::OkStatus();
    }
    if (!IsFaultOfChoices(duel.status())) return duel.status();
    if (heat.size() == 1) {
      TuningRecord& culprit = finals_.culprits.emplace_back(heat[0]);
      culprit.verdict = absl::IsAborted(duel.status()) ? driver::Verdict::kFailed : driver::Verdict::kWrong;
      culprit.error = absl::StrCat("in the model: ", duel.status().message());
      finals_.notes.push_back(absl::StrCat("a schedule of `", culprit.name, "` is dropped, for ", culprit.error));
      return absl::OkStatus();
    }
    const auto middle = heat.begin() + std::ssize(heat) / 2;
    KILN_RETURN_IF_ERROR(RunHeat({heat.begin(), middle}));
    return RunHeat({middle, heat.end()});
  }

  absl::StatusOr<Finals> RunFinal() && {
    Choices leaders;
    for (const auto& [name, leader] : leaders_) leaders.push_back(leader.record);
    if (leaders.empty()) return std::move(finals_);
    absl::StatusOr<Duel> duel = challenge_(leaders, kRoundsOfFinal);
    if (!duel.ok() && !IsFaultOfChoices(duel.status())) return duel.status();
    if (!duel.ok() || !duel->whole.ShowGain(kMarginOfModel)) {
      finals_.notes.push_back(
          absl::StrCat("some kernels gained, but none is chosen, since together ",
                       duel.ok() ? "they did not clearly speed up the model" : "they fail: ", duel.status().message()));
      return std::move(finals_);
    }
    for (TuningRecord& leader : leaders) {
      const Rounds& rounds = duel->kernels.at(leader.name);
      leader.milliseconds = rounds.after();
      leader.rules_milliseconds = rounds.before();
      if (rounds.ShowGain(0)) finals_.winners.emplace(leader.name, leader);
    }
    if (!finals_.winners.empty()) finals_.duel = *std::move(duel);
    return std::move(finals_);
  }

 private:
  struct Leader {
    TuningRecord record;
    double speedup;
  };

  void Score(const TuningRecord& finalist, const Rounds& rounds) {
    if (Rounds{rounds.second, rounds.first}.ShowGain(0)) finals_.slower.push_back(finalist);
    if (!rounds.ShowGain(kMarginOfKernel)) return;
    Leader& leader = leaders_[finalist.name];
    if (rounds.speedup() > leader.speedup) leader = {finalist, rounds.speedup()};
  }

  Challenge challenge_;
  std::map<std::string, Leader> leaders_;
  Finals finals_;
};

}  // namespace

absl::StatusOr<Finals> HoldFinals(const std::vector<Choices>& finalists, Challenge challenge) {
  Judge judge(challenge);
  for (size_t place = 0; place < kHeats; ++place) {
    Choices heat;
    for (const Choices& of_kernel : finalists) {
      if (place < of_kernel.size()) heat.push_back(of_kernel[place]);
    }
    if (!heat.empty()) KILN_RETURN_IF_ERROR(judge.RunHeat(heat));
  }
  return std::move(judge).RunFinal();
}

}  // namespace kiln::tune
