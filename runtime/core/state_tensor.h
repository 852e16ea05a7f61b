#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "dlpack/dlpack.h"
#include "ffi/error.h"
#include "runtime/core/accelerator.h"

namespace kiln::runtime {

// A tensor on `accelerator`, or on the host if that is null. It keeps `owner`, which has the accelerator, alive.
ffi::Result<DLManagedTensorVersioned*> NewStateTensor(Accelerator* accelerator, std::shared_ptr<const void> owner,
                                                      DLDataType dtype, std::span<const int64_t> shape);

}  // namespace kiln::runtime
