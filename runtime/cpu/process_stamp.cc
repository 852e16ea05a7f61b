#include "runtime/cpu/process_stamp.h"

#include <sys/mman.h>
#include <unistd.h>

#include <new>

#include "runtime/os/os.h"

namespace kiln::runtime {
namespace {

constexpr size_t kBytes = sizeof(std::atomic<int64_t>);

}  // namespace

ProcessStamp::ProcessStamp() {
  void* page = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return;
  if (os::WipeOnFork(page, kBytes)) {
    current_ = new (page) std::atomic<int64_t>(0);
  } else {
    munmap(page, kBytes);
  }
}

ProcessStamp::~ProcessStamp() {
  if (current_ != nullptr) munmap(current_, kBytes);
}

int64_t ProcessStamp::Get() {
  if (current_ == nullptr) return getpid();
  int64_t stamp = current_->load(std::memory_order_relaxed);
  if (stamp != 0) return stamp;
  const int64_t fresh = ++last_;
  return current_->compare_exchange_strong(stamp, fresh) ? fresh : stamp;
}

}  // namespace kiln::runtime
