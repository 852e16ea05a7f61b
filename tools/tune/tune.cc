#include "tools/tune/tune.h"

#include <algorithm>
#include <cmath>
#include <csignal>
#include <deque>
#include <filesystem>
#include <functional>
#include <set>
#include <utility>

#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "ir/node/status.h"
#include "ir/parallel/parallel_for.h"
#include "rpc/client/machine_target.h"
#include "rpc/server/session_folder.h"
#include "runtime/cpu/clock.h"
#include "tools/driver/tuned_rules.h"
#include "tools/tune/cost_model.h"
#include "tools/tune/feed.h"
#include "tools/tune/finals.h"
#include "tools/tune/kernel_tuner.h"

namespace kiln::tune {
namespace {

using driver::TuningRecord;
using driver::Verdict;

constexpr double kDefaultSeconds = 300;
constexpr double kLeastSpeedupOfFinalist = 0.99;  // A little slower alone may be faster in place.
constexpr int kLeastTrialsInRound = 8;

volatile std::sig_atomic_t is_interrupted = 0;

// Gives what was there before.
struct sigaction CatchOneInterrupt() {
  struct sigaction before = {};
  sigaction(SIGINT, nullptr, &before);
  struct sigaction catching = {};
  catching.sa_handler = [](int) { is_interrupted = 1; };
  catching.sa_flags = SA_RESETHAND | SA_RESTART;
  if (before.sa_handler != SIG_IGN) sigaction(SIGINT, &catching, nullptr);
  return before;
}

class Tuning {
 public:
  Tuning(const TuneOptions& options, const Workshop& workshop, const Subject& subject, int64_t start)
      : options_(options), workshop_(workshop), subject_(subject), start_(start), feed_(workshop.records) {
    for (const Task& task : subject.tasks()) {
      if (!subject.times().contains(task.kernel.name)) continue;
      tuners_.emplace_back(workshop, task, options.seed + tuners_.size(), options.from_scratch);
    }
  }

  absl::StatusOr<TuneReport> Run() {
    report_ = {.target = workshop_.compile.target};
    KILN_RETURN_IF_ERROR(CheckPins());
    KILN_RETURN_IF_ERROR(Resume());
    if (const absl::Status model = FindCostModel(); !model.ok()) {
      report_.notes.push_back(absl::StrCat("the search went without a cost model: ", model.message()));
    }
    const struct sigaction before = CatchOneInterrupt();
    const absl::Status searched = Search();
    sigaction(SIGINT, &before, nullptr);
    KILN_RETURN_IF_ERROR(searched);
    NoteUnmetPins();
    KILN_ASSIGN_OR_RETURN(const Finals finals, options_.only_searches ? Finals() : Choose());
    Summarize(finals);
    return std::move(report_);
  }

 private:
  absl::StatusOr<Finals> Choose() {
    Announce("measuring the best in the model", SecondsForFinals());
    std::vector<Choices> finalists;
    for (const KernelTuner& tuner : tuners_) finalists.push_back(FinalistsOf(tuner));
    KILN_ASSIGN_OR_RETURN(Finals finals, HoldFinals(finalists, std::bind_front(&Subject::Challenge, &subject_)));
    const Choices outcome = RecordsOf(finals);
    KILN_RETURN_IF_ERROR(driver::AppendRecords(workshop_.records, outcome));
    incumbents_.Add(outcome);
    return finals;
  }

  absl::Status CheckPins() const {
    std::set<std::string_view> known;
    for (const KernelTuner& tuner : tuners_) {
      for (const auto& [name, values] : tuner.search().options()) known.insert(Pins::NameIn(name));
    }
    for (const auto& [name, value] : workshop_.pins.values()) {
      if (known.contains(name)) continue;
      return Error("no schedule here has a decision `", name, "`", known.empty() ? "" : ", only ",
                   absl::StrJoin(known, ", "));
    }
    return absl::OkStatus();
  }

  // Earlier decisions shape the options of later ones, so only the search can tell that a value is not to be had.
  void NoteUnmetPins() {
    for (const KernelTuner& tuner : tuners_) {
      for (const auto& [name, values] : tuner.search().options()) {
        const std::optional<int64_t> pinned = workshop_.pins.ValueOf(name);
        if (!pinned || values.contains(*pinned)) continue;
        report_.notes.push_back(absl::StrCat("in `", tuner.name(), "`, ", name, " is never ", *pinned, ", but one of ",
                                             absl::StrJoin(values, ", ")));
      }
    }
  }

  double Elapsed() const { return (runtime::Nanoseconds() - start_) / 1e9; }

  void Announce(std::string activity, std::optional<double> seconds_left) const {
    if (options_.on_progress) options_.on_progress({std::move(activity), report_.trials, seconds_left});
  }

