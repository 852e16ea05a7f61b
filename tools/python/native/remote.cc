// Sessions with other machines, and the models in them. kiln/rpc.py lets one thread at a time at a session.

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "rpc/client/machine_target.h"
#include "rpc/client/remote_harness.h"
#include "rpc/client/session.h"
#include "runtime/entry_infos.h"
#include "tools/python/native/bindings.h"
#include "tools/python/native/errors.h"
#include "tools/python/native/gil.h"
#include "tools/python/native/values.h"

namespace kiln::python {
namespace {

// Runs Python's signal handlers, and leaves their exception for RaiseFailure.
bool IsInterrupted() {
  // Taking the GIL may take milliseconds.
  thread_local rpc::Deadline next_check = rpc::Deadline::In(0);
  if (!next_check.has_passed()) return false;
  PyGILState_STATE state = {};
  NeverUnwinding([&] { state = PyGILState_Ensure(); });
  const bool is_interrupted = PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0;
  PyGILState_Release(state);
  if (!is_interrupted) next_check = rpc::Deadline::In(0.1);
  return is_interrupted;
}

[[noreturn]] void RaiseFailure(const ffi::Error& error, bool is_disconnected) {
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  if (is_disconnected && error.kind == kKilnRuntimeError) Raise("ConnectionError", error.message);
  Raise(error);
}

std::string BytesOf(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

struct Remote {
  // `request` gives an ffi::Result.
  template <class Request>
  auto Ask(const Request& request) const {
    auto result = WithoutGil(request);
    if (!result.ok() || PyErr_Occurred() != nullptr) {
      RaiseFailure(result.ok() ? ffi::Error() : result.error(), session->device().has_ended());
    }
    return std::move(*result);
  }

  std::shared_ptr<rpc::Session> session;
};

Remote Open(std::string address, const std::vector<nb::bytes>& command, std::string tracker, std::string key,
            const nb::bytes& secret_file, double wait_seconds) {
  rpc::Destination destination = {std::move(address),   {},          std::move(tracker), std::move(key),
                                  BytesOf(secret_file), wait_seconds};
  for (const nb::bytes& word : command) destination.command.push_back(BytesOf(word));
  const auto session = WithoutGil([&] { return rpc::Session::Open(destination, {IsInterrupted}); });
  if (!session.ok()) RaiseFailure(session.error(), true);
  return {*session};
}

class RemoteModel {
 public:
  RemoteModel(const Remote& remote, const runtime::HarnessOptions& options)
      : remote_(remote),
        harness_(remote.Ask([&] { return rpc::RemoteHarness::Load(remote.session, options); })),
        metadata_{.entries = {harness_->entry()}} {}

  const runtime::Harness::Choices& choices() const { return harness_->choices(); }
  const KilnEntryInfo& entry() const { return infos_.all().front(); }

  nb::tuple Run(const nb::tuple& inputs) {
    Arguments arguments;
    const std::vector<KilnAny> outputs = With(inputs, arguments, [&]() -> ffi::Result<std::vector<KilnAny>> {
      if (ffi::MaybeError error = harness_->Run()) return *error;
      return harness_->Outputs();
    });
    nb::list results;
    for (const KilnAny& output : outputs) results.append(CopyToPython(output, arguments.library()));
    return nb::tuple(results);
  }

  nb::tuple Time(const nb::tuple& inputs, int64_t repeat, int64_t number) {
    Arguments arguments;
    const runtime::Timing timing = With(inputs, arguments, [&] { return harness_->Time({repeat, number}); });
    return nb::make_tuple(timing.median, timing.mean, timing.min, timing.max, timing.standard_deviation);
  }

  nb::list Profile(const nb::tuple& inputs, int64_t repeat, int64_t number) {
    Arguments arguments;
    nb::list calls;
    for (const runtime::CallCost& cost : With(inputs, arguments, [&] { return harness_->Profile({repeat, number}); })) {
      const ffi::KernelCall& call = harness_->entry().calls[calls.size()];
      nb::list nodes;
      for (const std::string& node : call.nodes) nodes.append(DecodeName(node));
      calls.append(nb::make_tuple(DecodeName(call.kernel), nb::tuple(nodes), cost.count, cost.milliseconds));
    }
    return calls;
  }

 private:
  template <class Request, class Result = std::invoke_result_t<Request>>
  std::remove_reference_t<decltype(*std::declval<Result&>())> With(const nb::tuple& inputs, Arguments& arguments,
                                                                   const Request& request) {
    const Values values = arguments.AddInputs(inputs, entry());
    return remote_.Ask([&]() -> Result {
      if (ffi::MaybeError error = harness_->SetInputs(values)) return *error;
      return request();
    });
  }

  Remote remote_;
  std::unique_ptr<rpc::RemoteHarness> harness_;
  ffi::Metadata metadata_;
  runtime::EntryInfos infos_{metadata_};
};

}  // namespace

void BindRemote(nb::module_& extension) {
  nb::class_<RemoteModel>(extension, "RemoteModel")
      .def("target", [](const RemoteModel& self) { return DecodeName(self.choices().target); })
      .def("threads", [](const RemoteModel& self) { return self.choices().threads; })
      .def("entry", [](const RemoteModel& self) { return DescribeEntry(self.entry()); })
      .def("run", &RemoteModel::Run)
      .def("time", &RemoteModel::Time)
      .def("profile", &RemoteModel::Profile);
  nb::class_<Remote>(extension, "Remote")
      .def_static("open", Open)
      .def("target", [](const Remote& self) { return rpc::TargetFor(self.session->welcome().machine); })
      .def("time_limit", [](const Remote& self) { return self.session->welcome().time_limit_seconds; })
      .def("hang_up", [](const Remote& self) { self.session->device().HangUp(); })
      .def("close", [](const Remote& self) { WithoutGil([&] { self.session->Close(); }); })
      .def("load", [](const Remote& self, const nb::bytes& artifact, const nb::bytes& weights, const std::string& entry,
                      int32_t threads, int32_t gpu) {
        return new RemoteModel(self, {BytesOf(artifact), BytesOf(weights), entry, threads, gpu});
      });
}

}  // namespace kiln::python
