#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "runtime/cpu/buffer.h"

namespace kiln::runtime {

// Reference-counted memory for values that are sized by data. A block without references is kept for the next request
// of its size class, so a steady run asks the system for nothing.
class CountedBlocks {
 public:
  explicit CountedBlocks(const KilnAllocator* allocator) : allocator_(allocator) {}

  // Null if there is no such memory.
  void* Allocate(int64_t bytes);
  static void Retain(void* block);
  void Release(void* block);

  // Drops every reference, such as those that a failed run left behind.
  void ReleaseAll();

 private:
  struct Header;
  static constexpr int kSizeClasses = 56;

  static Header& HeaderOf(void* block);
  void Recycle(Header& header);

  const KilnAllocator* allocator_;
  std::vector<Buffer> buffers_;
  std::array<Header*, kSizeClasses> unused_ = {};
};

}  // namespace kiln::runtime