  absl::Status Resume() {
    std::vector<TuningRecord> earlier;
    if (std::error_code unknown; std::filesystem::exists(workshop_.records, unknown)) {
      KILN_ASSIGN_OR_RETURN(earlier, driver::ReadRecords(workshop_.records, report_.notes));
    }
    incumbents_.Add(earlier);
    int64_t stale = 0;
    for (KernelTuner& tuner : tuners_) stale += tuner.Resume(earlier);
    if (stale > 0)
      report_.notes.push_back(absl::StrCat(stale, " earlier trials are stale, since the rules have changed"));
    return driver::AppendRecords(workshop_.records, {});
  }

  // Time goes where the model spends it, and less of it to a kernel that has stopped gaining.
  KernelTuner* MostPromising() {
    const auto promise = [&](const KernelTuner& tuner) {
      const double effort = kLeastTrialsInRound + tuner.trials_since_gain() + tuner.trials().size() / 2.0;
      return tuner.has_more() ? subject_.times().at(tuner.name()) / effort : 0;
    };
    const auto best = std::ranges::max_element(tuners_, {}, promise);
    return best != tuners_.end() && promise(*best) > 0 ? &*best : nullptr;
  }

  absl::Status Search() {
    const double finals = SecondsForFinals(), begin = Elapsed();
    const double seconds = options_.seconds.value_or(options_.trials ? INFINITY : kDefaultSeconds);
    const rpc::Deadline deadline = rpc::Deadline::In(seconds - begin - finals);
    if (deadline.has_passed()) {
      report_.notes.push_back(absl::StrCat("the time budget leaves none for the search: the rest takes about ",
                                           std::ceil(begin + finals), " s"));
    }
    while (!deadline.has_passed() && !workshop_.is_interrupted()) {
      const int64_t left = options_.trials.value_or(INT64_MAX) - report_.trials;
      KernelTuner* tuner = MostPromising();
      if (tuner == nullptr || left <= 0) break;
      const double at_this_pace = report_.trials > 0 ? (Elapsed() - begin) / report_.trials * left + finals : INFINITY;
      const double seconds_left = std::min(seconds - Elapsed(), at_this_pace);
      Announce(tuner->name(), std::isinf(seconds_left) ? std::nullopt : std::optional(seconds_left));

      const size_t before = tuner->trials().size();
      const absl::Status round =
          tuner->RunRound(std::min<int64_t>(left, std::max(kLeastTrialsInRound, UsableCpus())), deadline);
      if (!workshop_.is_interrupted()) KILN_RETURN_IF_ERROR(round);
      report_.trials += static_cast<int64_t>(tuner->trials().size() - before);
      const std::vector<TuningRecord> appended = feed_.Next();
      for (KernelTuner& each : tuners_) each.Absorb(appended);
    }
    return absl::OkStatus();
  }

  double SecondsForFinals() const {
    return kHeats * subject_.SecondsToChallenge(kRoundsOfHeat) + subject_.SecondsToChallenge(kRoundsOfFinal);
  }

  const TuningRecord* IncumbentOf(const KernelTuner& tuner) const {
    return incumbents_.ChoiceFor(tuner.blank_record().kernel, tuner.blank_record().target);
  }

  Choices FinalistsOf(const KernelTuner& tuner) const {
    Choices finalists;
    const auto enter = [&](TuningRecord record) {
      const bool is_new = std::ranges::count(finalists, record.schedule, &TuningRecord::schedule) == 0;
      record.name = tuner.name();
      if (finalists.size() < kHeats && is_new && tuner.IsCurrent(record)) finalists.push_back(std::move(record));
    };
    if (const TuningRecord* incumbent = IncumbentOf(tuner)) enter(*incumbent);
    for (const TuningRecord& trial : tuner.Ranking()) {
      if (SpeedupOf(trial) >= kLeastSpeedupOfFinalist) enter(trial);
    }
    return finalists;
  }

  // The culprits, the winners, and a withdrawal of each earlier choice that has proved stale, faulty or slow.
  Choices RecordsOf(const Finals& finals) const {
    const int64_t now = absl::ToUnixMicros(absl::Now());
    Choices records = finals.culprits;
    for (TuningRecord& culprit : records) culprit.time = now;
    for (const KernelTuner& tuner : tuners_) {
      const TuningRecord* incumbent = IncumbentOf(tuner);
      const auto holds_incumbent = [&](const Choices& list) {
        return std::ranges::count(list, incumbent->schedule, &TuningRecord::schedule) > 0;
      };
      const auto winner = finals.winners.find(tuner.name());
      const bool has_fallen =
          incumbent != nullptr &&
          (holds_incumbent(finals.slower) || holds_incumbent(finals.culprits) || !tuner.IsCurrent(*incumbent));
      if (winner == finals.winners.end() && !has_fallen) continue;
      TuningRecord& choice =
          records.emplace_back(winner != finals.winners.end() ? winner->second : tuner.blank_record());
      choice.verdict = Verdict::kChosen;
      choice.compiler = tuner.blank_record().compiler;
      // The clock of whoever made the earlier choice may have been ahead.
      choice.time = incumbent != nullptr ? std::clamp<int64_t>(incumbent->time, now - 1, INT64_MAX - 1) + 1 : now;
    }
    return records;
  }

