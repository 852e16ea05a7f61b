#pragma once

// What `kiln profile` does: the tuner's search on one operation, held against a reference and the device's peaks.

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tools/profile/operation.h"
#include "tools/tune/tune.h"

namespace kiln::profile {

struct ProfileOptions {
  tune::TuneOptions tuning;  // Its records are optional.
  std::string script;        // Where to write the operation, if anywhere.
  bool skips_reference = false;
  std::optional<double> peak_gflops, peak_gbps;  // Otherwise they are measured.
};

struct Candidate {
  tir::DecisionValues decisions;
  bool is_rules, is_winner;
  double speedup;  // Over the rules' own.
  double milliseconds;
  std::optional<double> gflops, gbps, share_of_peak;
};

struct Kernel {
  std::string name;
  int64_t calls;
  std::optional<int64_t> flops, bytes;  // Of one call.
  double peak_gbps;
  std::vector<Candidate> candidates;  // Fastest first.
  std::vector<driver::TuningRecord> failures;
};

struct Report {
  std::string operation, target;
  double peak_gflops;
  std::vector<Kernel> kernels;  // Slowest first.
  double rules_milliseconds, winners_milliseconds;
  std::vector<std::string> notes;
};

absl::StatusOr<Report> Profile(const Operation& operation, const ProfileOptions& options);

// Of words such as "splits=4".
absl::StatusOr<tune::Pins> ParsePins(absl::Span<const std::string> words);

// "contraction0: rows=6 vectors=2; stage0: parallel=1"
std::string Describe(const tir::DecisionValues& decisions);

}  // namespace kiln::profile
