#pragma once

#include <string_view>

#include "ffi/metadata.h"
#include "runtime/core/accelerator.h"
#include "runtime/gpu/device.h"

namespace kiln::runtime {

// Opens the device, which loads the kernels, and uploads the weights.
Accelerator::Opened OpenGpu(DeviceOpener& open, const ffi::Metadata& metadata, std::string_view weights,
                            const DriverChoice& driver);

}  // namespace kiln::runtime
