#include "runtime/core/state_tensor.h"

#include <optional>
#include <utility>
#include <vector>

#include "ffi/dtype.h"
#include "ffi/value_type.h"
#include "runtime/cpu/buffer.h"

namespace kiln::runtime {
namespace {

struct StateTensor : DLManagedTensorVersioned {
  std::shared_ptr<const void> owner;
  std::vector<int64_t> shape, strides;
  Buffer on_host;
  std::shared_ptr<void> on_gpu;
};

}  // namespace

ffi::Result<DLManagedTensorVersioned*> NewStateTensor(Accelerator* accelerator, std::shared_ptr<const void> owner,
                                                      DLDataType dtype, std::span<const int64_t> shape) {
  const std::optional<int64_t> bytes = ffi::TensorBytes(dtype, shape);
  auto made = std::make_unique<StateTensor>();
  DLTensor& tensor =
      made->dl_tensor = {.device = {kDLCPU, 0}, .ndim = static_cast<int32_t>(shape.size()), .dtype = dtype};
  made->owner = std::move(owner);
  if (bytes && accelerator != nullptr) {
    made->on_gpu = accelerator->Allocate(*bytes, tensor);
  } else if (bytes && made->on_host.Reserve(*bytes)) {
    tensor.data = made->on_host.data();
  }
  if (tensor.data == nullptr)
    return ffi::Error{kKilnMemoryError, "cannot allocate " + ffi::TensorTypeName(dtype, shape)};
  made->shape.assign(shape.begin(), shape.end());
  made->strides.assign(shape.size(), 1);
  for (size_t axis = *bytes > 0 ? shape.size() : 0; axis-- > 1;)
    made->strides[axis - 1] = made->strides[axis] * shape[axis];
  tensor.shape = made->shape.data();
  tensor.strides = made->strides.data();
  made->version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
  made->deleter = [](DLManagedTensorVersioned* self) { delete static_cast<StateTensor*>(self); };
  return made.release();
}

}  // namespace kiln::runtime
