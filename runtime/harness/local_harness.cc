#include "runtime/harness/local_harness.h"

#include <algorithm>
#include <string>
#include <utility>

#include "runtime/cpu/clock.h"

namespace kiln::runtime {
namespace {

using ffi::Error;
using ffi::MaybeError;

// Long enough for the scheduler to spread the threads over the cores.
constexpr int64_t kWarmUpNanoseconds = 30'000'000;

MaybeError Checked(KilnStatus status) {
  return status == 0 ? MaybeError() : Error{static_cast<KilnErrorKind>(status), KilnLastError()};
}

const char* NullIfEmpty(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

MaybeError CheckCount(const char* name, int64_t count, int64_t most) {
  if (count >= 1 && count <= most) return std::nullopt;
  return Error{kKilnUsageError, std::string(name) + " must be from 1 to " + std::to_string(most)};
}

}  // namespace

ffi::Result<std::unique_ptr<LocalHarness>> LocalHarness::Load(const HarnessOptions& options,
                                                              FindDriverFunction stand_in) {
  const KilnModelOptions loading = {.size = sizeof(loading),
                                    .weights_path = NullIfEmpty(options.weights),
                                    .device_index = options.gpu,
                                    .find_driver_function = stand_in};
  KilnModel* loaded = nullptr;
  if (MaybeError error = Checked(KilnModelLoad(options.artifact.c_str(), &loading, &loaded))) return *error;
  const std::unique_ptr<KilnModel, decltype(&KilnModelFree)> model(loaded, KilnModelFree);

  const KilnSessionOptions running = {
      .size = sizeof(running), .threads = options.threads, .entry = NullIfEmpty(options.entry)};
  KilnSession* session = nullptr;
  if (MaybeError error = Checked(KilnSessionCreate(model.get(), &running, &session))) return *error;
  Choices choices = {KilnModelTarget(model.get()), KilnSessionEntry(session)->name, KilnSessionThreadCount(session)};
  return std::unique_ptr<LocalHarness>(new LocalHarness(std::move(choices), session));
}

MaybeError LocalHarness::SetInputs(std::span<const KilnAny> inputs) {
  inputs_ = inputs;
  has_run_ = false;
  return std::nullopt;
}

MaybeError LocalHarness::Run() {
  has_run_ = true;
  return Checked(KilnSessionRunValues(session_, inputs_.data(), inputs_.size(), nullptr, 0));
}

ffi::Result<std::vector<KilnAny>> LocalHarness::Outputs() {
  std::vector<KilnAny> outputs;
  for (int32_t i = 0; i < entry().output_count; ++i) {
    const KilnAny* result = has_run_ ? KilnSessionResultValue(session_, i) : nullptr;
    if (result == nullptr) return Error{kKilnUsageError, "there are outputs only after a run that succeeded"};
    outputs.push_back(*result);
  }
  return outputs;
}

ffi::Result<std::vector<int64_t>> LocalHarness::Sample(Sampling sampling) {
  if (MaybeError error = Prepare(sampling)) return *error;
  std::vector<int64_t> samples;
  while (std::ssize(samples) < sampling.repeat) {
    const int64_t start = Nanoseconds();
    if (MaybeError error = RunRepeatedly(sampling.number)) return *error;
    samples.push_back(Nanoseconds() - start);
  }
  return samples;
}

ffi::Result<std::vector<CallCost>> LocalHarness::Profile(Sampling sampling) {
  if (MaybeError error = Prepare(sampling)) return *error;
  struct Samples {
    std::vector<double> counts, milliseconds;
  };
  std::vector<Samples> calls;
  for (int64_t sample = 0; sample < sampling.repeat; ++sample) {
    if (MaybeError error = RunProfiled(sampling.number)) return *error;
    for (size_t call = 0; const KilnCallProfile* totals = KilnSessionProfile(session_, call); ++call) {
      if (call == calls.size()) calls.emplace_back();
      calls[call].counts.push_back(static_cast<double>(totals->count) / sampling.number);
      calls[call].milliseconds.push_back(totals->nanoseconds / 1e6 / sampling.number);
    }
  }
  std::vector<CallCost> medians;
  for (Samples& call : calls) {
    medians.push_back({Summarize(std::move(call.counts)).median, Summarize(std::move(call.milliseconds)).median});
  }
  return medians;
}

ffi::Result<Timeline> LocalHarness::Trace(int64_t max_calls) {
  if (MaybeError error = CheckCount("the number of calls to trace", max_calls, Timeline::kMaxSpans)) return *error;
  // The room is made and touched beforehand, so that recording neither allocates nor faults.
  struct Recording {
    std::vector<Timeline::Span> spans;
    int64_t calls = 0;
  } recording = {std::vector<Timeline::Span>(max_calls)};
  const auto record = [](void* user, int32_t call, int64_t start, int64_t end) {
    auto& [spans, calls] = *static_cast<Recording*>(user);
    if (calls < std::ssize(spans)) spans[calls] = {call, start, end};
    ++calls;
  };

  if (MaybeError error = Prepare({1, 1})) return *error;
  KilnSessionSetCallObserver(session_, record, &recording);
  const MaybeError error = RunProfiled(1);
  KilnSessionSetCallObserver(session_, nullptr, nullptr);
  if (error) return *error;

  auto& [spans, calls] = recording;
  spans.resize(std::min(calls, max_calls));
  const int64_t origin = spans.empty() ? 0 : spans.front().start;
  for (Timeline::Span& span : spans) span = {span.call, span.start - origin, span.end - origin};
  const int64_t omitted = calls - std::ssize(spans);
  return Timeline{std::move(spans), omitted};
}

MaybeError LocalHarness::RunRepeatedly(int64_t times) {
  for (int64_t i = 0; i < times; ++i) {
    if (MaybeError error = Run()) return error;
  }
  return std::nullopt;
}

MaybeError LocalHarness::RunProfiled(int64_t times) {
  KilnSessionSetProfiling(session_, 1);
  MaybeError error = RunRepeatedly(times);
  KilnSessionSetProfiling(session_, 0);
  return error;
}

MaybeError LocalHarness::Prepare(Sampling sampling) {
  if (MaybeError error = CheckCount("repeat", sampling.repeat, Sampling::kMaxCount)) return error;
  if (MaybeError error = CheckCount("number", sampling.number, Sampling::kMaxCount)) return error;
  for (const int64_t start = Nanoseconds(); Nanoseconds() - start < kWarmUpNanoseconds;) {
    if (MaybeError error = Run()) return error;
  }
  return std::nullopt;
}

}  // namespace kiln::runtime
