#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "ffi/error.h"
#include "rpc/values/values.h"
#include "rpc/wire/messages.h"
#include "runtime/harness/local_harness.h"

namespace kiln::rpc {

// Answers the requests of one session, whose files lie in the current folder.
class Worker {
 public:
  wire::Message Answer(const wire::Message& request);

 private:
  struct Model {
    int64_t id;
    std::unique_ptr<runtime::LocalHarness> harness;
    std::unique_ptr<ReceivedValues> inputs = std::make_unique<ReceivedValues>();
    Elements state;
    Elements outputs;  // From GetOutputs until the next request but Read.
  };
  using Outcome = ffi::Result<wire::Message>;

  template <typename Request>
  Outcome Dispatch(const Request& request);

  static Outcome Handle(const wire::Upload& request);
  static Outcome Handle(const wire::Remove& request);
  Outcome Handle(const wire::Load& request);
  Outcome Handle(const wire::Unload& request);
  static Outcome Handle(const wire::SetInputs& request, Model& model);
  static Outcome Handle(const wire::Write& request, Model& model);
  static Outcome Handle(const wire::Run& request, Model& model);
  static Outcome Handle(const wire::GetOutputs& request, Model& model);
  static Outcome Handle(const wire::Read& request, Model& model);
  static Outcome Handle(const wire::Time& request, Model& model);
  static Outcome Handle(const wire::Profile& request, Model& model);
  static Outcome Handle(const wire::Trace& request, Model& model);

  std::vector<Model> models_;
  int64_t last_id_ = 0;
};

}  // namespace kiln::rpc
