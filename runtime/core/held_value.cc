#include "runtime/core/held_value.h"

#include <algorithm>

#include "ffi/abi.h"
#include "ffi/dtype.h"
#include "runtime/core/values.h"

namespace kiln::runtime {

void HeldValue::View(const KilnAny& value) {
  // An empty tensor may come without data, but to generated code null means failure.
  alignas(kKilnAlignment) static constexpr char kNoData = 0;
  if (value.kind == kKilnTensor) {
    const DLTensor& source = *value.tensor;
    void* data = source.data != nullptr ? DataOf(source) : const_cast<char*>(&kNoData);
    SetTensor(data, source.device, source.dtype, ShapeOf(source));
  } else if (value.kind == kKilnSequence) {
    MakeEmptySequence();
    for (const KilnAny& item : ItemsOf(value)) Append().View(item);
  } else {
    value_ = value;
  }
}

bool HeldValue::Copy(const KilnAny& value, const KilnAllocator* allocator) {
  if (value.kind == kKilnTensor) {
    void* data = MakeTensor(value.tensor->dtype, ShapeOf(*value.tensor), allocator);
    if (data != nullptr) CopyElements(*value.tensor, data);
    return data != nullptr;
  }
  if (value.kind == kKilnSequence) {
    MakeEmptySequence();
    return std::ranges::all_of(ItemsOf(value), [&](const KilnAny& item) { return Append().Copy(item, allocator); });
  }
  value_ = value;
  return true;
}

void* HeldValue::MakeTensor(DLDataType dtype, std::span<const int64_t> shape, const KilnAllocator* allocator) {
  if (!buffer_.Reserve(ffi::TensorBytes(dtype, shape).value_or(-1), allocator)) return nullptr;
  SetTensor(buffer_.data(), {kDLCPU, 0}, dtype, shape);
  return buffer_.data();
}

void HeldValue::MakeEmptySequence() {
  value_ = {.kind = kKilnSequence};
  sequence_ = {};
}

HeldValue& HeldValue::Append() {
  if (sequence_.count == std::ssize(items_)) items_.emplace_back();
  return items_[sequence_.count++];
}

KilnAny HeldValue::Publish() {
  if (value_.kind == kKilnTensor) value_.tensor = &tensor_;
  if (value_.kind == kKilnSequence) {
    published_items_.clear();
    for (int64_t i = 0; i < sequence_.count; ++i) published_items_.push_back(items_[i].Publish());
    sequence_.items = published_items_.data();
    value_.sequence = &sequence_;
  }
  return value_;
}

bool HeldValue::Backs(const ArgumentMemory& arguments) const {
  return arguments.AnyStartsIn(buffer_.data(), buffer_.capacity()) ||
         std::ranges::any_of(items_, [&](const HeldValue& item) { return item.Backs(arguments); });
}

void HeldValue::SetTensor(void* data, DLDevice device, DLDataType dtype, std::span<const int64_t> shape) {
  value_ = {.kind = kKilnTensor};
  shape_.assign(shape.begin(), shape.end());
  tensor_ = {data, device, static_cast<int32_t>(shape_.size()), dtype, shape_.data()};
}

}  // namespace kiln::runtime
