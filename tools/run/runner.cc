#include "tools/run/runner.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>

#include "absl/log/check.h"
#include "ffi/weights_pack.h"
#include "ir/node/status.h"
#include "tools/emulator/emulator.h"
#include "tools/run/artifact_info.h"

namespace kiln::run {
namespace {

using Clock = std::chrono::steady_clock;

// Long enough for the scheduler to spread the threads over the cores.
constexpr double kWarmUpMilliseconds = 30;

double MillisecondsSince(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

absl::Status ToStatus(KilnStatus status) { return status == 0 ? absl::OkStatus() : Error(KilnLastError()); }

absl::Status Prepare(const Device& device, const ArtifactInfo& artifact) {
  const std::string& target = artifact.metadata.target;
  const std::string kind = artifact.gpu ? target.substr(0, target.find(' ')) : "cpu";
  if (device.name.empty() || device.name == kind) return absl::OkStatus();
  if (artifact.gpu && device.is_emulator()) return emulator::Prepare(*artifact.gpu);
  return Error("the model is compiled for ", kind, ", so it cannot run on --device ", device.name,
               "; that takes --target ", device.UsualTarget());
}

std::string_view AdviceOnEmulating(const ArtifactInfo& artifact, const Device& device) {
  if (!artifact.gpu || !emulator::CanRun(*artifact.gpu)) return "";
  if (artifact.gpu->device == kDLMetal)
    return "\nTo run it on the CPU, compile for \"metal -mtriple=native\" and pass --device emulator.";
  return device.is_emulator() ? "" : "\nTo run it on the CPU, pass --device emulator.";
}

}  // namespace

Timing Summarize(std::vector<double> milliseconds) {
  CHECK(!milliseconds.empty());
  std::ranges::sort(milliseconds);
  const size_t count = milliseconds.size();
  const double mean = std::reduce(milliseconds.begin(), milliseconds.end()) / count;
  double squares = 0;
  for (const double sample : milliseconds) squares += (sample - mean) * (sample - mean);
  return {
      .median = std::midpoint(milliseconds[(count - 1) / 2], milliseconds[count / 2]),
      .mean = mean,
      .min = milliseconds.front(),
      .max = milliseconds.back(),
      .standard_deviation = std::sqrt(squares / count),
  };
}

absl::StatusOr<Runner> Runner::Load(const std::filesystem::path& artifact, int threads, const std::string& entry,
                                    const std::string& weights, const Device& device) {
  KILN_ASSIGN_OR_RETURN(ArtifactInfo info, ReadArtifactInfo(artifact));
  if (info.metadata.separate_weights && !(info.is_bundle && weights.empty())) {
    const std::string pack = weights.empty() ? ffi::DefaultPackPath(artifact.string()) : weights;
    KILN_RETURN_IF_ERROR(CheckPackIsIntact(pack, *info.metadata.separate_weights));
  }
  KILN_RETURN_IF_ERROR(Prepare(device, info));
  KilnModel* model = nullptr;
  const KilnModelOptions loading = {
      .size = sizeof(loading),
      .weights_path = weights.empty() ? nullptr : weights.c_str(),
      .device_index = device.index,
      .find_driver_function = device.is_emulator() ? emulator::FindDriverFunction : nullptr};
  if (const KilnStatus refusal = KilnModelLoad(artifact.c_str(), &loading, &model); refusal != 0) {
    return Error(KilnLastError(), refusal == kKilnUnsupportedError ? AdviceOnEmulating(info, device) : "");
  }
  const std::string target = KilnModelTarget(model);
  KilnSession* session = nullptr;
  const KilnSessionOptions options = {
      .size = sizeof(options), .threads = threads, .entry = entry.empty() ? nullptr : entry.c_str()};
  const KilnStatus status = KilnSessionCreate(model, &options, &session);
  KilnModelFree(model);
  KILN_RETURN_IF_ERROR(ToStatus(status));
  const auto level = std::ranges::find(info.metadata.higher_levels, target, &ffi::Level::target);
  std::vector<ffi::EntryInfo>& entries =
      level != info.metadata.higher_levels.end() ? level->entries : info.metadata.entries;
  const auto chosen = std::ranges::find(entries, KilnSessionEntry(session)->name, &ffi::EntryInfo::name);
  if (chosen != entries.end()) return Runner(target, std::move(*chosen), session);
  KilnSessionFree(session);
  return Error(artifact.string(), " changed while it was being loaded");
}

void Runner::SetInputs(absl::Span<const Value> inputs) {
  CHECK_EQ(inputs.size(), entry_.inputs.size());
  arguments_ = std::make_unique<Arguments>();
  for (size_t i = 0; i < inputs.size(); ++i) arguments_->Add(entry_.inputs[i], inputs[i]);
}

absl::Status Runner::Run(int64_t times) {
  const absl::Span<const KilnAny> inputs = arguments_->values();
  for (int64_t i = 0; i < times; ++i) {
    KILN_RETURN_IF_ERROR(ToStatus(KilnSessionRunValues(session_.get(), inputs.data(), inputs.size(), nullptr, 0)));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Value>> Runner::Outputs() const {
  std::vector<Value> outputs;
  for (const ffi::ValueInfo& output : entry_.outputs) {
    const KilnAny* result = KilnSessionResultValue(session_.get(), outputs.size());
    CHECK(result != nullptr);
    absl::StatusOr<Value> value = FromResult(output.type, *result);
    KILN_RETURN_IF_ERROR(WithContext(value.status(), "output `", output.name, "`"));
    outputs.push_back(*std::move(value));
  }
  return outputs;
}

absl::Status Runner::WarmUp() {
  for (const Clock::time_point start = Clock::now(); MillisecondsSince(start) < kWarmUpMilliseconds;) {
    KILN_RETURN_IF_ERROR(Run());
  }
  return absl::OkStatus();
}

absl::StatusOr<Timing> Runner::Time(int repeat, int number) {
  KILN_RETURN_IF_ERROR(WarmUp());
  std::vector<double> samples(repeat);
  for (double& sample : samples) {
    const Clock::time_point start = Clock::now();
    KILN_RETURN_IF_ERROR(Run(number));
    sample = MillisecondsSince(start) / number;
  }
  return Summarize(std::move(samples));
}

absl::StatusOr<std::vector<CallCost>> Runner::Profile(int repeat, int number) {
  KILN_RETURN_IF_ERROR(WarmUp());
  std::vector<std::vector<double>> times(entry_.calls.size());
  std::vector<std::vector<double>> counts(entry_.calls.size());
  for (int sample = 0; sample < repeat; ++sample) {
    KilnSessionSetProfiling(session_.get(), 1);
    const absl::Status status = Run(number);
    KilnSessionSetProfiling(session_.get(), 0);
    KILN_RETURN_IF_ERROR(status);
    for (size_t call = 0; call < times.size(); ++call) {
      const KilnCallProfile& totals = *KilnSessionProfile(session_.get(), call);
      times[call].push_back(totals.nanoseconds / 1e6 / number);
      counts[call].push_back(static_cast<double>(totals.count) / number);
    }
  }
  std::vector<CallCost> medians;
  for (size_t call = 0; call < times.size(); ++call) {
    medians.push_back({Summarize(std::move(counts[call])).median, Summarize(std::move(times[call])).median});
  }
  return medians;
}

absl::StatusOr<Timeline> Runner::Trace(size_t max_calls) {
  // The room is made and touched beforehand, so that recording neither allocates nor faults.
  struct Recording {
    std::vector<Timeline::Span> spans;
    size_t calls = 0;
  } recording = {std::vector<Timeline::Span>(max_calls)};
  const auto record = [](void* user, int32_t call, int64_t start, int64_t end) {
    auto& [spans, calls] = *static_cast<Recording*>(user);
    if (calls < spans.size()) spans[calls] = {call, start, end};
    ++calls;
  };

  KILN_RETURN_IF_ERROR(WarmUp());
  KilnSessionSetCallObserver(session_.get(), record, &recording);
  KilnSessionSetProfiling(session_.get(), 1);
  const absl::Status status = Run();
  KilnSessionSetProfiling(session_.get(), 0);
  KilnSessionSetCallObserver(session_.get(), nullptr, nullptr);
  KILN_RETURN_IF_ERROR(status);

  auto& [spans, calls] = recording;
  spans.resize(std::min(calls, max_calls));
  const int64_t origin = spans.empty() ? 0 : spans.front().start;
  for (Timeline::Span& span : spans) span = {span.call, span.start - origin, span.end - origin};
  const auto omitted = static_cast<int64_t>(calls - spans.size());
  return Timeline{std::move(spans), omitted};
}

}  // namespace kiln::run
