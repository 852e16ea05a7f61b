#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "ffi/metadata.h"
#include "runtime/kiln_runtime.h"
#include "tools/run/device.h"
#include "tools/run/runtime_values.h"
#include "tools/run/value.h"

namespace kiln::run {

// Milliseconds for one inference.
struct Timing {
  double median;
  double mean;
  double min;
  double max;
  double standard_deviation;
};

Timing Summarize(std::vector<double> milliseconds);

// What one place in an entry that calls a kernel costs in a run.
struct CallCost {
  double count;
  double milliseconds;
};

// The kernel calls of one run, in order. Times are in nanoseconds, and the first call starts at 0.
struct Timeline {
  struct Span {
    int32_t call;  // Its place in the entry's list.
    int64_t start;
    int64_t end;
  };

  std::vector<Span> spans;
  int64_t omitted = 0;  // How many calls came after those.
};

// Runs an entry of an artifact through the public runtime API, as an application would.
class Runner {
 public:
  // With 0 `threads`, the runtime chooses. An empty `entry` is the first, and empty `weights` are the artifact's own.
  static absl::StatusOr<Runner> Load(const std::filesystem::path& artifact, int threads, const std::string& entry = "",
                                     const std::string& weights = "", const Device& device = {});

  const ffi::EntryInfo& entry() const { return entry_; }
  const std::string& target() const { return target_; }
  int threads() const { return KilnSessionThreadCount(session_.get()); }

  // One for each input. Runs write to copies of those that are in place.
  void SetInputs(absl::Span<const Value> inputs);
  absl::Status Run(int64_t times = 1);

  // Views of the results of the last run, which must have succeeded. They are valid until the next.
  absl::StatusOr<std::vector<Value>> Outputs() const;

  // After a warm-up, takes `repeat` samples, each the mean of `number` runs.
  absl::StatusOr<Timing> Time(int repeat, int number);

  // For each of the entry's calls, the medians of samples that are taken in the same way.
  absl::StatusOr<std::vector<CallCost>> Profile(int repeat, int number);

  // After a warm-up, records the first `max_calls` kernel calls of one run.
  absl::StatusOr<Timeline> Trace(size_t max_calls);

 private:
  Runner(std::string target, ffi::EntryInfo entry, KilnSession* session)
      : target_(std::move(target)), entry_(std::move(entry)), session_(session, KilnSessionFree) {}

  absl::Status WarmUp();

  std::string target_;
  ffi::EntryInfo entry_;
  std::unique_ptr<KilnSession, decltype(&KilnSessionFree)> session_;
  std::unique_ptr<Arguments> arguments_ = std::make_unique<Arguments>();
};

}  // namespace kiln::run
