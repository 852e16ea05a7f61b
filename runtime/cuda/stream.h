#pragma once

#include <memory>
#include <span>

#include "ffi/device_program.h"
#include "runtime/cuda/context.h"
#include "runtime/gpu/device.h"

namespace kiln::runtime::cuda {

struct Kernel {
  const ffi::DeviceKernel* info;
  void* function;
};

// A queue that replays, as one graph, any batch that it has seen before. The arguments must outlive it.
ffi::Result<std::shared_ptr<Queue>> NewStream(const Context& context, Device& device, std::span<const Kernel> kernels);

}  // namespace kiln::runtime::cuda
