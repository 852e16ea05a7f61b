#include "rpc/client/board_harness.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "ffi/dtype.h"
#include "ffi/model_library.h"
#include "rpc/client/remote_harness.h"

namespace kiln::rpc {
namespace {

using ffi::Error;
using ffi::MaybeError;

bool Fits(const KilnAny& value, const ffi::ValueType& type) {
  if (value.kind != kKilnTensor || !type.dims || !ffi::SameDType(value.tensor->dtype, type.dtype)) return false;
  return std::ranges::equal(std::span(value.tensor->shape, value.tensor->ndim), *type.dims, {}, {}, &ffi::Dim::extent);
}

// A board checks no shapes, keeps only a few samples, and leaves the medians of a profile to its client.
class BoardHarness final : public runtime::Harness {
 public:
  explicit BoardHarness(std::unique_ptr<RemoteHarness> remote)
      : Harness(remote->choices()), remote_(std::move(remote)) {}

  MaybeError SetInputs(std::span<const KilnAny> inputs) override {
    const std::vector<ffi::ValueInfo>& wanted = remote_->entry().inputs;
    for (size_t i = 0; i < wanted.size(); ++i) {
      if (i >= inputs.size() || !Fits(inputs[i], wanted[i].type))
        return Error{kKilnValueError, "input `" + wanted[i].name + "` must be " + ffi::TypeName(wanted[i].type)};
    }
    return remote_->SetInputs(inputs);
  }

  MaybeError Run() override {
    MaybeError error = remote_->Run();
    if (error && error->kind == kKilnValueError) error->message += NodesOfStep(error->message);
    return error;
  }

  ffi::Result<std::vector<KilnAny>> Outputs() override { return remote_->Outputs(); }
  ffi::Result<runtime::Timeline> Trace(int64_t max_calls) override { return remote_->Trace(max_calls); }

  ffi::Result<std::vector<int64_t>> Sample(runtime::Sampling sampling) override {
    std::vector<int64_t> samples;
    while (std::ssize(samples) < sampling.repeat) {
      const auto more = remote_->Sample({sampling.repeat - std::ssize(samples), sampling.number});
      if (!more.ok()) return more.error();
      samples.insert(samples.end(), more->begin(), more->end());
    }
    return samples;
  }

  ffi::Result<std::vector<runtime::CallCost>> Profile(runtime::Sampling sampling) override {
    std::vector<std::vector<double>> milliseconds(remote_->entry().calls.size());
    for (int64_t sample = 0; sample < sampling.repeat; ++sample) {
      for (std::vector<double>& samples : milliseconds) samples.push_back(0);
      for (int64_t run = 0; run < sampling.number; ++run) {
        const ffi::Result<runtime::Timeline> timeline = Trace(runtime::Timeline::kMaxSpans);
        if (!timeline.ok()) return timeline.error();
        for (const auto& [call, start, end] : timeline->spans)
          milliseconds[call].back() += static_cast<double>(end - start) / 1e6 / static_cast<double>(sampling.number);
      }
    }
    std::vector<runtime::CallCost> costs;
    for (const std::vector<double>& samples : milliseconds) costs.push_back({1, runtime::Summarize(samples).median});
    return costs;
  }

 private:
  // A board has no room for names. Its message ends with the number of the step, which counts calls from 1.
  std::string NodesOfStep(std::string_view message) const {
    const std::string_view digits = message.substr(message.rfind(' ') + 1);
    size_t step = 0;
    std::from_chars(digits.begin(), digits.end(), step);
    if (step < 1 || step > remote_->entry().calls.size()) return "";
    std::string text;
    for (const std::string& node : remote_->entry().calls[step - 1].nodes)
      text += (text.empty() ? ", of `" : ", `") + node + "`";
    return text;
  }

  std::unique_ptr<RemoteHarness> remote_;
};

}  // namespace

ffi::Result<std::unique_ptr<runtime::Harness>> AttachToBoard(const std::shared_ptr<Session>& session,
                                                             const ffi::Metadata& model) {
  ffi::Result<wire::Loaded> loaded = session->device().Ask<wire::Loaded>(wire::Load{ffi::FingerprintOf(model)});
  if (!loaded.ok()) return loaded.error();
  return std::unique_ptr<runtime::Harness>(
      std::make_unique<BoardHarness>(std::make_unique<RemoteHarness>(session, *loaded, model.entries.front())));
}

}  // namespace kiln::rpc
