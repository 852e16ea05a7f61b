#include "tools/python/native/runner.h"

#include <cstring>
#include <exception>
#include <span>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "tools/python/native/errors.h"
#include "tools/python/native/gil.h"
#include "tools/python/native/tensors.h"
#include "tools/python/native/values.h"

namespace kiln::python {
namespace {

struct Host {
  nb::handle function;
  std::exception_ptr error = nullptr;

  void Serve(const char* name, std::span<const KilnAny> values, size_t input_count) const {
    nb::list inputs, outputs, sizes;
    for (size_t i = 0; i < values.size(); ++i) {
      const bool is_tensor = values[i].kind == kKilnTensor;
      if (is_tensor && i >= input_count) std::memset(DataOf(*values[i].tensor), 0, BytesOf(*values[i].tensor));
      (i < input_count ? inputs : is_tensor ? outputs : sizes).append(CopyToPython(values[i], nullptr));
    }
    CallPython(function, nb::make_tuple(name, inputs, outputs, sizes));
    for (size_t i = 0; i < outputs.size(); ++i) {
      const DLTensor& place = *values[input_count + i].tensor;
      const BorrowedTensor result(outputs[i], name, &place.dtype);
      if (BytesOf(result.tensor()) != BytesOf(place)) Raise("ValueError", "a function has resized its output");
      std::memcpy(DataOf(place), DataOf(result.tensor()), BytesOf(place));
    }
  }

  // No exception may pass through generated code.
  static const char* Call(void* user, const char* name, const KilnAny* args, int32_t count, int32_t input_count) {
    PyGILState_STATE state = {};
    NeverUnwinding([&] { state = PyGILState_Ensure(); });
    const absl::Cleanup release = [state] { PyGILState_Release(state); };
    auto& host = *static_cast<Host*>(user);
    try {
      host.Serve(name, {args, args + count}, input_count);
      return nullptr;
    } catch (...) {
      host.error = std::current_exception();
      return "it raised an exception";
    }
  }
};

nb::object TakeResult(KilnSession* session, int32_t index, const DLPackExchangeAPI* library) {
  const KilnAny& result = *KilnSessionResultValue(session, index);
  if (result.kind != kKilnTensor) return CopyToPython(result, library);
  DLManagedTensorVersioned* tensor = nullptr;
  RaiseIfFailed(KilnSessionTakeResult(session, index, &tensor));
  return Adopt(tensor, library);
}

}  // namespace

Runner::Runner(std::shared_ptr<KilnModel> model, std::shared_ptr<KilnThreadPool> pool, std::string entry)
    : model_(std::move(model)), pool_(std::move(pool)), entry_(std::move(entry)) {
  Session first = TakeSession();
  idle_.push_back(std::move(first));
}

Runner::Session Runner::TakeSession() {
  if (idle_.empty()) {
    const KilnSessionOptions options = {.size = sizeof options, .pool = pool_.get(), .entry = entry_.c_str()};
    KilnSession* session = nullptr;
    RaiseIfFailed(KilnSessionCreate(model_.get(), &options, &session));
    return {session, KilnSessionFree};
  }
  Session session = std::move(idle_.back());
  idle_.pop_back();
  return session;
}

nb::object Runner::Run(const nb::tuple& inputs, const nb::tuple& outputs, nb::handle host_function) {
  Session session = TakeSession();
  const absl::Cleanup give_back = [&] { idle_.push_back(std::move(session)); };
  const KilnEntryInfo& entry = *KilnSessionEntry(session.get());

  Arguments arguments;
  const Values given = arguments.AddInputs(inputs, entry), buffers = arguments.AddOutputs(outputs, entry);

  Host host{host_function};
  KilnSessionSetHostCall(session.get(), Host::Call, &host);
  void* const stream = arguments.stream();
  const KilnStatus status = WithoutGil([&] {
    if (const KilnStatus refusal = stream != nullptr ? KilnSessionSetStream(session.get(), stream) : 0) return refusal;
    const KilnStatus of_run = KilnSessionRunValues(session.get(), given.data(), static_cast<int32_t>(given.size()),
                                                   buffers.data(), static_cast<int32_t>(buffers.size()));
    // Leaving the stream waits for the run, whose arguments are only borrowed.
    const KilnStatus of_wait = stream != nullptr ? KilnSessionSetStream(session.get(), nullptr) : 0;
    return of_wait != 0 ? of_wait : of_run;
  });
  if (host.error) std::rethrow_exception(host.error);
  RaiseIfFailed(status);

  const auto result = [&](int32_t i) {
    const bool has_buffer = !buffers.empty() && buffers[i].kind != kKilnNone;
    return has_buffer ? nb::borrow(outputs[i]) : TakeResult(session.get(), i, arguments.library());
  };
  if (entry.output_count == 1) return result(0);
  nb::list results;
  for (int32_t i = 0; i < entry.output_count; ++i) results.append(result(i));
  return nb::tuple(results);
}

}  // namespace kiln::python
