#pragma once

#include <dlpack/dlpack.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "ffi/value.h"
#include "runtime/core/argument_memory.h"
#include "runtime/cpu/buffer.h"

namespace kiln::runtime {

// A value as generated code wants it: tensors have no strides, no offset, and a shape that the caller cannot change. It
// keeps its memory from one value to the next.
class HeldValue {
 public:
  // Both take a value that has passed CheckValue. View borrows the elements of tensors. Copy copies them, so they must
  // be the host's, and returns false if there is no memory for that.
  void View(const KilnAny& value);
  [[nodiscard]] bool Copy(const KilnAny& value, const KilnAllocator* allocator);

  // Returns the place for the elements, or null if there is no such memory.
  void* MakeTensor(DLDataType dtype, std::span<const int64_t> shape, const KilnAllocator* allocator);
  void MakeEmptySequence();
  HeldValue& Append();

  bool is_sequence() const { return value_.kind == kKilnSequence; }

  // What it points to lasts until this value is changed or moved.
  KilnAny Publish();

  // Gives up the memory of a tensor that MakeTensor made, and becomes none.
  Buffer TakeElements() {
    value_ = {};
    return std::move(buffer_);
  }

  // Whether an argument lies in memory that this value owns.
  bool Backs(const ArgumentMemory& arguments) const;

 private:
  void SetTensor(void* data, DLDevice device, DLDataType dtype, std::span<const int64_t> shape);

  KilnAny value_ = {};

  DLTensor tensor_ = {.device = {kDLCPU, 0}};
  std::vector<int64_t> shape_;
  Buffer buffer_;

  KilnSequence sequence_ = {};
  std::vector<HeldValue> items_;  // Those past the sequence's count wait to be used again.
  std::vector<KilnAny> published_items_;
};

}  // namespace kiln::runtime
