#include "rpc/server/worker.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <concepts>
#include <string>
#include <utility>
#include <variant>

#include "rpc/transport/descriptor.h"
#include "rpc/wire/frame.h"
#include "runtime/os/mapped_file.h"

namespace kiln::rpc {
namespace {

using ffi::Error;
using ffi::MaybeError;

constexpr int64_t kMaxIndex = 4096;  // Of threads and of GPUs.

ffi::Result<wire::Message> DoneUnless(const MaybeError& error) {
  if (error) return *error;
  return wire::Message(wire::Done());
}

MaybeError CheckName(const std::string& name) {
  if (wire::IsName(name)) return std::nullopt;
  return Error{kKilnUsageError, std::string("a file's name must have ") + wire::kNameRule};
}

Error FileFailure(const std::string& what) { return {kKilnFileError, SystemFailure(what).message}; }

}  // namespace

wire::Message Worker::Answer(const wire::Message& request) {
  Outcome outcome = std::visit([this](const auto& chosen) { return Dispatch(chosen); }, request);
  if (!outcome.ok()) return wire::Failure{outcome.error().kind, outcome.error().message};
  return std::move(*outcome);
}

template <typename Request>
Worker::Outcome Worker::Dispatch(const Request& request) {
  if constexpr (requires { Handle(request); }) {
    return Handle(request);
  } else if constexpr (requires(Model& model) { Handle(request, model); }) {
    const auto model = std::ranges::find(models_, request.model, &Model::id);
    if (model == models_.end())
      return Error{kKilnUsageError, "no model " + std::to_string(request.model) + " is loaded"};
    if (!std::same_as<Request, wire::Read>) model->outputs = {};
    return Handle(request, *model);
  } else {
    return Error{kKilnUnsupportedError, "a device of this version takes no such request"};
  }
}

Worker::Outcome Worker::Handle(const wire::Upload& request) {
  if (MaybeError error = CheckName(request.name)) return *error;
  // A loaded model maps the old file, so that must not be written over.
  if (request.offset == 0) unlink(request.name.c_str());
  const int flags = O_WRONLY | O_CLOEXEC | O_NOFOLLOW | (request.offset == 0 ? O_CREAT | O_EXCL : 0);
  const Descriptor file(open(request.name.c_str(), flags, 0700));
  if (!file.is_open()) return FileFailure("cannot write " + request.name);
  if (const int64_t size = lseek(file.number(), 0, SEEK_END); request.offset != size) {
    return Error{kKilnUsageError, "the next bytes of " + request.name + " are those from " + std::to_string(size)};
  }
  if (!runtime::WriteAll(file.number(), request.data)) return FileFailure("cannot write " + request.name);
  return DoneUnless({});
}

Worker::Outcome Worker::Handle(const wire::Remove& request) {
  if (MaybeError error = CheckName(request.name)) return *error;
  if (unlink(request.name.c_str()) != 0) return FileFailure("cannot remove " + request.name);
  return DoneUnless({});
}

Worker::Outcome Worker::Handle(const wire::Load& request) {
  if (MaybeError error = CheckName(request.artifact)) return *error;
  if (MaybeError error = request.weights.empty() ? MaybeError() : CheckName(request.weights)) return *error;
  if (std::min(request.threads, request.gpu) < 0 || std::max(request.threads, request.gpu) > kMaxIndex) {
    return Error{kKilnUsageError, "the threads and the GPU must be from 0 to " + std::to_string(kMaxIndex)};
  }
  auto harness =
      runtime::LocalHarness::Load({request.artifact, request.weights, request.entry,
                                   static_cast<int32_t>(request.threads), static_cast<int32_t>(request.gpu)});
  if (!harness.ok()) return harness.error();
  const auto [target, entry, threads] = (*harness)->choices();
  models_.push_back({++last_id_, std::move(*harness)});
  return wire::Message(wire::Loaded{last_id_, target, entry, threads});
}

Worker::Outcome Worker::Handle(const wire::Unload& request) {
  std::erase_if(models_, [&](const Model& model) { return model.id == request.model; });
  return DoneUnless({});
}

Worker::Outcome Worker::Handle(const wire::SetInputs& request, Model& model) {
  auto inputs = std::make_unique<ReceivedValues>();
  if (MaybeError error = inputs->Allocate(request.values)) return *error;
  inputs->elements().Clear();
  model.inputs = std::move(inputs);
  const std::span<const KilnAny> values = model.inputs->values();
  const KilnEntryInfo& entry = model.harness->entry();
  model.state = {};
  for (int32_t i = 0; i < entry.input_count && i < std::ssize(values); ++i) {
    if (entry.inputs[i]->in_place != 0) model.state.Add(values.subspan(i, 1));
  }
  return DoneUnless(model.harness->SetInputs(values));
}

Worker::Outcome Worker::Handle(const wire::Write& request, Model& model) {
  return DoneUnless(model.inputs->elements().Write(request.offset, request.data));
}

Worker::Outcome Worker::Handle(const wire::Run& /*request*/, Model& model) { return DoneUnless(model.harness->Run()); }

Worker::Outcome Worker::Handle(const wire::GetOutputs& /*request*/, Model& model) {
  const ffi::Result<std::vector<KilnAny>> outputs = model.harness->Outputs();
  if (!outputs.ok()) return outputs.error();
  ffi::Result<std::vector<wire::Value>> outlines = Outline(*outputs);
  if (!outlines.ok()) return outlines.error();
  model.outputs.Add(*outputs);
  return wire::Message(wire::Outputs{std::move(*outlines)});
}

Worker::Outcome Worker::Handle(const wire::Read& request, Model& model) {
  if (MaybeError error = wire::CheckFits(request.size, wire::kChunkBytes)) return *error;
  ffi::Result<std::string> data = (request.of_state ? model.state : model.outputs).Read(request.offset, request.size);
  if (!data.ok()) return data.error();
  return wire::Message(wire::Data{std::move(*data)});
}

Worker::Outcome Worker::Handle(const wire::Time& request, Model& model) {
  ffi::Result<std::vector<int64_t>> samples = model.harness->Sample({request.repeat, request.number});
  if (!samples.ok()) return samples.error();
  return wire::Message(wire::Times{std::move(*samples)});
}

Worker::Outcome Worker::Handle(const wire::Profile& request, Model& model) {
  const auto calls = model.harness->Profile({request.repeat, request.number});
  if (!calls.ok()) return calls.error();
  wire::Costs costs;
  for (const runtime::CallCost& call : *calls) costs.calls.push_back({call.count, call.milliseconds});
  return wire::Message(std::move(costs));
}

Worker::Outcome Worker::Handle(const wire::Trace& request, Model& model) {
  const ffi::Result<runtime::Timeline> timeline = model.harness->Trace(request.max_calls);
  if (!timeline.ok()) return timeline.error();
  wire::Spans spans = {.omitted = timeline->omitted};
  for (const runtime::Timeline::Span& span : timeline->spans) {
    spans.calls.push_back(span.call);
    spans.starts.push_back(span.start);
    spans.durations.push_back(span.end - span.start);
  }
  return wire::Message(std::move(spans));
}

}  // namespace kiln::rpc
