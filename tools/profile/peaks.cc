#include "tools/profile/peaks.h"

#include <algorithm>
#include <string>

#include "absl/strings/substitute.h"
#include "ir/node/status.h"
#include "ir/script/parse.h"
#include "tools/driver/pipeline.h"
#include "tools/run/gather_inputs.h"
#include "tools/tune/build.h"

namespace kiln::profile {
namespace {

constexpr int64_t kChains = 12;  // Enough to hide the latency of two pipes, and few enough for 16 registers.
constexpr int64_t kTasksPerCore = 4;
constexpr int64_t kStepsOnCpu = 20'000;
constexpr int64_t kStepsOnGpu = 2'000;
constexpr int64_t kThreadsPerBlock = 256;
constexpr int64_t kBlocksPerCore = 16;
constexpr int kSamples = 20;
constexpr double kSampleMilliseconds = 5;
constexpr double kPatience = 6;  // In the timeouts of one candidate.

// $0 tasks of $1 workers, in the loops $2 and $3, each with $4 chains of $5 steps on $6 lanes of the type $7.
constexpr std::string_view kMultiplyAdds = R"(
@I.ir_module
class Module:
    @T.prim_func
    def chains(x: T.Buffer(($0, $1, $4, $6), "$7"), y: T.Buffer(($0, $1, $4, $6), "$7")):
        for task in $2:
            for worker in $3:
                sums = T.alloc_buffer(($4, $6), "$7", scope="local")
                for chain in T.unroll($4):
                    for lane in T.vectorized($6):
                        sums[chain, lane] = x[task, worker, chain, lane]
                for step in range($5):
                    for chain in T.unroll($4):
                        for lane in T.vectorized($6):
                            sums[chain, lane] = sums[chain, lane] * 0.75 + 0.75
                for chain in T.unroll($4):
                    for lane in T.vectorized($6):
                        y[task, worker, chain, lane] = sums[chain, lane]

    @R.function
    def main(x: R.Tensor(($0, $1, $4, $6), "$7")):
        return R.call_tir(Module.chains, (x,), R.Tensor(($0, $1, $4, $6), "$7"))
)";

constexpr std::string_view kCopy = R"(
@R.function
def main(x: R.Tensor(($0,), "float32")):
    return -x
)";

// The fastest of several samples, since noise only ever slows one.
absl::StatusOr<double> MillisecondsOf(const tune::Workshop& workshop, const std::string& text) {
  KILN_ASSIGN_OR_RETURN(const Module module, script::ParseModule(script::Source("peak", text), driver::Dialects(), {}));
  const std::string artifact = workshop.PathOf("peak");
  const driver::CompileOptions options = {.target = workshop.compile.target, .runs_here = workshop.compile.runs_here};
  const double allowed = kPatience * workshop.timeout_seconds;
  KILN_ASSIGN_OR_RETURN(tune::Build build,
                        tune::Build::Start([&] { return CompileModule(module, artifact, options); }, allowed));
  KILN_RETURN_IF_ERROR(build.Finish(nullptr));

  KILN_ASSIGN_OR_RETURN(tune::Bench bench, tune::Bench::Open(workshop.bench, nullptr));
  bench.Allow(allowed);
  KILN_ASSIGN_OR_RETURN(run::Runner runner, bench.Load(artifact));
  KILN_ASSIGN_OR_RETURN(const run::GatheredInputs inputs, run::GatherInputs(runner.entry().inputs, {}));
  KILN_RETURN_IF_ERROR(runner.SetInputs(inputs.values));
  double fastest = kSampleMilliseconds;
  for (int sample = 0; sample < kSamples; ++sample) {
    KILN_ASSIGN_OR_RETURN(const tune::KernelTimes times,
                          tune::TimeKernels(runner, {1, tune::RunsIn(kSampleMilliseconds, fastest)}));
    fastest = sample == 0 ? tune::Total(times) : std::min(fastest, tune::Total(times));
  }
  return fastest;
}

}  // namespace

absl::StatusOr<double> MeasurePeakGflops(const tune::Workshop& workshop, DType dtype) {
  const Target& target = workshop.target;
  const int64_t tasks = target.gpu ? kBlocksPerCore * target.gpu->model.cores : kTasksPerCore * target.model.cores;
  const int64_t workers = target.gpu ? std::min<int64_t>(kThreadsPerBlock, target.gpu->model.max_threads) : 1;
  const int64_t steps = target.gpu ? kStepsOnGpu : kStepsOnCpu;
  const int64_t lanes = target.gpu ? 1 : target.model.vector_bytes / dtype.bytes();
  const std::string over_tasks =
      absl::Substitute(target.gpu ? R"(T.thread_binding($0, thread="blockIdx.x"))" : "T.parallel($0)", tasks);
  const std::string over_workers =
      absl::Substitute(target.gpu ? R"(T.thread_binding($0, thread="threadIdx.x"))" : "range($0)", workers);
  KILN_ASSIGN_OR_RETURN(const double milliseconds,
                        MillisecondsOf(workshop, absl::Substitute(kMultiplyAdds, tasks, workers, over_tasks,
                                                                  over_workers, kChains, steps, lanes, dtype.name())));
  return 2.0 * tasks * workers * kChains * steps * lanes / milliseconds / 1e6;
}

absl::StatusOr<double> MeasurePeakGbps(const tune::Workshop& workshop, int64_t bytes) {
  const int64_t count = std::max<int64_t>(bytes / 2 / kFloat32.bytes(), 1);
  KILN_ASSIGN_OR_RETURN(const double milliseconds, MillisecondsOf(workshop, absl::Substitute(kCopy, count)));
  return 2.0 * count * kFloat32.bytes() / milliseconds / 1e6;
}

}  // namespace kiln::profile
