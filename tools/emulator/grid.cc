#include "tools/emulator/grid.h"

#include <ucontext.h>

#include <algorithm>
#include <array>
#include <memory>
#include <mutex>
#include <vector>

#include "ir/node/status.h"

namespace kiln::emulator {
namespace {

constexpr int64_t kWarpSize = 32;
constexpr int64_t kMostThreads = 1024;
constexpr size_t kStackBytes = size_t{256} << 10;

// swapcontext makes a system call each time, so it only starts a fiber.
using Jump = std::array<void*, 5>;

[[gnu::noinline]] void Resume(Jump& to) { __builtin_longjmp(to.data(), 1); }

[[gnu::noinline]] void Switch(Jump& from, Jump& to) {
  if (__builtin_setjmp(from.data()) == 0) Resume(to);
}

enum class State : uint8_t { kAtWarpInstruction, kAtBarrier, kDone };

struct Fiber {
  Jump jump;
  State state = State::kDone;
  std::unique_ptr<char[]> stack;
};

class Scheduler {
 public:
  static Scheduler& Get() {
    static auto* const scheduler = new Scheduler();
    return *scheduler;
  }

  absl::Status Run(const Kernel& kernel, const Grid& grid, void** arguments) {
    const std::scoped_lock lock(mutex_);
    kernel_ = &kernel;
    arguments_ = arguments;
    failure_ = nullptr;
    *kernel.machine = {0, 0, [] { Get().Wait(State::kAtBarrier); }, [] { Get().Wait(State::kAtWarpInstruction); },
                       Fail};
    for (int64_t thread = 0; thread < grid.threads; ++thread) {
      if (fibers_[thread].stack == nullptr) Start(fibers_[thread]);
    }
    const std::span<Fiber> threads = std::span(fibers_).first(grid.threads);
    for (int64_t block = 0; block < grid.blocks && failure_ == nullptr; ++block) {
      kernel.machine->block = block;
      std::ranges::fill(kernel.shared_memory.first(grid.shared_bytes), '\xff');
      RunBlock(threads, /*goes_backwards=*/block % 2 == 1);
    }
    if (failure_ == nullptr) return absl::OkStatus();
    // They stopped in the middle of the kernel.
    for (Fiber& fiber : threads) fiber.stack = nullptr;
    return Error("in block ", kernel.machine->block, ", ", failure_);
  }

 private:
  static void Fail(const char* why) {
    Get().failure_ = why;
    Get().Wait(State::kDone);
  }

  static void Serve() {
    for (Scheduler& self = Get();; self.kernel_->run_thread(self.arguments_)) self.Wait(State::kDone);
  }

  [[gnu::noinline]] void Start(Fiber& fiber) {
    fiber.stack = std::make_unique_for_overwrite<char[]>(kStackBytes);
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {.ss_sp = fiber.stack.get(), .ss_size = kStackBytes};
    makecontext(&context, Serve, 0);
    current_ = &fiber;
    if (__builtin_setjmp(own_.data()) == 0) setcontext(&context);
  }

  void Wait(State state) {
    current_->state = state;
    Switch(current_->jump, own_);
  }

  // The state of all of them, if they agree.
  State Agreed(std::span<const Fiber> threads, const char* otherwise) {
    const State first = threads.front().state;
    if (failure_ == nullptr && std::ranges::count(threads, first, &Fiber::state) != std::ssize(threads))
      failure_ = otherwise;
    return failure_ == nullptr ? first : State::kDone;
  }

  void RunWarp(std::span<Fiber> warp, bool goes_backwards) {
    do {
      for (size_t i = 0; i < warp.size() && failure_ == nullptr; ++i) {
        current_ = &warp[goes_backwards ? warp.size() - 1 - i : i];
        kernel_->machine->thread = current_ - fibers_.data();
        Switch(own_, current_->jump);
      }
    } while (Agreed(warp, "only some threads of a warp came to a barrier or an instruction for them all") ==
             State::kAtWarpInstruction);
  }

  void RunBlock(std::span<Fiber> threads, bool goes_backwards) {
    const int64_t warps = (std::ssize(threads) + kWarpSize - 1) / kWarpSize;
    do {
      for (int64_t i = 0; i < warps; ++i) {
        const std::span<Fiber> rest = threads.subspan((goes_backwards ? warps - 1 - i : i) * kWarpSize);
        RunWarp(rest.first(std::min(kWarpSize, std::ssize(rest))), goes_backwards);
      }
    } while (Agreed(threads, "only some threads came to a barrier") == State::kAtBarrier);
  }

  std::mutex mutex_;
  std::vector<Fiber> fibers_{kMostThreads};
  Jump own_ = {};
  Fiber* current_ = nullptr;
  const Kernel* kernel_ = nullptr;
  void** arguments_ = nullptr;
  const char* failure_ = nullptr;
};

}  // namespace

absl::Status RunGrid(const Kernel& kernel, const Grid& grid, void** arguments) {
  if (grid.threads < 1 || grid.threads > kMostThreads || grid.shared_bytes > std::ssize(kernel.shared_memory)) {
    return Error("no GPU has blocks of ", grid.threads, " threads with ", grid.shared_bytes, " bytes of shared memory");
  }
  return Scheduler::Get().Run(kernel, grid, arguments);
}

}  // namespace kiln::emulator
