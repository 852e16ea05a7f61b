#include "runtime/cpu/thread_pool.h"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <memory>
#include <optional>
#include <utility>

#include "runtime/cpu/clock.h"
#include "runtime/cpu/core_count.h"
#include "runtime/cpu/shares.h"
#include "runtime/os/os.h"

namespace kiln::runtime {
namespace {

constexpr int kSpinsPerClockReading = 64;
// In a shorter job, moving a share's data to another cache costs more than waiting.
constexpr int64_t kLeastNanosecondsToHelp = 20'000;
// Two cache lines, since prefetchers fetch them in pairs.
constexpr size_t kUnsharedBytes = 128;

void RelaxCpu() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

// A counter that one thread advances and one other thread waits on.
class Signal {
 public:
  uint32_t value() const { return value_.load(std::memory_order_relaxed); }

  // A sequentially consistent fence and then WakeSleeper must follow. They are apart so that one fence serves many.
  void Post(uint32_t value, int cpu) {
    poster_cpu_.store(cpu, std::memory_order_relaxed);
    value_.store(value, std::memory_order_release);
  }

  void WakeSleeper() {
    if (sleeping_.load(std::memory_order_relaxed)) os::WakeOne(value_);
  }

  void Await(uint32_t wanted, int64_t spin_nanoseconds) {
    if (Spin(wanted, spin_nanoseconds)) return;
    sleeping_.store(true);
    for (uint32_t seen = value_.load(); seen != wanted; seen = value_.load()) os::Sleep(value_, seen);
    sleeping_.store(false, std::memory_order_relaxed);
  }

 private:
  bool Spin(uint32_t wanted, int64_t nanoseconds) const {
    for (int64_t start = 0;;) {
      for (int i = 0; i < kSpinsPerClockReading; ++i) {
        if (value_.load(std::memory_order_acquire) == wanted) return true;
        RelaxCpu();
      }
      const int64_t now = Nanoseconds();
      if (start == 0) start = now;
      const int cpu = os::CurrentCpu();
      const bool shares_our_cpu = cpu >= 0 && poster_cpu_.load(std::memory_order_relaxed) == cpu;
      if (shares_our_cpu || now - start >= nanoseconds) return false;
    }
  }

  std::atomic<uint32_t> value_ = 0;
  std::atomic<int> poster_cpu_ = -1;
  std::atomic<bool> sleeping_ = false;
};

}  // namespace

// A fork moves one cache line to the helper, and a join moves one back.
struct ThreadPool::Helper {
  struct alignas(kUnsharedBytes) {
    Signal posted;
    int32_t count = 0;
    Job job = {};  // One without a task ends the thread.
  } request;
  struct alignas(kUnsharedBytes) {
    Signal posted;
    int32_t status = 0;
  } reply;
  alignas(kUnsharedBytes) Shares shares;
  struct alignas(kUnsharedBytes) {
    ThreadPool* pool = nullptr;
    bool running = false;
    int32_t worker = 0;
    int64_t spin_nanoseconds = 0;
    pthread_t id = {};
  } thread;

  void Serve() {
    for (uint32_t ticket = 1;; ++ticket) {
      request.posted.Await(ticket, thread.spin_nanoseconds);
      const Job& job = request.job;
      if (job.task == nullptr) return;
      reply.status = thread.pool->Work(job, thread.worker, request.count);
      reply.posted.Post(ticket, os::CurrentCpu());
      std::atomic_thread_fence(std::memory_order_seq_cst);
      reply.posted.WakeSleeper();
    }
  }

  void Start(ThreadPool& pool, int32_t worker) {
    thread.pool = &pool;
    thread.worker = worker;
    thread.spin_nanoseconds = pool.spin_nanoseconds_;
    const auto serve = [](void* helper) -> void* {
      static_cast<Helper*>(helper)->Serve();
      return nullptr;
    };
    // The thread inherits this mask, which leaves the application's signals to the application's threads.
    sigset_t blocked;
    sigset_t previous;
    sigfillset(&blocked);
    for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGPROF}) sigdelset(&blocked, signal);
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    thread.running = pthread_create(&thread.id, nullptr, serve, this) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  }
};

ThreadPool::Caller::Caller(ThreadPool& pool) : pool_(pool) {
  if (pool.size_ == 1) return;
  const int64_t process = pool.process_.Get();
  const bool is_new = pool.callers_process_.load(std::memory_order_relaxed) != process;
  if (is_new && pool.callers_process_.exchange(process) != process) pool.callers_.store(0);
  pool.callers_.fetch_add(1, std::memory_order_relaxed);
}

