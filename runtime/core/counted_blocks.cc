#include "runtime/core/counted_blocks.h"

#include <bit>
#include <new>
#include <utility>

#include "ffi/abi.h"

namespace kiln::runtime {

// Lies just before its block, which holds 2^size_class bytes.
struct alignas(kKilnAlignment) CountedBlocks::Header {
  int size_class;
  int64_t references = 0;
  Header* next_unused = nullptr;
};

void* CountedBlocks::Allocate(int64_t bytes) {
  const int size_class = std::bit_width(static_cast<uint64_t>(bytes));
  if (size_class >= kSizeClasses) return nullptr;
  if (unused_[size_class] == nullptr) {
    Buffer buffer;
    if (!buffer.Reserve(int64_t{sizeof(Header)} + (int64_t{1} << size_class), allocator_)) return nullptr;
    Recycle(*new (buffer.data()) Header{size_class});
    buffers_.push_back(std::move(buffer));
  }
  Header* header = std::exchange(unused_[size_class], unused_[size_class]->next_unused);
  header->references = 1;
  return header + 1;
}

void CountedBlocks::Retain(void* block) { ++HeaderOf(block).references; }

void CountedBlocks::Release(void* block) {
  if (--HeaderOf(block).references == 0) Recycle(HeaderOf(block));
}

void CountedBlocks::ReleaseAll() {
  for (const Buffer& buffer : buffers_) {
    Header& header = *reinterpret_cast<Header*>(buffer.data());
    if (header.references != 0) Recycle(header);
  }
}

CountedBlocks::Header& CountedBlocks::HeaderOf(void* block) { return *(static_cast<Header*>(block) - 1); }

void CountedBlocks::Recycle(Header& header) {
  header.references = 0;
  header.next_unused = std::exchange(unused_[header.size_class], &header);
}

}  // namespace kiln::runtime
