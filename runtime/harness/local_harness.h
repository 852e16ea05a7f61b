#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/harness/harness.h"
#include "runtime/kiln_runtime.h"

namespace kiln::runtime {

// Goes through the public API, as an application would.
class LocalHarness final : public Harness {
 public:
  using FindDriverFunction = decltype(KilnModelOptions::find_driver_function);
  static ffi::Result<std::unique_ptr<LocalHarness>> Load(const HarnessOptions& options,
                                                         FindDriverFunction stand_in = nullptr);

  LocalHarness(const LocalHarness&) = delete;
  ~LocalHarness() override { KilnSessionFree(session_); }

  const KilnEntryInfo& entry() const { return *KilnSessionEntry(session_); }

  ffi::MaybeError SetInputs(std::span<const KilnAny> inputs) override;
  ffi::MaybeError Run() override;
  ffi::Result<std::vector<KilnAny>> Outputs() override;
  ffi::Result<std::vector<int64_t>> Sample(Sampling sampling) override;
  ffi::Result<std::vector<CallCost>> Profile(Sampling sampling) override;
  ffi::Result<Timeline> Trace(int64_t max_calls) override;

 private:
  LocalHarness(Choices choices, KilnSession* session) : Harness(std::move(choices)), session_(session) {}

  ffi::MaybeError RunRepeatedly(int64_t times);
  ffi::MaybeError RunProfiled(int64_t times);
  ffi::MaybeError Prepare(Sampling sampling);

  KilnSession* session_;
  std::span<const KilnAny> inputs_;
  bool has_run_ = false;  // On those.
};

}  // namespace kiln::runtime
