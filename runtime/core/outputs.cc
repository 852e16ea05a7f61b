#include "runtime/core/outputs.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "ffi/dtype.h"
#include "runtime/core/values.h"

namespace kiln::runtime {
namespace {

using ffi::Error;
using ffi::MaybeError;
using ffi::ValueType;

Error Disagreement(size_t index) {
  return {kKilnArtifactError, "the model's code and metadata disagree on output " + std::to_string(index)};
}

bool IsTensorOfRank(const ValueType& type, size_t rank) {
  return type.kind == kKilnTensorType && (!type.dims || type.dims->size() == rank);
}

struct TakenTensor : DLManagedTensorVersioned {
  std::vector<int64_t> shape_and_strides;
  Buffer elements;
};

}  // namespace

MaybeError Outputs::Start(std::span<const KilnAny> buffers, const ArgumentMemory& arguments) {
  // First, since a buffer may be described by a result that is about to move.
  for (size_t i = 0; i < slots_.size(); ++i) slots_[i].buffer.View(buffers.empty() ? KilnAny{} : buffers[i]);
  for (size_t i = 0; i < slots_.size(); ++i) {
    Slot& slot = slots_[i];
    slot.produced = false;
    if (!slot.own.Backs(arguments)) continue;
    if (slot.spare.Backs(arguments)) {
      return InArgument(
          "output", infos_[i],
          {kKilnValueError, "its results of two runs are among the arguments, but only the last is valid"});
    }
    std::swap(slot.own, slot.spare);
  }
  return std::nullopt;
}

ffi::Result<void*> Outputs::MakeTensor(size_t index, std::span<const int64_t> shape) {
  const ValueType* type = PresentType(index);
  if (type == nullptr || !IsTensorOfRank(*type, shape.size())) return Disagreement(index);
  Slot& slot = slots_[index];
  slot.produced = true;
  const KilnAny buffer = slot.buffer.Publish();
  if (buffer.kind == kKilnNone) return Allocate(index, slot.own, shape);
  if (std::ranges::equal(shape, ShapeOf(*buffer.tensor))) return buffer.tensor->data;
  return InArgument("output", infos_[index],
                    {kKilnValueError, "expected " + ffi::TensorTypeName(type->dtype, shape) + ", got " +
                                          ffi::TensorTypeName(type->dtype, ShapeOf(*buffer.tensor))});
}

MaybeError Outputs::MakeSequence(size_t index) {
  const ValueType* type = PresentType(index);
  if (type == nullptr || type->kind != kKilnSequenceType) return Disagreement(index);
  slots_[index].produced = true;
  slots_[index].own.MakeEmptySequence();
  return std::nullopt;
}

ffi::Result<void*> Outputs::AppendTensor(size_t index, std::span<const int64_t> shape) {
  const ValueType* type = PresentType(index);
  if (type == nullptr || type->kind != kKilnSequenceType || !slots_[index].produced ||
      !slots_[index].own.is_sequence() || !IsTensorOfRank(ffi::WhenPresent(type->item.front()), shape.size())) {
    return Disagreement(index);
  }
  return Allocate(index, slots_[index].own.Append(), shape);
}

MaybeError Outputs::Copy(size_t index, const KilnAny& value) {
  if (index >= slots_.size()) return Disagreement(index);
  const ffi::ValueInfo& info = infos_[index];
  if (MaybeError error = CheckValue(info.type, value)) return InArgument("output", info, std::move(*error));
  if (value.kind == kKilnTensor) {
    const ffi::Result<void*> data = MakeTensor(index, ShapeOf(*value.tensor));
    if (!data.ok()) return data.error();
    CopyElements(*value.tensor, *data);
    return std::nullopt;
  }
  slots_[index].produced = true;
  if (slots_[index].own.Copy(value, allocator_)) return std::nullopt;
  return InArgument("output", info, {kKilnMemoryError, "cannot allocate its items"});
}

MaybeError Outputs::Finish() {
  for (size_t i = 0; i < slots_.size(); ++i) {
    Slot& slot = slots_[i];
    if (!slot.produced) return Error{kKilnArtifactError, "the model did not produce output `" + infos_[i].name + "`"};
    slot.result = slot.buffer.Publish();
    if (slot.result.kind == kKilnNone) slot.result = slot.own.Publish();
  }
  return std::nullopt;
}

DLManagedTensorVersioned* Outputs::Take(size_t index) {
  Slot& slot = slots_[index];
  if (slot.result.kind != kKilnTensor || slot.buffer.Publish().kind != kKilnNone) return nullptr;
  auto* taken = new TakenTensor();
  taken->version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
  taken->deleter = [](DLManagedTensorVersioned* self) { delete static_cast<TakenTensor*>(self); };
  DLTensor& tensor = taken->dl_tensor = *slot.result.tensor;
  const int64_t* shape = tensor.shape;
  taken->shape_and_strides.resize(2 * tensor.ndim);
  tensor.shape = taken->shape_and_strides.data();
  tensor.strides = tensor.shape + tensor.ndim;
  uint64_t stride = 1;  // The other extents of an empty tensor may overflow it.
  for (int32_t axis = tensor.ndim - 1; axis >= 0; --axis) {
    tensor.strides[axis] = static_cast<int64_t>(stride);
    stride *= tensor.shape[axis] = shape[axis];
  }
  taken->elements = slot.own.TakeElements();
  slot.result = {};
  return taken;
}

const ValueType* Outputs::PresentType(size_t index) const {
  return index < infos_.size() ? &ffi::WhenPresent(infos_[index].type) : nullptr;
}

ffi::Result<void*> Outputs::Allocate(size_t index, HeldValue& value, std::span<const int64_t> shape) const {
  const DLDataType dtype = ffi::Innermost(infos_[index].type).dtype;
  if (void* data = value.MakeTensor(dtype, shape, allocator_)) return data;
  return InArgument("output", infos_[index],
                    {kKilnMemoryError, "cannot allocate " + ffi::TensorTypeName(dtype, shape)});
}

}  // namespace kiln::runtime
