// Times single kernels, compiled by the whole pipeline and run by the real runtime, against this machine's roofline.
//
// A kernel can be no faster than its multiply-adds at the peak rate, nor than a copy of as many bytes as it touches.
// `%peak` is the longer of these two times over the kernel's own, and the label says which of them it was.

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "benchmark/benchmark.h"
#include "codegen/llvm/resolve_target.h"
#include "ffi/metadata.h"
#include "ir/node/status.h"
#include "runtime/cpu/core_count.h"
#include "runtime/cpu/features.h"
#include "tools/bench/kernels/peak.h"
#include "tools/bench/kernels/workloads.h"
#include "tools/driver/compile.h"
#include "tools/run/runner.h"

namespace kiln::bench {
namespace {

constexpr int64_t kBeyondCacheBytes = int64_t{1} << 30;

struct Options {
  std::string target = "llvm";
  int threads = runtime::DefaultThreadCount();
};

struct Kernel {
  run::Runner runner;
  double flops;
  double bytes;
  double copy_bandwidth;  // Over a footprint of `bytes`.
};

void PrintHelp() {
  benchmark::PrintDefaultHelp();
  std::cout << "          [--target=<as for kiln compile>]\n          [--threads=<count>]\n";
}

absl::StatusOr<Options> ParseOptions(int argc, char** argv) {
  Options options;
  for (int i = 1; i < argc; ++i) {
    std::string_view argument = argv[i];
    if (absl::ConsumePrefix(&argument, "--target=")) {
      options.target = argument;
    } else if (!absl::ConsumePrefix(&argument, "--threads=")) {
      return Error("unknown option ", argument, "; run with --help for usage");
    } else if (!absl::SimpleAtoi(argument, &options.threads) || options.threads < 1) {
      return Error("--threads must be a positive number, but is ", argument);
    }
  }
  return options;
}

absl::StatusOr<Target> ResolveRunnableTarget(const std::string& text) {
  KILN_ASSIGN_OR_RETURN(Target target, codegen::ResolveTarget(text));
  ffi::Metadata needs;
  needs.target = text;
  needs.triple = target.triple;
  needs.cpu_features = target.required_features;
  if (const ffi::Result<size_t> level = runtime::ChooseLevel(needs); !level.ok()) return Error(level.error().message);
  return target;
}

absl::StatusOr<Kernel> Compile(Graph graph, const Options& options) {
  std::string folder = std::filesystem::temp_directory_path() / "kiln-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return Error("cannot create ", folder);
  const absl::Cleanup remove_folder = [&] { std::filesystem::remove_all(folder); };
  const std::string artifact = folder + "/kernel.so";
  KILN_RETURN_IF_ERROR(driver::CompileFunction(std::move(graph.function), artifact, {.target = options.target}));
  KILN_ASSIGN_OR_RETURN(run::Runner runner, run::Runner::Load(artifact, options.threads));
  const double copy_bandwidth = MeasureCopyBandwidth(graph.bytes, options.threads);
  KILN_RETURN_IF_ERROR(runner.SetInputs(std::vector<run::Value>(graph.inputs.begin(), graph.inputs.end())));
  KILN_RETURN_IF_ERROR(runner.Run());  // The first run starts the threads and touches the memory.
  return Kernel{std::move(runner), static_cast<double>(graph.flops), static_cast<double>(graph.bytes), copy_bandwidth};
}

// The counters are of the fastest run, as the bounds are of their fastest trials.
void Time(benchmark::State& state, Kernel& kernel, double peak_flops) {
  double seconds = std::numeric_limits<double>::infinity();
  while (state.KeepRunning()) {
    const auto start = std::chrono::steady_clock::now();
    CHECK_OK(kernel.runner.Run());
    seconds = std::min(seconds, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }

  const double compute_seconds = kernel.flops / peak_flops;
  const double copy_seconds = kernel.bytes / kernel.copy_bandwidth;
  state.counters["fastest_us"] = seconds * 1e6;
  state.counters["%peak"] = 100 * std::max(compute_seconds, copy_seconds) / seconds;
  state.counters["GB/s"] = kernel.bytes / seconds / 1e9;
  state.counters["GFLOP/s"] = kernel.flops / seconds / 1e9;
  state.SetLabel(compute_seconds > copy_seconds
                     ? "of the FMA peak"
                     : absl::StrFormat("of a copy at %.0f GB/s", kernel.copy_bandwidth / 1e9));
}

absl::Status RunWorkloads(const Options& options) {
  KILN_ASSIGN_OR_RETURN(const Target target, ResolveRunnableTarget(options.target));
  const double peak_flops = MeasurePeakFlops(target.model, options.threads);
  const double memory_bandwidth = MeasureCopyBandwidth(kBeyondCacheBytes, options.threads);
  benchmark::AddCustomContext("kiln_target", target.ToString());
  benchmark::AddCustomContext("kiln_threads", absl::StrCat(options.threads));
  benchmark::AddCustomContext("peak_fma", absl::StrFormat("%.1f GFLOP/s", peak_flops / 1e9));
  benchmark::AddCustomContext("peak_memory", absl::StrFormat("%.1f GB/s", memory_bandwidth / 1e9));

  absl::Status first_failure;
  for (const Workload& workload : Workloads()) {
    // The library calls a benchmark several times to choose a number of iterations. Only the first call compiles.
    const auto kernel = std::make_shared<std::optional<absl::StatusOr<Kernel>>>();
    const auto run = [&, workload, kernel](benchmark::State& state) {
      absl::StatusOr<Kernel>& compiled = *kernel ? **kernel : kernel->emplace(Compile(workload.build(), options));
      if (compiled.ok()) return Time(state, *compiled, peak_flops);
      state.SkipWithError(std::string(compiled.status().message()));
      first_failure.Update(WithContext(compiled.status(), workload.name));
    };
    benchmark::RegisterBenchmark(workload.name, run)->UseRealTime()->Unit(benchmark::kMicrosecond);
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::ClearRegisteredBenchmarks();
  return first_failure;
}

}  // namespace
}  // namespace kiln::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv, kiln::bench::PrintHelp);
  const absl::StatusOr<kiln::bench::Options> options = kiln::bench::ParseOptions(argc, argv);
  const absl::Status status = options.ok() ? kiln::bench::RunWorkloads(*options) : options.status();
  benchmark::Shutdown();
  if (status.ok()) return 0;
  std::cerr << "error: " << status.message() << "\n";
  return options.ok() ? 1 : 2;
}
