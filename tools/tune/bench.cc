#include "tools/tune/bench.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "ir/node/status.h"
#include "rpc/server/session.h"
#include "tools/compare/difference.h"
#include "tools/run/datum.h"

namespace kiln::tune {
namespace {

constexpr double kMostRunsInSample = 10'000;

run::Value CopyOf(const run::Value& value) {
  if (const Array* array = value.array()) {
    Array copy = Array::Zeros(array->dtype(), array->shape());
    std::copy_n(array->data(), array->bytes(), copy.data());
    return copy;
  }
  if (value.absent()) return {};
  std::vector<run::Value> items;
  for (const run::Value& item : *value.items()) items.push_back(CopyOf(item));
  return run::Value::Sequence(std::move(items));
}

}  // namespace

absl::StatusOr<Bench> Bench::Open(const BenchOptions& options, rpc::IsCancelled is_cancelled) {
  Bench bench(options);
  if (options.remote.is_given()) {
    KILN_ASSIGN_OR_RETURN(bench.session_, run::ToStatusOr(rpc::Session::Open(options.remote, {is_cancelled})));
    return bench;
  }
  KILN_ASSIGN_OR_RETURN(rpc::Child::Fork keeper,
                        run::ToStatusOr(rpc::Child::Start(rpc::Child::Ending::kAsked, SOCK_STREAM)));
  if (!keeper.child.exists()) {
    rpc::CatchStopSignals();
    [&]() noexcept {
      rpc::KeepSession({std::move(keeper.line), {}}, {.time_limit_seconds = std::numeric_limits<int32_t>::max()});
    }();
    _exit(0);
  }
  bench.keeper_ = std::move(keeper.child);
  KILN_ASSIGN_OR_RETURN(bench.session_,
                        run::ToStatusOr(rpc::Session::Over(std::move(keeper.line), "this machine", {is_cancelled})));
  return bench;
}

Bench::~Bench() {
  if (session_ != nullptr) session_->Close();
}

absl::StatusOr<run::Runner> Bench::Load(const std::string& artifact, const std::string& entry) const {
  return run::Runner::Load(artifact, options_.threads, entry, "", options_.device, session_);
}

absl::StatusOr<std::vector<run::Value>> OutputsOf(run::Runner& runner, absl::Span<const run::Value> inputs) {
  KILN_RETURN_IF_ERROR(runner.SetInputs(inputs));
  KILN_RETURN_IF_ERROR(runner.Run());
  KILN_ASSIGN_OR_RETURN(std::vector<run::Value> outputs, runner.Outputs());
  for (run::Value& output : outputs) output = CopyOf(output);
  return outputs;
}

absl::Status CheckAgree(absl::Span<const run::Value> got, absl::Span<const run::Value> wanted, double slack) {
  for (size_t i = 0; i < wanted.size(); ++i) {
    // Most schedules keep the order of sums, and bytes are quick to compare.
    if (got[i].array() != nullptr && wanted[i].array() != nullptr && *got[i].array() == *wanted[i].array()) continue;
    const Array* first = run::FirstArray(wanted[i]);
    const double allowed = first != nullptr ? slack * compare::DefaultTolerance(first->dtype()) : 0;
    const compare::Difference difference = compare::Measure(run::ToDatum(got[i]), run::ToDatum(wanted[i]));
    if (!(difference.error <= allowed)) return Error("in output ", i, ", ", difference.worst);
  }
  return absl::OkStatus();
}

absl::StatusOr<KernelTimes> TimeKernels(run::Runner& runner, runtime::Sampling sampling) {
  KILN_ASSIGN_OR_RETURN(const std::vector<run::CallCost> costs, runner.Profile(sampling));
  KernelTimes times;
  for (size_t call = 0; call < costs.size(); ++call)
    times[runner.entry().calls[call].kernel] += costs[call].milliseconds;
  return times;
}

double Total(const KernelTimes& times) {
  double total = 0;
  for (const auto& [kernel, milliseconds] : times) total += milliseconds;
  return total;
}

int64_t RunsIn(double sample_milliseconds, double milliseconds) {
  return static_cast<int64_t>(std::clamp(std::ceil(sample_milliseconds / milliseconds), 1.0, kMostRunsInSample));
}

}  // namespace kiln::tune
