#pragma once

// What `kiln tune` does.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/driver/compile.h"
#include "tools/run/gather_inputs.h"
#include "tools/tune/bench.h"
#include "tools/tune/search.h"
#include "tools/tune/subject.h"
#include "tools/tune/workshop.h"

namespace kiln::tune {

struct Progress {
  std::string activity;
  int64_t trials;
  std::optional<double> seconds_left;
};

struct TuneOptions {
  driver::CompileOptions compile;
  bool has_target = false;  // Otherwise it follows the device.
  BenchOptions bench;
  run::InputOptions inputs;
  std::string entry;
  std::string records;

  // With neither, it takes five minutes. Both count this run alone.
  std::optional<int64_t> trials;
  std::optional<double> seconds;

  double timeout_seconds = 10;  // For running and timing one candidate.
  uint64_t seed = 0;
  bool from_scratch = false;   // Whether to keep the rules' own decisions from the search.
  bool only_searches = false;  // Then a later run chooses.
  Pins pins;
  std::function<void(const Progress&)> on_progress;
};

struct KernelReport {
  int64_t trials() const { return std::ssize(ranking) + std::ssize(failures); }
  // The best trial's speed, as a multiple of the rules'.
  std::optional<double> best_alone() const;

  std::string name;
  tir::DecisionValues own_decisions;
  std::vector<driver::TuningRecord> ranking, failures;  // With those of other runs.
  std::optional<driver::TuningRecord> choice;           // Of this run or an earlier one.
  double before_milliseconds, after_milliseconds;       // Of all its calls in the model.
};

struct TuneReport {
  std::string target;                 // As --target takes it.
  int64_t trials;                     // Of this run.
  std::vector<KernelReport> kernels;  // Slowest first.
  double before_milliseconds, after_milliseconds;
  std::vector<std::string> notes;
};

// For the device and the target that the options name.
absl::StatusOr<Workshop> MakeWorkshop(const TuneOptions& options, const std::string& folder);

// The first SIGINT ends the search, and the rest goes on.
absl::StatusOr<TuneReport> Tune(const std::string& model, const TuneOptions& options);

// The same for a model that is loaded. The time budget counts from `start`, in runtime::Nanoseconds.
absl::StatusOr<TuneReport> Tune(const Subject& subject, const Workshop& workshop, const TuneOptions& options,
                                int64_t start);

}  // namespace kiln::tune
