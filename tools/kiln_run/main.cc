#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <span>
#include <string>
#include <vector>

#include "ffi/dtype.h"
#include "runtime/cpu/clock.h"
#include "runtime/kiln_runtime.h"
#include "tools/kiln_run/arrays.h"
#include "tools/kiln_run/options.h"

namespace kiln::runner {
namespace {

using ffi::Error;
using ffi::MaybeError;

// Long enough for the scheduler to spread the threads over the cores.
constexpr int64_t kWarmUpNanoseconds = 30'000'000;

MaybeError Checked(KilnStatus status) {
  return status == 0 ? MaybeError() : Error{static_cast<KilnErrorKind>(status), KilnLastError()};
}

const char* NullIfEmpty(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

// A model's names must not steer the terminal.
std::string Printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' ' || letter == 127; }, '?');
  return text;
}

bool AreOneFile(const std::string& a, const std::string& b) {
  struct stat first = {};
  struct stat second = {};
  return stat(a.c_str(), &first) == 0 && stat(b.c_str(), &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

MaybeError CheckOnlyTensors(const KilnEntryInfo& entry) {
  for (const auto infos : {std::span(entry.inputs, entry.input_count), std::span(entry.outputs, entry.output_count)}) {
    for (const KilnValueInfo* info : infos) {
      if (info->kind != kKilnTensorType)
        return Error{kKilnTypeError, std::string("`") + info->name +
                                         "` is no plain tensor, so this model needs `kiln run` or the C API"};
    }
  }
  return std::nullopt;
}

MaybeError PrintTime(KilnSession* session, const std::vector<DLTensor>& inputs, int repeat) {
  std::vector<int64_t> samples;
  for (const int64_t begin = runtime::Nanoseconds(); std::ssize(samples) < repeat;) {
    const int64_t start = runtime::Nanoseconds();
    if (MaybeError error = Checked(KilnSessionRun(session, inputs.data(), inputs.size(), nullptr, 0))) return error;
    if (start - begin >= kWarmUpNanoseconds) samples.push_back(runtime::Nanoseconds() - start);
  }
  std::ranges::sort(samples);
  const int32_t threads = KilnSessionThreadCount(session);
  std::printf("Time: %.4f ms median on %d thread%s (min %.4f, max %.4f)\n",
              (samples[(repeat - 1) / 2] + samples[repeat / 2]) / 2e6, threads, threads == 1 ? "" : "s",
              samples.front() / 1e6, samples.back() / 1e6);
  return std::nullopt;
}

MaybeError RunSession(const KilnModel* model, KilnSession* session, const Options& options) {
  const KilnEntryInfo& entry = *KilnSessionEntry(session);
  if (MaybeError error = CheckOnlyTensors(entry)) return error;
  ffi::Result<std::vector<Input>> inputs = GatherInputs(entry, options);
  if (!inputs.ok()) return inputs.error();
  std::vector<DLTensor> views;
  for (Input& input : *inputs) views.push_back(input.view());
  if (MaybeError error = Checked(KilnSessionRun(session, views.data(), views.size(), nullptr, 0))) return error;
  if (MaybeError error = options.outputs.empty() ? MaybeError() : WriteOutputs(session, options.outputs)) return error;

  std::printf("Target: %s\nOutputs:\n", Printable(KilnModelTarget(model)).c_str());
  for (int32_t i = 0; i < entry.output_count; ++i) {
    const DLTensor& result = *KilnSessionResult(session, i);
    const std::string type = ffi::TensorTypeName(result.dtype, {result.shape, static_cast<size_t>(result.ndim)});
    std::printf("  %s  %s\n", Printable(entry.outputs[i]->name).c_str(), type.c_str());
  }
  return options.prints_time ? PrintTime(session, views, options.repeat) : std::nullopt;
}

MaybeError Run(const Options& options) {
  for (const std::string& read : {options.artifact, options.inputs, options.weights}) {
    if (AreOneFile(read, options.outputs)) return Error{kKilnFileError, "the outputs would overwrite " + read};
  }
  const KilnModelOptions loading = {.size = sizeof(loading), .weights_path = NullIfEmpty(options.weights)};
  const KilnSessionOptions running = {
      .size = sizeof(running), .threads = options.threads, .entry = NullIfEmpty(options.entry)};
  KilnModel* model = nullptr;
  KilnSession* session = nullptr;
  MaybeError error = Checked(KilnModelLoad(options.artifact.c_str(), &loading, &model));
  if (!error) error = Checked(KilnSessionCreate(model, &running, &session));
  if (!error) error = RunSession(model, session, options);
  KilnSessionFree(session);
  KilnModelFree(model);
  return error;
}

int Main(std::span<char* const> args) {
  const ffi::Result<Options> options = ParseOptions(args);
  if (!options.ok()) {
    std::fprintf(stderr, "error: %s\nRun with --help for usage.\n", Printable(options.error().message).c_str());
    return 2;
  }
  MaybeError error;
  if (options->wants_help) {
    std::fputs(kUsage, stdout);
  } else if (options->wants_version) {
    std::printf("kiln-run %d.%d.%d\n", KILN_VERSION / 10000, KILN_VERSION / 100 % 100, KILN_VERSION % 100);
  } else {
    error = Run(*options);
  }
  if (!error && std::fflush(stdout) != 0) error = Error{kKilnFileError, "cannot write to stdout"};
  if (error) std::fprintf(stderr, "error: %s\n", Printable(error->message).c_str());
  return error ? 1 : 0;
}

}  // namespace
}  // namespace kiln::runner

int main(int argc, char** argv) {
  // A closed pipe or a limit on file size is then a failed write, which is reported and cleaned up after.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  return kiln::runner::Main({argv + 1, argv + argc});
}