// Callers that enter a new process together may have been missed, so the count stops at zero.
ThreadPool::Caller::~Caller() {
  if (pool_.size_ > 1 && pool_.callers_.fetch_sub(1, std::memory_order_relaxed) <= 0) ++pool_.callers_;
}

ThreadPool::ThreadPool(int32_t size, int64_t spin_nanoseconds)
    : size_(size), spin_nanoseconds_(size <= AllowedCpuCount() ? spin_nanoseconds : 0) {
  if (size_ == 1) return;
  const size_t bytes = sizeof(Helper) * size_;
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) {
    size_ = 1;
    return;
  }
  helpers_ = static_cast<Helper*>(pages);
}

ThreadPool::~ThreadPool() {
  if (helpers_ == nullptr) return;
  if (helpers_process_ == process_.Get()) {
    Dispatch(Job{}, size_);
    for (int32_t i = 0; i < size_ - 1; ++i) {
      if (helpers_[i].thread.running) pthread_join(helpers_[i].thread.id, nullptr);
    }
  }
  munmap(helpers_, sizeof(Helper) * size_);
}

int32_t ThreadPool::Run(const Job& job, int32_t count) {
  count = std::min(count, size_ + 1 - callers_.load(std::memory_order_relaxed));
  if (count <= 1 || !TryAcquireHelpers()) return job.task(job.context, job.closure, 0, 1, job.scratch);
  if (!helpers_[count - 2].thread.running) count = 1 + StartHelpers(count - 1);
  if (count > 1) Dispatch(job, count);
  int32_t status = Work(job, 0, count);
  for (int32_t i = 0; i < count - 1; ++i) {
    Helper& helper = helpers_[i];
    helper.reply.posted.Await(helper.request.posted.value(), spin_nanoseconds_);
    status |= helper.reply.status;
  }
  holder_.store(0, std::memory_order_release);
  return status;
}

int32_t ThreadPool::Work(const Job& job, int32_t worker, int32_t count) {
  const int32_t each = job.shares_per_worker;
  const auto run = [&, scratch = job.scratch + worker * job.scratch_stride](int32_t share) {
    return job.task(job.context, job.closure, share, count * each, scratch);
  };
  if (each == 1) return run(worker);
  const auto shares_of = [&](int32_t owner) -> Shares& { return helpers_[(owner + size_ - 1) % size_].shares; };
  const int64_t start = Nanoseconds();
  int32_t status = 0;
  Shares& own = shares_of(worker);
  own.Assign(worker * each, (worker + 1) * each);
  while (const std::optional<int32_t> share = own.TakeFirst()) status |= run(*share);
  if (Nanoseconds() - start < kLeastNanosecondsToHelp) return status;
  for (int32_t i = 1; i < count; ++i) {
    while (const std::optional<int32_t> share = shares_of((worker + i) % count).TakeLast()) status |= run(*share);
  }
  return status;
}

// Only the calling thread survives a fork. So the child ignores a holder from before it, and starts its own helpers.
bool ThreadPool::TryAcquireHelpers() {
  const int64_t process = process_.Get();
  int64_t holder = holder_.load(std::memory_order_relaxed);
  if (holder == process || !holder_.compare_exchange_strong(holder, process, std::memory_order_acquire)) return false;
  if (std::exchange(helpers_process_, process) != process) std::uninitialized_value_construct_n(helpers_, size_);
  return true;
}

int32_t ThreadPool::StartHelpers(int32_t wanted) {
  for (int32_t i = 0; i < wanted; ++i) {
    if (!helpers_[i].thread.running) helpers_[i].Start(*this, i + 1);
    if (!helpers_[i].thread.running) return i;
  }
  return wanted;
}

void ThreadPool::Dispatch(const Job& job, int32_t count) {
  const int cpu = os::CurrentCpu();
  for (int32_t i = 0; i < count - 1; ++i) {
    auto& request = helpers_[i].request;
    request.job = job;
    request.count = count;
    request.posted.Post(request.posted.value() + 1, cpu);
  }
  std::atomic_thread_fence(std::memory_order_seq_cst);
  for (int32_t i = 0; i < count - 1; ++i) helpers_[i].request.posted.WakeSleeper();
}

}  // namespace kiln::runtime
