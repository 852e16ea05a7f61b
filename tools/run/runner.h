#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "ffi/error.h"
#include "ffi/metadata.h"
#include "ir/node/status.h"
#include "rpc/client/session.h"
#include "runtime/harness/harness.h"
#include "tools/run/device.h"
#include "tools/run/runtime_values.h"
#include "tools/run/value.h"

namespace kiln::run {

using runtime::CallCost;
using runtime::Timeline;
using runtime::Timing;

template <typename T>
absl::StatusOr<T> ToStatusOr(ffi::Result<T> result) {
  if (!result.ok()) return Error(result.error().message);
  return std::move(*result);
}

// A runtime::Harness for the values of files.
class Runner {
 public:
  // With 0 `threads`, the runtime chooses. An empty `entry` is the first, and empty `weights` are the artifact's own.
  // Without `remote`, it runs on this machine.
  static absl::StatusOr<Runner> Load(const std::filesystem::path& artifact, int threads, const std::string& entry = "",
                                     const std::string& weights = "", const Device& device = {},
                                     const std::shared_ptr<rpc::Session>& remote = nullptr);

  // The model that an archive in the Model Library Format describes, in the firmware of a board.
  static absl::StatusOr<Runner> Attach(const std::filesystem::path& archive,
                                       const std::shared_ptr<rpc::Session>& board);

  const ffi::EntryInfo& entry() const { return entry_; }
  const std::string& target() const { return harness_->choices().target; }
  int threads() const { return harness_->choices().threads; }

  // One for each input. Runs write to copies of those that are in place.
  absl::Status SetInputs(absl::Span<const Value> inputs);
  absl::Status Run();

  // Views of the results of the last run. They are valid until the next call.
  absl::StatusOr<std::vector<Value>> Outputs();

  absl::StatusOr<Timing> Time(runtime::Sampling sampling) { return ToStatusOr(harness_->Time(sampling)); }
  absl::StatusOr<std::vector<CallCost>> Profile(runtime::Sampling sampling) {
    return ToStatusOr(harness_->Profile(sampling));
  }
  absl::StatusOr<Timeline> Trace() { return ToStatusOr(harness_->Trace(Timeline::kMaxSpans)); }

 private:
  Runner(ffi::EntryInfo entry, std::unique_ptr<runtime::Harness> harness)
      : entry_(std::move(entry)), harness_(std::move(harness)) {}

  ffi::EntryInfo entry_;
  std::unique_ptr<runtime::Harness> harness_;
  std::unique_ptr<Arguments> arguments_;
};

}  // namespace kiln::run
