#include "tools/tune/kernel_tuner.h"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "absl/time/clock.h"
#include "ir/node/status.h"
#include "ir/parallel/parallel_for.h"
#include "tools/driver/pipeline.h"
#include "tools/driver/tuned_rules.h"
#include "tools/run/gather_inputs.h"
#include "tools/tune/duel.h"

namespace kiln::tune {
namespace {

using driver::TuningRecord;
using driver::Verdict;

constexpr double kSampleMilliseconds = 2;
constexpr double kHopeless = 0.8;
constexpr int kRoundsForLeader = 4;
constexpr size_t kCheckedOnResuming = 4;
constexpr int kMostEmptyRounds = 3;
constexpr double kLeastGain = 1.01;
constexpr double kBuildTimeouts = 6;  // A compiler for GPUs may take many seconds.
constexpr int kMostLossesInARow = 3;  // Of the device.
constexpr int64_t kMostRepeatsInRound = 64;

absl::StatusOr<double> Time(run::Runner& runner, runtime::Sampling sampling) {
  KILN_ASSIGN_OR_RETURN(const KernelTimes times, TimeKernels(runner, sampling));
  return Total(times);
}

}  // namespace

double SpeedupOf(const TuningRecord& record) {
  return record.milliseconds > 0 ? record.rules_milliseconds / record.milliseconds : 1;
}

KernelTuner::KernelTuner(const Workshop& workshop, Task task, uint64_t seed, bool from_scratch)
    : workshop_(workshop),
      task_(std::move(task)),
      by_rules_(driver::ScheduleByRules(task_.kernel, workshop.target, own_)),
      digest_by_rules_(driver::DigestOf(by_rules_)),
      blank_{.verdict = Verdict::kFailed,
             .kernel = driver::DigestOf(task_.kernel),
             .target = workshop.target.ToStringWithCaches(),
             .sizes = task_.sizes,
             .name = task_.kernel.name},
      search_(seed, !from_scratch, workshop.pins),
      best_speedup_(from_scratch ? 0 : 1) {
  search_.LearnOptions(own_.options());
  if (from_scratch) return;
  schedules_.insert(driver::DigestOfSchedules(by_rules_, by_rules_));
  search_.Observe(own_.made(), 1);
}

bool KernelTuner::has_more() const {
  return !own_.made().empty() && obstacle_.empty() && empty_rounds_ < kMostEmptyRounds;
}

int64_t KernelTuner::Resume(const std::vector<TuningRecord>& records) {
  // A failure alone may have been the machine's, and so is tried again. One after a measurement was in the model.
  std::map<std::string, TuningRecord> latest;
  std::set<std::string> measured;
  for (const TuningRecord& record : records) {
    if (!IsOwnTrial(record)) continue;
    if (record.verdict == Verdict::kMeasured) measured.insert(record.schedule);
    TuningRecord& kept = latest.try_emplace(record.schedule, record).first->second;
    if (record.time > kept.time) kept = record;
  }
  std::vector<TuningRecord> trials;
  for (const auto& [schedule, record] : latest) {
    if (record.verdict != Verdict::kFailed || measured.contains(schedule)) trials.push_back(record);
  }

  // Scheduling all again would take as long as a part of the search, so only the leaders are checked in full.
  std::ranges::stable_sort(trials, std::greater(), SpeedupOf);
  size_t checked = 0;
  const size_t stale = std::erase_if(trials, [&](const TuningRecord& trial) {
    if (!trial.schedule.starts_with(digest_by_rules_) || (checked < kCheckedOnResuming && !IsCurrent(trial)))
      return true;
    ++checked;
    return false;
  });
  std::ranges::stable_sort(trials, {}, &TuningRecord::time);
  for (const TuningRecord& trial : trials) {
    schedules_.insert(trial.schedule);
    Note(trial);
  }
  return static_cast<int64_t>(stale);
}

void KernelTuner::Absorb(const std::vector<TuningRecord>& records) {
  for (const TuningRecord& record : records) {
    const bool counts =
        IsOwnTrial(record) && record.verdict != Verdict::kFailed && record.schedule.starts_with(digest_by_rules_);
    if (counts && schedules_.insert(record.schedule).second) Note(record);
  }
}

bool KernelTuner::IsOwnTrial(const TuningRecord& record) const {
  return record.kernel == blank_.kernel && record.target == blank_.target && record.sizes == blank_.sizes &&
         record.verdict != Verdict::kChosen && workshop_.pins.Allow(record.decisions, own_.made());
}

bool KernelTuner::IsCurrent(const TuningRecord& record) const {
  tir::Decisions decisions(record.decisions);
  const tir::PrimFunc tuned = driver::ScheduleByRules(task_.kernel, workshop_.target, decisions);
  return record.schedule == driver::DigestOfSchedules(by_rules_, tuned);
}

std::vector<TuningRecord> KernelTuner::Ranking() const {
  std::vector<TuningRecord> measured = trials_;
  std::erase_if(measured, [](const TuningRecord& trial) { return trial.verdict != Verdict::kMeasured; });
  std::ranges::stable_sort(measured, std::greater(), SpeedupOf);
  return measured;
}

absl::Status KernelTuner::RunRound(int64_t most, rpc::Deadline deadline) {
  if (!std::exchange(has_built_rules_, true)) {
    KILN_ASSIGN_OR_RETURN(Build build, StartBuild(by_rules_, workshop_.PathOf(blank_.kernel)));
    const absl::Status built = build.Finish(workshop_.is_interrupted);
    if (!workshop_.is_interrupted()) obstacle_ = built.message();
    if (!built.ok()) return absl::OkStatus();
  }
  KILN_ASSIGN_OR_RETURN(std::vector<Candidate> candidates, BuildCandidates(most));
  empty_rounds_ = candidates.empty() ? empty_rounds_ + 1 : 0;
  return MeasureAll(absl::MakeSpan(candidates), deadline);
}

// In one session, and the rest in another if a candidate ends that.
absl::Status KernelTuner::MeasureAll(absl::Span<Candidate> candidates, rpc::Deadline deadline) {
  while (!candidates.empty() && !deadline.has_passed() && obstacle_.empty()) {
    KILN_ASSIGN_OR_RETURN(Bench bench, Bench::Open(workshop_.bench, workshop_.is_interrupted));
    absl::StatusOr<Reference> reference = LoadReference(bench);
    absl::Status outcome = reference.status();
    while (reference.ok() && !candidates.empty() && !deadline.has_passed() && !bench.has_ended()) {
      TuningRecord& record = candidates.front().record;
      outcome = record.error.empty() ? Measure(bench, *reference, candidates.front()) : Error(record.error);
      if (bench.is_lost() || workshop_.is_interrupted()) break;
      record.error = outcome.message();
      record.time = absl::ToUnixMicros(absl::Now());
      KILN_RETURN_IF_ERROR(driver::AppendRecords(workshop_.records, {record}));
      Note(record);
      candidates.remove_prefix(1);
      losses_in_a_row_ = 0;
    }
    if (workshop_.is_interrupted()) break;
    if (bench.is_lost() && ++losses_in_a_row_ == kMostLossesInARow) return outcome;
    if (!bench.is_lost() && !reference.ok()) obstacle_ = outcome.message();
  }
  return absl::OkStatus();
}

absl::StatusOr<KernelTuner::Reference> KernelTuner::LoadReference(Bench& bench) const {
  bench.Allow(workshop_.timeout_seconds);
  KILN_ASSIGN_OR_RETURN(run::Runner runner, bench.Load(workshop_.PathOf(blank_.kernel)));
  KILN_ASSIGN_OR_RETURN(run::GatheredInputs inputs, run::GatherInputs(runner.entry().inputs, {}));
  KILN_ASSIGN_OR_RETURN(std::vector<run::Value> outputs, OutputsOf(runner, inputs.values));
  KILN_ASSIGN_OR_RETURN(const double milliseconds, Time(runner, {3, 1}));
  return Reference{std::move(runner), std::move(inputs.values), std::move(outputs), milliseconds};
}

absl::StatusOr<std::vector<KernelTuner::Candidate>> KernelTuner::BuildCandidates(int64_t most) {
  std::vector<Candidate> candidates;
  size_t finished = 0;
  const auto finish_next = [&] {
    Candidate& candidate = candidates[finished++];
    candidate.record.error = candidate.build->Finish(workshop_.is_interrupted).message();
  };
  int64_t repeats = 0;
  for (const tir::DecisionValues& proposal : search_.Propose()) {
    if (std::ssize(candidates) == most || repeats == kMostRepeatsInRound || workshop_.is_interrupted()) break;
    search_.Dismiss(proposal);
    tir::Decisions decisions(proposal);
    const tir::PrimFunc scheduled = driver::ScheduleByRules(task_.kernel, workshop_.target, decisions);
    search_.LearnOptions(decisions.options());
    Candidate candidate = {blank_, workshop_.PathOf(absl::StrCat("candidate", candidates.size()))};
    candidate.record.decisions = decisions.made();
    candidate.record.schedule = driver::DigestOfSchedules(by_rules_, scheduled);
    if (!workshop_.pins.Allow(decisions.made(), own_.made()) || !schedules_.insert(candidate.record.schedule).second) {
      ++repeats;
      continue;
    }
    if (std::cmp_equal(candidates.size() - finished, UsableCpus())) finish_next();
    KILN_ASSIGN_OR_RETURN(candidate.build, StartBuild(scheduled, candidate.artifact));
    candidates.push_back(std::move(candidate));
  }
  while (finished < candidates.size()) finish_next();
  return candidates;
}

absl::StatusOr<Build> KernelTuner::StartBuild(const tir::PrimFunc& scheduled, const std::string& artifact) const {
  const driver::CompileOptions options = {.target = workshop_.compile.target, .runs_here = workshop_.compile.runs_here};
  return Build::Start([&] { return driver::CompileModule(task_.ModuleWith(scheduled), artifact, options); },
                      kBuildTimeouts * workshop_.timeout_seconds);
}

absl::Status KernelTuner::Measure(Bench& bench, Reference& reference, Candidate& candidate) const {
  TuningRecord& record = candidate.record;
  bench.Allow(workshop_.timeout_seconds);
  KILN_ASSIGN_OR_RETURN(run::Runner runner, bench.Load(candidate.artifact));
  KILN_ASSIGN_OR_RETURN(const std::vector<run::Value> outputs, OutputsOf(runner, reference.inputs));
  if (absl::Status agreement = CheckAgree(outputs, reference.outputs, 1); !agreement.ok()) {
    record.verdict = Verdict::kWrong;
    return agreement;
  }
  const int64_t number = RunsIn(kSampleMilliseconds, reference.milliseconds);
  KILN_ASSIGN_OR_RETURN(record.milliseconds, Time(runner, {3, number}));
  if (reference.milliseconds > kHopeless * record.milliseconds) {
    KILN_ASSIGN_OR_RETURN(reference.milliseconds, Time(reference.runner, {3, number}));
  }
  record.rules_milliseconds = reference.milliseconds;
  if (SpeedupOf(record) > best_speedup_) {
    // Among hundreds of trials, the lucky ones would otherwise lead.
    Duel duel;
    bench.Allow(2 * kRoundsForLeader * workshop_.timeout_seconds);
    KILN_RETURN_IF_ERROR(Fight(reference.runner, runner, kRoundsForLeader, number, duel));
    record.rules_milliseconds = duel.whole.before();
    record.milliseconds = duel.whole.before() / duel.whole.speedup();
  }
  record.verdict = Verdict::kMeasured;
  return absl::OkStatus();
}

void KernelTuner::Note(const TuningRecord& trial) {
  const double speedup = trial.verdict == Verdict::kMeasured ? SpeedupOf(trial) : 0;
  search_.Observe(trial.decisions, speedup > 0 ? std::optional(1 / speedup) : std::nullopt);
  trials_.push_back(trial);
  trials_since_gain_ = speedup > kLeastGain * best_speedup_ ? 0 : trials_since_gain_ + 1;
  best_speedup_ = std::max(best_speedup_, speedup);
}

}  // namespace kiln::tune
