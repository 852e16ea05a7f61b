// Inputs and outputs as they travel: first their outlines, and then the elements of all their tensors as one run of
// bytes.
#pragma once

#include <dlpack/dlpack.h>

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ffi/error.h"
#include "ffi/value.h"
#include "rpc/wire/messages.h"
#include "runtime/cpu/buffer.h"

namespace kiln::rpc {

// Refuses what means nothing on another machine. Tensors must be dense.
ffi::Result<std::vector<wire::Value>> Outline(std::span<const KilnAny> values);

// A view of the elements of values that have an outline.
class Elements {
 public:
  void Add(std::span<const KilnAny> values);

  int64_t size() const { return size_; }

  ffi::Result<std::string> Read(int64_t offset, int64_t count) const;
  ffi::MaybeError Write(int64_t offset, std::string_view bytes) const;
  void Clear() const;

 private:
  struct Piece {
    char* data;
    int64_t start, end;
  };

  ffi::Result<std::vector<std::span<char>>> Range(int64_t offset, int64_t count) const;

  std::vector<Piece> pieces_;
  int64_t size_ = 0;
};

// Values with memory of their own, whose elements are yet to be written.
class ReceivedValues {
 public:
  // Once only.
  ffi::MaybeError Allocate(const std::vector<wire::Value>& outlines);

  std::span<const KilnAny> values() const { return values_; }
  const Elements& elements() const { return elements_; }

 private:
  // What a value points to.
  struct Storage {
    DLTensor tensor = {.device = {kDLCPU, 0}};
    std::vector<int64_t> shape;
    runtime::Buffer buffer;
    KilnSequence sequence = {};
    std::vector<KilnAny> items;
  };

  ffi::MaybeError AllocateInto(const std::vector<wire::Value>& outlines, std::vector<KilnAny>& values);
  ffi::Result<KilnAny> AllocateValue(const wire::Value& outline);
  ffi::Result<KilnAny> AllocateTensor(const wire::Value& outline);

  std::vector<KilnAny> values_;
  std::deque<Storage> storage_;
  Elements elements_;
};

}  // namespace kiln::rpc
