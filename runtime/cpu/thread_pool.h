#pragma once

#include <atomic>
#include <cstdint>

#include "ffi/abi.h"
#include "runtime/cpu/process_stamp.h"

namespace kiln::runtime {

// Fork and join for kernels. The caller is worker 0, and any other index is always the same thread, so that rows stay
// in one core's cache from kernel to kernel. A waiting thread spins for a while and then sleeps; it sleeps at
// once if spinning would keep the thread that it waits for from running.
//
// Cores are not equally fast: some are of a smaller kind, or have a busy sibling. So in a job that takes a while, a
// worker that has finished its own shares takes those that other running workers have not started.
//
// Threads start when first needed, also in the child of a fork. Any threads may call it at once: the helpers serve
// one of them, and the others do their jobs alone rather than wait.
class ThreadPool {
 public:
  struct Job {
    KilnTask task;
    KilnContext* context;
    void* closure;
    char* scratch;  // Worker `w` gets `scratch + w * scratch_stride`.
    int64_t scratch_stride;
    int32_t shares_per_worker = 1;  // The task is told of each share as if it were a worker.
  };

  // A thread that is at work with the pool, from the start of an inference to its end. Each one beyond the first takes
  // a core, so it leaves one helper fewer to all.
  class Caller {
   public:
    explicit Caller(ThreadPool& pool);
    Caller(const Caller&) = delete;
    Caller& operator=(const Caller&) = delete;
    ~Caller();

   private:
    ThreadPool& pool_;
  };

  // Outlasts most serial kernels, after which waking a thread would cost tens of microseconds.
  static constexpr int64_t kDefaultSpinNanoseconds = 1'000'000;

  explicit ThreadPool(int32_t size, int64_t spin_nanoseconds = kDefaultSpinNanoseconds);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int32_t size() const { return size_; }

  // Runs the job on `count` workers, from 1 to size(), or on fewer if the helpers are busy or the system
  // refuses more threads. Returns nonzero if any of them did.
  int32_t Run(const Job& job, int32_t count);

 private:
  struct Helper;

  int32_t Work(const Job& job, int32_t worker, int32_t count);

  bool TryAcquireHelpers();
  // Returns how many of the first `wanted` helpers are running.
  int32_t StartHelpers(int32_t wanted);
  void Dispatch(const Job& job, int32_t count);

  int32_t size_;
  int64_t spin_nanoseconds_;
  Helper* helpers_ = nullptr;  // Workers 1 and up, and then one that only holds the caller's shares.

  ProcessStamp process_;
  int64_t helpers_process_ = 0;               // The stamp of the process in which the helpers' state is true.
  std::atomic<int64_t> callers_process_ = 0;  // And that in which `callers_` is.
  std::atomic<int32_t> callers_ = 0;
  std::atomic<int64_t> holder_ = 0;  // The stamp of the process that is using the helpers, or zero.
};

}  // namespace kiln::runtime
