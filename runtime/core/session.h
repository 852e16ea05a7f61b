#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "ffi/abi.h"
#include "ffi/error.h"
#include "ffi/metadata.h"
#include "runtime/core/accelerator.h"
#include "runtime/core/counted_blocks.h"
#include "runtime/core/held_value.h"
#include "runtime/core/outputs.h"
#include "runtime/core/signature.h"
#include "runtime/cpu/buffer.h"
#include "runtime/cpu/thread_pool.h"

namespace kiln::runtime {

// An entry of a loaded artifact, which must outlive the sessions made from it.
struct Entry {
  const ffi::EntryInfo* info;
  KilnEntry function;
  const void* weights;
  Accelerator* accelerator = nullptr;  // If its kernels run on one.
};

struct CallTotal {
  int64_t count = 0;
  int64_t nanoseconds = 0;
};

struct CallObserver {
  void (*notify)(void* user, int32_t call_index, int64_t start, int64_t end) = nullptr;
  void* user = nullptr;
};

struct HostCall {
  const char* (*serve)(void* user, const char* name, const KilnAny* args, int32_t count, int32_t input_count) = nullptr;
  void* user = nullptr;
};

// All that changes while an entry runs: it is the KilnContext that generated code sees. Memory is kept between runs, so
// a run allocates only when it needs more than any before it. Serves one caller at a time.
class Session : private KilnContext {
 public:
  // `pool` and `allocator` must outlive it.
  Session(const Entry& entry, ThreadPool& pool, const KilnAllocator* allocator = nullptr);

  // Drops the last run's results, and checks the counts of the next one's arguments. Run does not depend on it.
  ffi::MaybeError Begin(size_t inputs, size_t outputs);

  // `outputs` is empty, or has a buffer or kKilnNone for each. Those without a buffer go to the session's own memory.
  ffi::MaybeError Run(std::span<const KilnAny> inputs, std::span<const KilnAny> outputs);

  // An output of the last run, or null if that failed. It stays valid until the next run, and may be an input of it.
  const KilnAny* result(size_t index) const { return succeeded_ ? &outputs_.result(index) : nullptr; }

  DLManagedTensorVersioned* TakeResult(size_t index) { return succeeded_ ? outputs_.Take(index) : nullptr; }

  const ffi::EntryInfo& info() const { return *entry_.info; }

  ffi::MaybeError SetStream(void* stream);

  void SetHostCall(HostCall host) { host_ = host; }

  // Starts or stops timing each kernel call. Starting clears the totals.
  void SetProfiling(bool enabled);
  std::span<const CallTotal> call_totals() const { return call_totals_; }
  void SetCallObserver(CallObserver observer) { observer_ = observer; }

 private:
  static Session& Of(KilnContext* context) { return *static_cast<Session*>(context); }
  void FillContextTable();
  ffi::MaybeError Connect();
  ffi::MaybeError Call(std::span<const KilnAny> buffers);

  int32_t Parallel(KilnTask task, void* closure, int64_t scratch_bytes, int64_t max_workers);
  void* Arena(int32_t device, int64_t bytes);
  void* Allocate(int32_t device, int64_t bytes);
  ffi::MaybeError CallOut(const char* name, const KilnAny* args, int32_t count) const;
  void Mark(int32_t call_index);

  // These record any error, and return what tells generated code of it: null, or nonzero.
  void* Fail(ffi::Error error);
  void* FailToAllocate(const char* purpose, int32_t device, int64_t bytes);
  void* Answer(const ffi::Result<void*>& place);
  int32_t Answer(const ffi::MaybeError& error);

  Entry entry_;
  Signature signature_;
  ThreadPool& pool_;
  const KilnAllocator* allocator_;
  HostCall host_;
  std::unique_ptr<AcceleratorSession> gpu_;

  std::vector<HeldValue> inputs_;
  std::vector<KilnAny> arguments_;
  Outputs outputs_;

  Buffer arena_;
  Buffer scratch_;
  CountedBlocks blocks_;

  bool succeeded_ = false;
  std::atomic<bool> failed_ = false;
  ffi::Error error_;  // Written only by the worker that set `failed_`.

  std::vector<CallTotal> call_totals_;
  CallObserver observer_;
  int32_t current_call_ = -1;
  int64_t current_call_start_ = 0;
};

}  // namespace kiln::runtime
