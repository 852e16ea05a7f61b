// What `kiln run` does once it has an artifact.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "ffi/metadata.h"
#include "tools/run/gather_inputs.h"
#include "tools/run/runner.h"
#include "tools/run/top.h"
#include "tools/run/value.h"

namespace kiln::run {

struct RunOptions {
  InputOptions inputs;
  std::string outputs;           // A path, as tensor_files.h takes it, or empty.
  std::string trace;             // Where to write the timeline of one run, or empty.
  bool numbers_outputs = false;  // In their file, as output_0 and so on.
  int top = 0;
  bool time = false;
  bool profile = false;
  int repeat = 10;
  int number = 1;

  bool measures() const { return time || profile || !trace.empty(); }
};

struct ProfiledCall {
  int64_t index;
  ffi::KernelCall call;
  double count;  // In one run, as is the time.
  double milliseconds;
};

struct RunReport {
  std::string entry;
  int threads;
  std::vector<std::string> notes;
  std::string target;  // Of the code that ran, if any did.
  std::vector<Outline> outputs;
  std::optional<Ranking> top;  // Of the first tensor of the first output.
  std::optional<Timing> timing;
  std::optional<std::vector<ProfiledCall>> profile;  // Slowest first.
};

// The outputs and the trace appear last and together, so a failure leaves neither.
absl::StatusOr<RunReport> Run(Runner& runner, const RunOptions& options);

// The same with something other than an artifact, which is not measured.
using Executor = absl::FunctionRef<absl::StatusOr<std::vector<Value>>(const std::vector<Value>& inputs)>;
absl::StatusOr<RunReport> Run(const ffi::EntryInfo& entry, Executor execute, const RunOptions& options);

}  // namespace kiln::run
