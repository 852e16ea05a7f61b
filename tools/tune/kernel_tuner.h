#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "tools/driver/tuning_records.h"
#include "tools/tune/build.h"
#include "tools/tune/search.h"
#include "tools/tune/task.h"
#include "tools/tune/workshop.h"

namespace kiln::tune {

// As a multiple of the speed of the rules' own schedule.
double SpeedupOf(const driver::TuningRecord& record);

// Tries schedules of one kernel alone, against the output of the rules' own, and records each trial as it ends.
class KernelTuner {
 public:
  KernelTuner(const Workshop& workshop, Task task, uint64_t seed, bool from_scratch);

  const std::string& name() const { return task_.kernel.name; }
  // With the kernel, the target and the sizes filled in.
  const driver::TuningRecord& blank_record() const { return blank_; }

  // Takes up the trials that are of this kernel, and returns how many others of it are stale.
  int64_t Resume(const std::vector<driver::TuningRecord>& records);

  // Takes up those that another run has just made.
  void Absorb(const std::vector<driver::TuningRecord>& records);

  // Builds up to `most` candidates side by side, and then measures them one by one. An error is no candidate's fault.
  absl::Status RunRound(int64_t most, rpc::Deadline deadline);

  const tir::DecisionValues& own_decisions() const { return own_.made(); }
  const Search& search() const { return search_; }

  bool has_more() const;
  const std::string& obstacle() const { return obstacle_; }  // Why it cannot be measured alone, if so.
  const std::vector<driver::TuningRecord>& trials() const { return trials_; }
  int64_t trials_since_gain() const { return trials_since_gain_; }

  // The trials that were measured, fastest first.
  std::vector<driver::TuningRecord> Ranking() const;

  // Whether the rules still give the schedules that it compared.
  bool IsCurrent(const driver::TuningRecord& record) const;

 private:
  struct Candidate {
    driver::TuningRecord record;
    std::string artifact;
    std::optional<Build> build;
  };
  // The rules' schedule, loaded beside the candidates. A machine's speed drifts, so only ratios to it are compared.
  struct Reference {
    run::Runner runner;
    std::vector<run::Value> inputs, outputs;
    double milliseconds;
  };

  bool IsOwnTrial(const driver::TuningRecord& record) const;
  absl::Status MeasureAll(absl::Span<Candidate> candidates, rpc::Deadline deadline);
  absl::StatusOr<Reference> LoadReference(Bench& bench) const;
  absl::StatusOr<std::vector<Candidate>> BuildCandidates(int64_t most);
  absl::StatusOr<Build> StartBuild(const tir::PrimFunc& scheduled, const std::string& artifact) const;
  absl::Status Measure(Bench& bench, Reference& reference, Candidate& candidate) const;
  void Note(const driver::TuningRecord& trial);

  const Workshop& workshop_;
  Task task_;
  tir::Decisions own_;
  tir::PrimFunc by_rules_;
  std::string digest_by_rules_;
  driver::TuningRecord blank_;
  bool has_built_rules_ = false;

  Search search_;
  std::set<std::string> schedules_;
  std::vector<driver::TuningRecord> trials_;
  double best_speedup_;
  int64_t trials_since_gain_ = 0;
  int losses_in_a_row_ = 0;
  int empty_rounds_ = 0;
  std::string obstacle_;
};

}  // namespace kiln::tune
