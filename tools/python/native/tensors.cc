#include "tools/python/native/tensors.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <string>

#include "ffi/dtype.h"
#include "tools/python/native/errors.h"
#include "tools/python/native/gil.h"

namespace kiln::python {
namespace {

// PyTorch's __dlpack__ alone takes several microseconds, so a library's table of C functions comes first.
const DLPackExchangeAPI* LibraryOf(nb::handle object) {
  // The last type of each kind is remembered, since a failed look-up is slow. These hold a reference.
  static nb::handle type_with, type_without;
  static const DLPackExchangeAPI* table = nullptr;
  const nb::handle type = object.type();
  if (type.is(type_without)) return nullptr;
  if (type.is(type_with)) return table;
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  const auto* found = PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api") == 0
                          ? nullptr
                          : static_cast<DLPackExchangeAPI*>(PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
  const bool is_usable = found != nullptr && found->header.version.major == DLPACK_MAJOR_VERSION &&
                         found->dltensor_from_py_object_no_sync != nullptr;
  if (is_usable) table = found;
  std::exchange(is_usable ? type_with : type_without, type.inc_ref()).dec_ref();
  return is_usable ? found : nullptr;
}

bool IsDenseAndAligned(const DLTensor& tensor) {
  if (std::count(tensor.shape, tensor.shape + tensor.ndim, 0) > 0) return true;
  int64_t stride = 1;
  for (int axis = tensor.ndim - 1; axis >= 0 && tensor.strides != nullptr; --axis) {
    if (tensor.shape[axis] != 1 && tensor.strides[axis] != stride) return false;
    stride *= tensor.shape[axis];
  }
  return reinterpret_cast<uintptr_t>(DataOf(tensor)) % std::max<int64_t>(ffi::ElementBytes(tensor.dtype), 1) == 0;
}

// PyTorch may keep a tensor's sign apart from its elements, and does not say so through DLPack.
bool IsNegatedView(nb::handle object) {
  static const nb::handle kMethod = PyUnicode_InternFromString("is_neg");
  const nb::object method = nb::getattr(object, kMethod, nb::none());
  return !method.is_none() && method().is(Py_True);
}

bool NumpyHas(DLDataType dtype) {
  return dtype.code == kDLFloat || (dtype.bits >= 8 && (dtype.code <= kDLUInt || dtype.code == kDLBool));
}

nb::object ArrayHelper(const char* name) { return nb::module_::import_("kiln._arrays").attr(name); }

struct CopiedTensor : DLManagedTensorVersioned {
  std::vector<int64_t> shape, strides;
  std::vector<std::max_align_t> elements;
};

}  // namespace

size_t BytesOf(const DLTensor& tensor) {
  return ffi::TensorBytes(tensor.dtype, {tensor.shape, tensor.shape + tensor.ndim}).value_or(0);
}

char* DataOf(const DLTensor& tensor) { return static_cast<char*>(tensor.data) + tensor.byte_offset; }

BorrowedTensor::BorrowedTensor(nb::handle object, const char* name, const DLDataType* wanted) {
  if (TryToView(object, wanted == nullptr)) return;
  const nb::object dtype = wanted != nullptr ? nb::cast(ffi::DTypeName(*wanted)) : nb::none();
  const nb::object coerced = CallPython(ArrayHelper("coerce"), nb::make_tuple(object, name, dtype));
  const bool is_packed = nb::isinstance<nb::tuple>(coerced);
  if (!TryToView(is_packed ? nb::object(coerced[0]) : coerced, wanted == nullptr)) {
    Raise("TypeError", absl::StrCat("`", name, "`: its elements cannot be reached through DLPack"));
  }
  if (!is_packed) return;
  tensor_.dtype = ffi::ParseDType(nb::cast<std::string>(coerced[1])).value();
  shape_ = nb::cast<std::vector<int64_t>>(coerced[2]);
  tensor_.shape = shape_.data();
  tensor_.ndim = static_cast<int32_t>(shape_.size());
}

bool BorrowedTensor::TryToView(nb::handle object, bool is_written) {
  library_ = LibraryOf(object);
  if (library_ != nullptr) {
    if (IsNegatedView(object)) return false;
    if (is_written) ArrayHelper("note_write")(object);
    if (library_->dltensor_from_py_object_no_sync(object.ptr(), &tensor_) != 0) throw nb::python_error();
    owner_ = nb::borrow(object);
  } else {
    if (nb::ndarray<> writable; is_written) {
      if (!nb::try_cast(object, writable, /*convert=*/false) || !writable.is_valid()) return false;
      array_ = nb::ndarray<nb::ro>(writable);
    } else if (!nb::try_cast(object, array_, /*convert=*/false) || !array_.is_valid()) {
      return false;
    }
    const nb::dlpack::dtype dtype = array_.dtype();
    tensor_ = {
        const_cast<void*>(array_.data()),         {static_cast<DLDeviceType>(array_.device_type()), array_.device_id()},
        static_cast<int32_t>(array_.ndim()),      {dtype.code, dtype.bits, dtype.lanes},
        const_cast<int64_t*>(array_.shape_ptr()), const_cast<int64_t*>(array_.stride_ptr())};
  }
  if (!IsDenseAndAligned(tensor_)) return false;
  tensor_.strides = nullptr;
  return true;
}

nb::object Adopt(DLManagedTensorVersioned* tensor, const DLPackExchangeAPI* library) {
  const DLTensor& view = tensor->dl_tensor;
  if (library != nullptr && view.dtype.bits >= 8) {
    void* object = nullptr;
    if (library->managed_tensor_to_py_object_no_sync(tensor, &object) != 0) throw nb::python_error();
    return nb::steal(static_cast<PyObject*>(object));
  }
  const nb::capsule owner(tensor, [](void* pointer) noexcept {
    auto* managed = static_cast<DLManagedTensorVersioned*>(pointer);
    managed->deleter(managed);
  });
  if (NumpyHas(view.dtype)) {
    const nb::dlpack::dtype dtype{view.dtype.code, view.dtype.bits, view.dtype.lanes};
    const auto* shape = reinterpret_cast<const size_t*>(view.shape);
    return nb::ndarray<nb::numpy>(view.data, view.ndim, shape, owner, nullptr, dtype).cast(nb::rv_policy::reference);
  }
  nb::ndarray<nb::numpy, uint8_t> bytes(view.data, {BytesOf(view)}, owner);
  return ArrayHelper("unpack")(bytes.cast(nb::rv_policy::reference), ffi::DTypeName(view.dtype),
                               std::vector<int64_t>(view.shape, view.shape + view.ndim));
}

nb::object CopyOf(const DLTensor& tensor, const DLPackExchangeAPI* library) {
  auto copy = std::make_unique<CopiedTensor>();
  copy->version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
  copy->deleter = [](DLManagedTensorVersioned* self) { delete static_cast<CopiedTensor*>(self); };
  copy->shape.assign(tensor.shape, tensor.shape + tensor.ndim);
  copy->strides.assign(tensor.ndim, 1);
  const size_t bytes = BytesOf(tensor);
  for (int axis = tensor.ndim - 1; axis > 0 && bytes > 0; --axis) {
    copy->strides[axis - 1] = copy->strides[axis] * tensor.shape[axis];
  }
  copy->elements.resize(bytes / sizeof(std::max_align_t) + 1);
  if (bytes > 0) std::memcpy(copy->elements.data(), DataOf(tensor), bytes);
  copy->dl_tensor = {copy->elements.data(), tensor.device,      tensor.ndim,
                     tensor.dtype,          copy->shape.data(), copy->strides.data()};
  return Adopt(copy.release(), library);
}

}  // namespace kiln::python
