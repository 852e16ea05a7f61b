#pragma once

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "ffi/metadata.h"
#include "tools/driver/tuning_records.h"
#include "tools/run/gather_inputs.h"
#include "tools/tune/duel.h"
#include "tools/tune/task.h"
#include "tools/tune/workshop.h"

namespace kiln::tune {

// The model that is being tuned, as the rules build it.
class Subject {
 public:
  static absl::StatusOr<Subject> Load(const Workshop& workshop, const std::string& model, const std::string& entry,
                                      const run::InputOptions& inputs);

  const std::vector<Task>& tasks() const { return tasks_; }
  const KernelTimes& times() const { return times_; }
  const std::vector<ffi::KernelCall>& calls() const { return calls_; }
  const std::vector<run::Value>& inputs() const { return inputs_; }
  const std::vector<run::Value>& outputs() const { return outputs_; }

  // As finals.h wants it.
  absl::StatusOr<Duel> Challenge(std::vector<driver::TuningRecord> choices, int rounds) const;
  double SecondsToChallenge(int rounds) const;

 private:
  Subject(const Workshop& workshop, std::string model) : workshop_(workshop), model_(std::move(model)) {}

  absl::Status HalfOfChallenge(const Bench& bench, bool is_tuned_first, int rounds, Duel& duel) const;

  const Workshop& workshop_;
  std::string model_, entry_;
  std::vector<run::Value> inputs_, outputs_;
  KernelTimes times_;
  std::vector<ffi::KernelCall> calls_;
  std::vector<Task> tasks_;
  double seconds_to_build_ = 0, seconds_to_load_ = 0;
};

}  // namespace kiln::tune
