#include "ffi/value_type.h"

#include <utility>

#include "ffi/dtype.h"

namespace kiln::ffi {
namespace {

ValueType Containing(KilnTypeKind kind, ValueType item) {
  ValueType type = {.kind = kind};
  type.item.push_back(std::move(item));
  return type;
}

std::string DimName(const Dim& dim) {
  if (dim.extent) return std::to_string(*dim.extent);
  std::string name = dim.symbol.empty() ? "?" : dim.symbol;
  if (!dim.max && dim.min.value_or(0) == 0) return name;
  return name + ":" + std::to_string(dim.min.value_or(0)) + ".." + (dim.max ? std::to_string(*dim.max) : "");
}

std::string ShapeName(const std::optional<std::vector<Dim>>& dims) {
  if (!dims) return "[...]";
  std::string text = "[";
  for (size_t axis = 0; axis < dims->size(); ++axis) text += (axis > 0 ? ", " : "") + DimName((*dims)[axis]);
  return text + "]";
}

}  // namespace

ValueType ValueType::Tensor(DLDataType dtype, std::vector<Dim> dims, int32_t device) {
  return {.kind = kKilnTensorType, .dtype = dtype, .dims = std::move(dims), .device = device};
}

ValueType ValueType::UnrankedTensor(DLDataType dtype, int32_t device) {
  return {.kind = kKilnTensorType, .dtype = dtype, .device = device};
}

ValueType ValueType::Scalar(DLDataType dtype) { return {.kind = kKilnScalarType, .dtype = dtype}; }
ValueType ValueType::Sequence(ValueType item) { return Containing(kKilnSequenceType, std::move(item)); }
ValueType ValueType::Optional(ValueType item) { return Containing(kKilnOptionalType, std::move(item)); }
ValueType ValueType::Handle(std::string name) { return {.kind = kKilnHandleType, .handle_name = std::move(name)}; }

const ValueType& Innermost([[clang::lifetimebound]] const ValueType& type) {
  return type.item.empty() ? type : Innermost(type.item.front());
}

const ValueType& WhenPresent([[clang::lifetimebound]] const ValueType& type) {
  return type.kind == kKilnOptionalType ? type.item.front() : type;
}

std::string TypeName(const ValueType& type) {
  switch (type.kind) {
    case kKilnScalarType: return DTypeName(type.dtype);
    case kKilnSequenceType: return "sequence<" + TypeName(type.item.front()) + ">";
    case kKilnOptionalType: return "optional<" + TypeName(type.item.front()) + ">";
    case kKilnHandleType: return type.handle_name.empty() ? "handle" : "handle<" + type.handle_name + ">";
    case kKilnTensorType: break;
  }
  return DTypeName(type.dtype) + ShapeName(type.dims) + (type.device == kDLCPU ? "" : " on " + DeviceName(type.device));
}

std::string DeviceName(int32_t device) {
  switch (device) {
    case kDLCPU: return "cpu";
    case kDLCUDA: return "cuda";
    case kDLOpenCL: return "opencl";
    case kDLVulkan: return "vulkan";
    case kDLMetal: return "metal";
    case kDLROCM: return "rocm";
    case kDLExtDev: return "the model's GPU";
    default: return "DLPack device type " + std::to_string(device);
  }
}

}  // namespace kiln::ffi
