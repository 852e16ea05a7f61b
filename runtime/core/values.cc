#include "runtime/core/values.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "ffi/dtype.h"

namespace kiln::runtime {
namespace {

using ffi::Error;
using ffi::MaybeError;
using ffi::ValueType;

Error Refusal(std::string why) { return {kKilnValueError, std::move(why)}; }

std::string Describe(const KilnAny& value) {
  switch (value.kind) {
    case kKilnNone: return "none";
    case kKilnInt: return "the integer " + std::to_string(value.integer);
    case kKilnBool: return "a bool";
    case kKilnFloat: return "a float";
    case kKilnHandle: return "a handle";
    case kKilnTensor: return ffi::TensorTypeName(value.tensor->dtype, ShapeOf(*value.tensor));
    case kKilnSequence: return "a sequence";
    default: return "a value of kind " + std::to_string(value.kind);
  }
}

KilnKind KindFor(const ValueType& type) {
  if (type.kind == kKilnTensorType) return kKilnTensor;
  if (type.kind == kKilnSequenceType) return kKilnSequence;
  if (type.kind == kKilnHandleType) return kKilnHandle;
  if (type.dtype.code == kDLBool) return kKilnBool;
  return type.dtype.code == kDLInt || type.dtype.code == kDLUInt ? kKilnInt : kKilnFloat;
}

// Whether the value can be read at all.
MaybeError CheckPointers(const KilnAny& value) {
  const bool is_pointer = value.kind == kKilnTensor || value.kind == kKilnSequence || value.kind == kKilnHandle;
  if (is_pointer && value.handle == nullptr) return Refusal("the value is a null pointer");
  if (value.kind == kKilnTensor && value.tensor->ndim != 0 && (value.tensor->ndim < 0 || !value.tensor->shape)) {
    return Refusal("the tensor has no shape");
  }
  if (value.kind == kKilnSequence && value.sequence->count != 0 &&
      (value.sequence->count < 0 || !value.sequence->items)) {
    return Refusal("the sequence has a negative count or no items");
  }
  return std::nullopt;
}

bool Holds(DLDataType dtype, int64_t integer) {
  if (dtype.bits == 64) return true;
  return dtype.code == kDLUInt ? integer >> dtype.bits == 0
                               : (integer < 0 ? ~integer : integer) >> (dtype.bits - 1) == 0;
}

bool Admits(const ffi::Dim& dim, int64_t extent) {
  if (dim.extent) return extent == *dim.extent;
  return extent >= dim.min.value_or(0) && extent <= dim.max.value_or(INT64_MAX);
}

// The stride of an axis with one element says nothing, and frameworks put anything there.
bool IsContiguous(const DLTensor& tensor) {
  if (tensor.strides == nullptr) return true;
  int64_t stride = 1;
  for (int32_t axis = tensor.ndim - 1; axis >= 0; --axis) {
    if (tensor.shape[axis] != 1 && tensor.strides[axis] != stride) return false;
    stride *= tensor.shape[axis];
  }
  return true;
}

MaybeError CheckMemory(const DLTensor& tensor) {
  const std::optional<int64_t> bytes = ffi::TensorBytes(tensor.dtype, ShapeOf(tensor));
  if (!bytes) return Refusal("no memory can hold " + ffi::TensorTypeName(tensor.dtype, ShapeOf(tensor)));
  if (*bytes == 0) return std::nullopt;
  if (tensor.data == nullptr) return Refusal("the tensor has no data");
  if (!IsContiguous(tensor)) return Refusal("expected a contiguous tensor in row-major order, got a strided one");
  if (!IsAddressed(tensor.device)) {
    return tensor.byte_offset == 0 ? MaybeError() : Refusal("a tensor on this device cannot have a byte offset");
  }
  if (reinterpret_cast<uintptr_t>(DataOf(tensor)) % ffi::ElementBytes(tensor.dtype) != 0) {
    return Refusal("the data is not aligned to its type");
  }
  return std::nullopt;
}

MaybeError CheckTensor(const ValueType& declared, const KilnAny& value) {
  const ValueType& type = ffi::WhenPresent(declared);
  const DLTensor& tensor = *value.tensor;
  if (!ffi::SameDType(tensor.dtype, type.dtype)) return Error{kKilnTypeError, Mismatch(declared, value)};
  if (type.dims && !std::ranges::equal(*type.dims, ShapeOf(tensor), Admits)) return Refusal(Mismatch(declared, value));
  // What the host has is copied to where it is needed.
  if (tensor.device.device_type != type.device && tensor.device.device_type != kDLCPU) {
    return Refusal("expected a tensor on " + ffi::DeviceName(type.device) + ", got one on " +
                   ffi::DeviceName(tensor.device.device_type));
  }
  return CheckMemory(tensor);
}

}  // namespace

void CopyElements(const DLTensor& source, void* target) {
  const int64_t bytes = ffi::TensorBytes(source.dtype, ShapeOf(source)).value_or(0);
  if (bytes > 0) std::memcpy(target, DataOf(source), bytes);
}

MaybeError CheckValue(const ValueType& type, const KilnAny& value) {
  if (type.kind == kKilnOptionalType && value.kind == kKilnNone) return std::nullopt;
  if (MaybeError error = CheckPointers(value)) return error;
  const ValueType& present = ffi::WhenPresent(type);
  if (value.kind != KindFor(present)) return Error{kKilnTypeError, Mismatch(type, value)};
  if (value.kind == kKilnTensor) return CheckTensor(type, value);
  if (value.kind == kKilnInt && !Holds(present.dtype, value.integer)) return Refusal(Mismatch(type, value));
  if (value.kind == kKilnBool && value.integer != 0 && value.integer != 1) return Refusal("a bool must be 0 or 1");
  const std::span<const KilnAny> items = ItemsOf(value);
  for (size_t i = 0; i < items.size(); ++i) {
    if (MaybeError error = CheckValue(present.item.front(), items[i])) return InItem(i, std::move(*error));
  }
  return std::nullopt;
}

std::string Mismatch(const ValueType& type, const KilnAny& value) {
  return "expected " + ffi::TypeName(type) + ", got " + Describe(value);
}

Error InItem(size_t index, Error error) {
  error.message = "item " + std::to_string(index) + ": " + error.message;
  return error;
}

Error InArgument(const char* role, const ffi::ValueInfo& info, Error error) {
  error.message = std::string(role) + " `" + info.name + "`: " + error.message;
  return error;
}

}  // namespace kiln::runtime
