#include "runtime/cpu/buffer.h"

#include <cstdlib>

#include "ffi/abi.h"
#include "runtime/os/os.h"

namespace kiln::runtime {
namespace {

constexpr int64_t kHugePageBytes = int64_t{2} << 20;
// Besides sparing the TLB, a huge page is physically contiguous and so spreads evenly over the sets of the L2 cache.
constexpr int64_t kMinBytesForHugePages = kHugePageBytes / 4;
// More than any address space holds, and far from overflow.
constexpr int64_t kMaxBytes = int64_t{1} << 56;

}  // namespace

bool Buffer::Grow(int64_t bytes, const KilnAllocator* allocator) {
  if (bytes < 0 || bytes > kMaxBytes) return false;
  Free();
  const bool huge = allocator == nullptr && bytes >= kMinBytesForHugePages;
  const int64_t alignment = huge ? kHugePageBytes : int64_t{kKilnAlignment};
  const int64_t capacity = (bytes / alignment + 1) * alignment;
  void* block = allocator != nullptr ? allocator->allocate(allocator->user, capacity, alignment)
                                     : std::aligned_alloc(alignment, capacity);
  if (block == nullptr) return false;
  data_ = static_cast<char*>(block);
  capacity_ = capacity;
  allocator_ = allocator;
  if (huge) os::AskForHugePages(block, capacity);
  // Kernels would crash on it.
  if (reinterpret_cast<uintptr_t>(block) % kKilnAlignment != 0) Free();
  return data_ != nullptr;
}

void Buffer::Free() {
  if (data_ == nullptr) return;
  allocator_ != nullptr ? allocator_->deallocate(allocator_->user, data_, capacity_) : std::free(data_);
  data_ = nullptr;
  capacity_ = 0;
}

}  // namespace kiln::runtime
