#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "ffi/metadata.h"
#include "rpc/client/session.h"
#include "rpc/values/values.h"
#include "runtime/harness/harness.h"

namespace kiln::rpc {

// A model on a device. Measurements are taken there, so they leave out the network. Only Run brings state back.
class RemoteHarness final : public runtime::Harness {
 public:
  // The options name files of this machine, which are uploaded.
  static ffi::Result<std::unique_ptr<RemoteHarness>> Load(std::shared_ptr<Session> session,
                                                          const runtime::HarnessOptions& options);

  RemoteHarness(std::shared_ptr<Session> session, const wire::Loaded& loaded, ffi::EntryInfo entry);
  RemoteHarness(const RemoteHarness&) = delete;
  ~RemoteHarness() override { session_->Abandon(id_); }

  const ffi::EntryInfo& entry() const { return entry_; }

  ffi::MaybeError SetInputs(std::span<const KilnAny> inputs) override;
  ffi::MaybeError Run() override;
  ffi::Result<std::vector<KilnAny>> Outputs() override;
  ffi::Result<std::vector<int64_t>> Sample(runtime::Sampling sampling) override;
  ffi::Result<std::vector<runtime::CallCost>> Profile(runtime::Sampling sampling) override;
  ffi::Result<runtime::Timeline> Trace(int64_t max_calls) override;

 private:
  ffi::MaybeError Fetch(const Elements& elements, bool of_state);
  ffi::Error Misfit();

  std::shared_ptr<Session> session_;
  int64_t id_;
  ffi::EntryInfo entry_;
  Elements state_;
  std::unique_ptr<ReceivedValues> outputs_;
};

}  // namespace kiln::rpc