  void Summarize(const Finals& finals) {
    report_.notes.insert(report_.notes.end(), finals.notes.begin(), finals.notes.end());
    report_.before_milliseconds = finals.duel ? finals.duel->whole.before() : Total(subject_.times());
    report_.after_milliseconds = finals.duel ? finals.duel->whole.after() : report_.before_milliseconds;
    for (const KernelTuner& tuner : tuners_) {
      std::vector<TuningRecord> failures = tuner.trials();
      std::erase_if(failures, [](const TuningRecord& trial) { return trial.verdict == Verdict::kMeasured; });
      const TuningRecord* choice = IncumbentOf(tuner);
      const double unchanged = subject_.times().at(tuner.name());
      const Rounds* rounds = finals.duel ? &finals.duel->kernels.at(tuner.name()) : nullptr;
      report_.kernels.push_back({
          .name = tuner.name(),
          .own_decisions = tuner.own_decisions(),
          .ranking = tuner.Ranking(),
          .failures = std::move(failures),
          .choice = choice != nullptr ? std::optional(*choice) : std::nullopt,
          .before_milliseconds = rounds != nullptr ? rounds->before() : unchanged,
          .after_milliseconds = rounds != nullptr ? rounds->after() : unchanged,
      });
      if (!tuner.obstacle().empty()) {
        report_.notes.push_back(absl::StrCat("`", tuner.name(), "` cannot be measured alone: ", tuner.obstacle()));
      }
      if (const auto wrong = std::ranges::count(tuner.trials(), Verdict::kWrong, &TuningRecord::verdict)) {
        report_.notes.push_back(
            absl::StrCat(wrong, " schedules of `", tuner.name(), "` gave other results, and do not count"));
      }
    }
    std::ranges::stable_sort(report_.kernels, std::greater(), &KernelReport::before_milliseconds);
  }

  const TuneOptions& options_;
  const Workshop& workshop_;
  const Subject& subject_;
  int64_t start_;
  Feed feed_;
  std::deque<KernelTuner> tuners_;
  driver::TunedRules incumbents_;
  TuneReport report_;
};

}  // namespace

std::optional<double> KernelReport::best_alone() const {
  return ranking.empty() ? std::nullopt : std::optional(SpeedupOf(ranking[0]));
}

absl::StatusOr<Workshop> MakeWorkshop(const TuneOptions& options, const std::string& folder) {
  driver::CompileOptions compile = options.compile;
  KILN_ASSIGN_OR_RETURN(const Bench bench, Bench::Open(options.bench, nullptr));
  if (options.bench.remote.is_given() && !options.has_target) {
    compile.target = rpc::TargetFor(bench.machine(), options.bench.device.UsualTarget());
  }
  KILN_ASSIGN_OR_RETURN(const std::vector<Target> levels, driver::LevelsOf(compile));
  if (levels.size() > 1) return Error("--target names several CPUs, but only one can be measured");
  const Target& target = levels.front();
  const auto architecture = [](const std::string& triple) { return triple.substr(0, triple.find('-')); };
  if (!target.gpu && architecture(target.triple) != bench.machine().architecture) {
    return Error("the model would be compiled for ", target.triple, ", but the device is ",
                 bench.machine().architecture, "; name another with --rpc");
  }
  // Records are keyed by the target, so its cores are the threads that they were measured on.
  BenchOptions measuring = options.bench;
  if (!target.gpu) measuring.threads = target.model.cores;
  if (measuring.threads > bench.machine().cores) {
    return Error("the target plans for ", measuring.threads, " cores, but the device has ", bench.machine().cores,
                 "; add -num-cores to --target");
  }
  return Workshop{compile,
                  target,
                  measuring,
                  options.records,
                  folder,
                  options.timeout_seconds,
                  [] { return is_interrupted != 0; },
                  options.pins};
}

absl::StatusOr<TuneReport> Tune(const std::string& model, const TuneOptions& options) {
  const int64_t start = runtime::Nanoseconds();
  rpc::SessionFolder::RemoveAbandoned();
  KILN_ASSIGN_OR_RETURN(const rpc::SessionFolder folder, run::ToStatusOr(rpc::SessionFolder::Create()));
  KILN_ASSIGN_OR_RETURN(const Workshop workshop, MakeWorkshop(options, folder.path()));
  if (options.on_progress) options.on_progress({"compiling the model", 0});
  KILN_ASSIGN_OR_RETURN(const Subject subject, Subject::Load(workshop, model, options.entry, options.inputs));
  return Tune(subject, workshop, options, start);
}

absl::StatusOr<TuneReport> Tune(const Subject& subject, const Workshop& workshop, const TuneOptions& options,
                                int64_t start) {
  return Tuning(options, workshop, subject, start).Run();
}

}  // namespace kiln::tune
