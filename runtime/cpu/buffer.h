#pragma once

#include <cstdint>
#include <utility>

#include "ffi/value.h"

namespace kiln::runtime {

// A block of host memory, aligned to kKilnAlignment, that only ever grows.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept { *this = std::move(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(capacity_, other.capacity_);
    std::swap(allocator_, other.allocator_);
    return *this;
  }
  ~Buffer() { Free(); }

  // Makes room for `bytes`, dropping the contents if it must grow. On success data() is not null, even for no bytes.
  // `allocator` must outlive the buffer. Without one, large blocks ask the system for huge pages.
  [[nodiscard]] bool Reserve(int64_t bytes, const KilnAllocator* allocator = nullptr) {
    return (bytes >= 0 && bytes < capacity_) || Grow(bytes, allocator);
  }

  char* data() const { return data_; }
  int64_t capacity() const { return capacity_; }

 private:
  bool Grow(int64_t bytes, const KilnAllocator* allocator);
  void Free();

  char* data_ = nullptr;
  int64_t capacity_ = 0;
  const KilnAllocator* allocator_ = nullptr;
};

}  // namespace kiln::runtime
