#include "rpc/client/remote_harness.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "ffi/artifact.h"
#include "ffi/bundle.h"
#include "ffi/dtype.h"
#include "ffi/value_type.h"
#include "ffi/weights_pack.h"
#include "runtime/os/mapped_file.h"

namespace kiln::rpc {
namespace {

using ffi::Error;
using ffi::MaybeError;

// On the device, where they last only until they are loaded.
constexpr char kArtifactName[] = "artifact";
constexpr char kWeightsName[] = "weights";

Error CannotRead(const std::string& path, const Error& error) {
  return {error.kind, "cannot read " + path + ": " + error.message};
}

MaybeError Upload(Session& session, const char* name, std::string_view bytes) {
  int64_t offset = 0;
  do {
    std::string chunk(bytes.substr(offset, session.welcome().chunk_bytes));
    if (MaybeError error = session.device().Tell(wire::Upload{name, offset, std::move(chunk)})) return error;
    offset += session.welcome().chunk_bytes;
  } while (offset < std::ssize(bytes));
  return std::nullopt;
}

ffi::Result<wire::Loaded> UploadAndLoad(Session& session, std::string_view artifact, const std::string& weights,
                                        const runtime::HarnessOptions& options) {
  if (!weights.empty()) {
    const ffi::Result<runtime::MappedFile> pack = runtime::MappedFile::Open(weights);
    if (!pack.ok()) return CannotRead("the weights in " + weights, pack.error());
    if (MaybeError error = Upload(session, kWeightsName, pack->bytes())) return *error;
  }
  if (MaybeError error = Upload(session, kArtifactName, artifact)) return *error;
  ffi::Result<wire::Loaded> loaded = session.device().Ask<wire::Loaded>(
      wire::Load{kArtifactName, weights.empty() ? "" : kWeightsName, options.entry, options.threads, options.gpu});
  MaybeError error = session.device().Tell(wire::Remove{kArtifactName});
  if (!error && !weights.empty()) error = session.device().Tell(wire::Remove{kWeightsName});
  if (error && loaded.ok()) return *error;
  return loaded;
}

// Callers read an output by its declared type, so it must have that.
bool Fits(const KilnAny& value, const ffi::ValueType& type) {
  switch (type.kind) {
    case kKilnTensorType: return value.kind == kKilnTensor && ffi::SameDType(value.tensor->dtype, type.dtype);
    case kKilnScalarType: return value.kind == kKilnInt || value.kind == kKilnBool || value.kind == kKilnFloat;
    case kKilnOptionalType: return value.kind == kKilnNone || Fits(value, type.item.front());
    case kKilnSequenceType:
      return value.kind == kKilnSequence &&
             std::all_of(value.sequence->items, value.sequence->items + value.sequence->count,
                         [&](const KilnAny& item) { return Fits(item, type.item.front()); });
    default: return false;
  }
}

}  // namespace

ffi::Result<std::unique_ptr<RemoteHarness>> RemoteHarness::Load(std::shared_ptr<Session> session,
                                                                const runtime::HarnessOptions& options) {
  const ffi::Result<runtime::MappedFile> file = runtime::MappedFile::Open(options.artifact);
  if (!file.ok()) return CannotRead(options.artifact, file.error());
  const ffi::Result<ffi::Bundle> bundle = ffi::Unbundle(file->bytes());
  if (!bundle.ok()) return CannotRead(options.artifact, bundle.error());
  const ffi::Result<ffi::Payload> payload = ffi::ParseArtifact(bundle->library);
  if (!payload.ok()) return CannotRead(options.artifact, payload.error());
  const bool has_pack_beside = options.weights.empty() && payload->metadata.separate_weights && !bundle->pack;

  if (MaybeError error = session->UnloadAbandoned()) return *error;
  const ffi::Result<wire::Loaded> loaded = UploadAndLoad(
      *session, file->bytes(), has_pack_beside ? ffi::DefaultPackPath(options.artifact) : options.weights, options);
  if (!loaded.ok()) return loaded.error();
  const ffi::EntryInfo* entry = runtime::FindEntry(payload->metadata, loaded->target, loaded->entry);
  if (entry == nullptr) return session->device().End("it has loaded something other than " + options.artifact);
  return std::make_unique<RemoteHarness>(std::move(session), *loaded, *entry);
}

RemoteHarness::RemoteHarness(std::shared_ptr<Session> session, const wire::Loaded& loaded, ffi::EntryInfo entry)
    : Harness({wire::Printable(loaded.target), loaded.entry, static_cast<int32_t>(loaded.threads)}),
      session_(std::move(session)),
      id_(loaded.model),
      entry_(std::move(entry)) {}

MaybeError RemoteHarness::SetInputs(std::span<const KilnAny> inputs) {
  state_ = {};
  ffi::Result<std::vector<wire::Value>> outlines = Outline(inputs);
  if (!outlines.ok()) return outlines.error();
  if (MaybeError error = session_->device().Tell(wire::SetInputs{id_, std::move(*outlines)})) return error;
  Elements elements;
  elements.Add(inputs);
  const int64_t chunk = session_->welcome().chunk_bytes;
  for (int64_t offset = 0; offset < elements.size(); offset += chunk) {
    std::string data = std::move(*elements.Read(offset, std::min(chunk, elements.size() - offset)));
    if (MaybeError error = session_->device().Tell(wire::Write{id_, offset, std::move(data)})) return error;
  }
  for (size_t i = 0; i < inputs.size() && i < entry_.inputs.size(); ++i) {
    if (entry_.inputs[i].in_place) state_.Add(inputs.subspan(i, 1));
  }
  return std::nullopt;
}

MaybeError RemoteHarness::Run() {
  if (MaybeError error = session_->device().Tell(wire::Run{id_})) return error;
  return Fetch(state_, true);
}

ffi::Result<std::vector<KilnAny>> RemoteHarness::Outputs() {
  const ffi::Result<wire::Outputs> outlines = session_->device().Ask<wire::Outputs>(wire::GetOutputs{id_});
  if (!outlines.ok()) return outlines.error();
  outputs_ = std::make_unique<ReceivedValues>();
  if (MaybeError error = outputs_->Allocate(outlines->values)) return *error;
  if (!std::ranges::equal(outputs_->values(), entry_.outputs, Fits, {}, &ffi::ValueInfo::type)) return Misfit();
  if (MaybeError error = Fetch(outputs_->elements(), false)) return *error;
  return std::vector(outputs_->values().begin(), outputs_->values().end());
}

ffi::Result<std::vector<int64_t>> RemoteHarness::Sample(runtime::Sampling sampling) {
  auto times = session_->device().Ask<wire::Times>(wire::Time{id_, sampling.repeat, sampling.number});
  if (!times.ok()) return times.error();
  if (times->nanoseconds.empty()) return Misfit();
  return std::move(times->nanoseconds);
}

ffi::Result<std::vector<runtime::CallCost>> RemoteHarness::Profile(runtime::Sampling sampling) {
  const auto costs = session_->device().Ask<wire::Costs>(wire::Profile{id_, sampling.repeat, sampling.number});
  if (!costs.ok()) return costs.error();
  if (costs->calls.size() != entry_.calls.size()) return Misfit();
  std::vector<runtime::CallCost> calls;
  for (const wire::Cost& cost : costs->calls) calls.push_back({cost.count, cost.milliseconds});
  return calls;
}

ffi::Result<runtime::Timeline> RemoteHarness::Trace(int64_t max_calls) {
  const auto spans = session_->device().Ask<wire::Spans>(wire::Trace{id_, max_calls});
  if (!spans.ok()) return spans.error();
  const auto& [calls, starts, durations, omitted] = *spans;
  if (starts.size() != calls.size() || durations.size() != calls.size()) return Misfit();
  runtime::Timeline timeline = {.omitted = omitted};
  for (size_t i = 0; i < calls.size(); ++i) {
    int64_t end = 0;
    if (calls[i] < 0 || calls[i] >= std::ssize(entry_.calls) || __builtin_add_overflow(starts[i], durations[i], &end)) {
      return Misfit();
    }
    timeline.spans.push_back({static_cast<int32_t>(calls[i]), starts[i], end});
  }
  return timeline;
}

MaybeError RemoteHarness::Fetch(const Elements& elements, bool of_state) {
  const int64_t chunk = session_->welcome().chunk_bytes;
  for (int64_t offset = 0; offset < elements.size(); offset += chunk) {
    const int64_t size = std::min(chunk, elements.size() - offset);
    const ffi::Result<wire::Data> answer = session_->device().Ask<wire::Data>(wire::Read{id_, offset, size, of_state});
    if (!answer.ok()) return answer.error();
    if (std::ssize(answer->data) != size || elements.Write(offset, answer->data)) return Misfit();
  }
  return std::nullopt;
}

Error RemoteHarness::Misfit() { return session_->device().End("its answer does not fit the model"); }

}  // namespace kiln::rpc
