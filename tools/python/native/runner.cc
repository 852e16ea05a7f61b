#include "tools/python/native/runner.h"

#include <cstring>
#include <exception>
#include <forward_list>
#include <span>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/container/inlined_vector.h"
#include "tools/python/native/errors.h"
#include "tools/python/native/gil.h"
#include "tools/python/native/tensors.h"

namespace kiln::python {
namespace {

using Values = absl::InlinedVector<KilnAny, 8>;

// Keeps alive what the values of one run point to.
class Arguments {
 public:
  KilnAny Add(nb::handle object, const KilnValueInfo& type, const char* name, bool is_written) {
    if (object.is_none()) return {};
    switch (type.kind) {
      case kKilnOptionalType: return Add(object, *type.item, name, is_written);
      case kKilnSequenceType: return AddSequence(object, *type.item, name);
      case kKilnTensorType: return AddTensor(object, name, is_written ? nullptr : &type.dtype);
      default: Raise("TypeError", absl::StrCat("`", name, "` is of a kind that only the C API can pass"));
    }
  }

  // That of the first tensor.
  const DLPackExchangeAPI* library() const { return library_; }

  // The one on which a library is still computing its tensors on a GPU. Null stands for the default stream.
  void* stream() const {
    for (const BorrowedTensor& borrowed : tensors_) {
      const DLDevice device = borrowed.tensor().device;
      if (device.device_type == kDLCPU || borrowed.library() == nullptr) continue;
      void* stream = nullptr;
      if (borrowed.library()->current_work_stream(device.device_type, device.device_id, &stream) != 0)
        throw nb::python_error();
      return stream;
    }
    return nullptr;
  }

 private:
  KilnAny AddTensor(nb::handle object, const char* name, const DLDataType* wanted) {
    const bool is_first = tensors_.empty();
    const BorrowedTensor& borrowed = tensors_.emplace_front(object, name, wanted);
    if (is_first) library_ = borrowed.library();
    return {.kind = kKilnTensor, .tensor = &borrowed.tensor()};
  }

  KilnAny AddSequence(nb::handle object, const KilnValueInfo& item_type, const char* name) {
    if (!nb::isinstance<nb::list>(object) && !nb::isinstance<nb::tuple>(object)) {
      Raise("TypeError", absl::StrCat("`", name, "` is a sequence: pass a list of tensors"));
    }
    auto& [sequence, items] = sequences_.emplace_front();
    for (const nb::handle item : object) items.push_back(Add(item, item_type, name, false));
    sequence = {items.data(), std::ssize(items)};
    return {.kind = kKilnSequence, .sequence = &sequence};
  }

  std::forward_list<BorrowedTensor> tensors_;
  std::forward_list<std::pair<KilnSequence, Values>> sequences_;
  const DLPackExchangeAPI* library_ = nullptr;
};

nb::object CopyToPython(const KilnAny& value, const DLPackExchangeAPI* library) {
  if (value.kind == kKilnTensor) return CopyOf(*value.tensor, library);
  if (value.kind == kKilnInt) return nb::int_(value.integer);
  if (value.kind != kKilnSequence) return nb::none();
  nb::list items;
  for (const KilnAny& item : std::span(value.sequence->items, value.sequence->count)) {
    items.append(CopyToPython(item, library));
  }
  return items;
}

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

  // The runtime refuses a wrong number of values, whatever they are.
  Arguments arguments;
  Values given(inputs.size()), buffers(outputs.size());
  for (int32_t i = 0; i < entry.input_count && std::ssize(given) == entry.input_count; ++i) {
    given[i] = arguments.Add(inputs[i], *entry.inputs[i], entry.inputs[i]->name, entry.inputs[i]->in_place != 0);
  }
  for (int32_t i = 0; i < entry.output_count && std::ssize(buffers) == entry.output_count; ++i) {
    buffers[i] = arguments.Add(outputs[i], *entry.outputs[i], entry.outputs[i]->name, true);
  }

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
