// Runs and measures a model, wherever it is loaded.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ffi/error.h"
#include "ffi/metadata.h"
#include "ffi/value.h"

namespace kiln::runtime {

// `repeat` samples, each the mean of `number` runs.
struct Sampling {
  static constexpr int64_t kMaxCount = 100'000'000;

  int64_t repeat;
  int64_t number;
};

// Milliseconds for one inference.
struct Timing {
  double median;
  double mean;
  double min;
  double max;
  double standard_deviation;
};

// Of at least one sample.
Timing Summarize(std::vector<double> milliseconds);

// What one place in an entry that calls a kernel costs in a run.
struct CallCost {
  double count;
  double milliseconds;
};

// The kernel calls of one run, in order. Times are in nanoseconds, and the first call starts at 0.
struct Timeline {
  // A loop may make any number of calls. These take 5 MB to record, and about 40 MB as text.
  static constexpr int64_t kMaxSpans = 200'000;

  struct Span {
    int32_t call;  // Its place in the entry's list.
    int64_t start;
    int64_t end;
  };

  std::vector<Span> spans;
  int64_t omitted = 0;  // How many calls came after those.
};

struct HarnessOptions {
  std::string artifact;
  std::string weights;  // Empty for the artifact's own.
  std::string entry;    // Empty for the first.
  int32_t threads = 0;  // With 0, the runtime chooses.
  int32_t gpu = 0;
};

// One entry of a model, with its inputs. Each measurement starts with a warm-up.
class Harness {
 public:
  // What loading chose.
  struct Choices {
    std::string target;
    std::string entry;
    int32_t threads;
  };

  virtual ~Harness() = default;

  const Choices& choices() const { return choices_; }

  // They must outlast the runs, which write to those that are in place.
  virtual ffi::MaybeError SetInputs(std::span<const KilnAny> inputs) = 0;
  virtual ffi::MaybeError Run() = 0;
  // Of the last run. They are valid until the next call.
  virtual ffi::Result<std::vector<KilnAny>> Outputs() = 0;

  // The nanoseconds of each sample, all its runs together.
  virtual ffi::Result<std::vector<int64_t>> Sample(Sampling sampling) = 0;
  ffi::Result<Timing> Time(Sampling sampling);
  // The medians, for each of the entry's calls.
  virtual ffi::Result<std::vector<CallCost>> Profile(Sampling sampling) = 0;
  virtual ffi::Result<Timeline> Trace(int64_t max_calls) = 0;

 protected:
  explicit Harness(Choices choices) : choices_(std::move(choices)) {}

 private:
  Choices choices_;
};

// The entry behind a harness's choices, or null if the artifact has none such.
const ffi::EntryInfo* FindEntry(const ffi::Metadata& metadata, const std::string& target, const std::string& entry);

}  // namespace kiln::runtime
