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
  bool from_scratch = false;  // Whether to keep the rules' own decisions from the search.
  std::function<void(const Progress&)> on_progress;
};

struct KernelReport {
  std::string name;
  int64_t trials, failures;                        // With those of earlier runs.
  std::optional<double> best_alone;                // The best trial's speed, as a multiple of the rules'.
  bool is_tuned;                                   // By this run or an earlier one.
  double before_milliseconds, after_milliseconds;  // Of all its calls in the model.
};

struct TuneReport {
  std::string target;                 // As --target takes it.
  int64_t trials;                     // Of this run.
  std::vector<KernelReport> kernels;  // Slowest first.
  double before_milliseconds, after_milliseconds;
  std::vector<std::string> notes;
};

// The first SIGINT ends the search, and the rest goes on.
absl::StatusOr<TuneReport> Tune(const std::string& model, const TuneOptions& options);

}  // namespace kiln::tune
