#pragma once

// What the tuner has found out, as one JSON object to a line. docs/tuning.md has the format.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "runtime/kiln_runtime.h"
#include "tir/rules/decisions.h"

namespace kiln::driver {

enum class Verdict : uint8_t {
  kMeasured,  // Alone, and with the right result.
  kWrong,
  kFailed,  // It did not compile, or crashed, or took too long.
  kChosen,  // For the compiler. With no decisions, it withdraws an earlier choice.
};

struct TuningRecord {
  Verdict verdict;
  std::string kernel;  // A digest of its structure.
  std::string target;
  std::vector<int64_t> sizes;  // The values of its symbols when it was measured.
  tir::DecisionValues decisions;
  std::string schedule;  // A digest of what the rules make of the kernel, with and without the decisions.
  double milliseconds = 0;
  double rules_milliseconds = 0;
  int64_t time = 0;  // In microseconds since 1970.
  std::string name;  // Only for people, as is the next.
  std::string error;
  int64_t compiler = KILN_VERSION;  // Another may give an unchanged model other digests.
};

std::string ToLine(const TuningRecord& record);
absl::StatusOr<TuningRecord> ParseRecord(std::string_view line);

// Skips the lines that it cannot read, with a warning. A file with nothing else is an error.
absl::StatusOr<std::vector<TuningRecord>> ReadRecords(const std::string& path, std::vector<std::string>& warnings);

// Any number of processes may append to one file. A line that was cut off spoils no other.
absl::Status AppendRecords(const std::string& path, const std::vector<TuningRecord>& records);

}  // namespace kiln::driver
