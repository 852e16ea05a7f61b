#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "rpc/client/destination.h"
#include "rpc/client/session.h"
#include "rpc/server/child.h"
#include "tools/run/device.h"
#include "tools/run/runner.h"

namespace kiln::tune {

struct BenchOptions {
  rpc::Destination remote;  // If none is given, this machine.
  run::Device device;
  int threads = 0;
};

// One session with the device that measures. On this machine too it is another process, which may crash or hang.
class Bench {
 public:
  static absl::StatusOr<Bench> Open(const BenchOptions& options, rpc::IsCancelled is_cancelled);

  Bench(Bench&&) = default;
  ~Bench();

  const rpc::wire::Machine& machine() const { return session_->welcome().machine; }
  bool has_ended() const { return session_->device().has_ended(); }
  // Whether it has ended for a reason that no candidate is to blame for.
  bool is_lost() const { return has_ended() && !session_->device().was_ended_by_request(); }

  // For all requests from now on. Running out of it ends the session.
  void Allow(double seconds) { session_->device().set_deadline(rpc::Deadline::In(seconds)); }

  absl::StatusOr<run::Runner> Load(const std::string& artifact, const std::string& entry = "") const;

 private:
  explicit Bench(BenchOptions options) : options_(std::move(options)) {}

  BenchOptions options_;
  rpc::Child keeper_;
  std::shared_ptr<rpc::Session> session_;
};

// Runs once, and gives copies of the outputs.
absl::StatusOr<std::vector<run::Value>> OutputsOf(run::Runner& runner, absl::Span<const run::Value> inputs);

// Allows `slack` times the error that counts as rounding.
absl::Status CheckAgree(absl::Span<const run::Value> got, absl::Span<const run::Value> wanted, double slack);

// Of each kernel, over all its calls in one run.
using KernelTimes = std::map<std::string, double>;
absl::StatusOr<KernelTimes> TimeKernels(run::Runner& runner, runtime::Sampling sampling);
double Total(const KernelTimes& times);

// How many runs of so many milliseconds it takes to fill a sample.
int64_t RunsIn(double sample_milliseconds, double milliseconds);

}  // namespace kiln::tune
