#pragma once

#include <cstdint>
#include <memory>

#include "ffi/device_program.h"
#include "ffi/metadata.h"
#include "runtime/core/accelerator.h"
#include "runtime/gpu/device.h"

namespace kiln::runtime {

struct LoadedProgram {
  const ffi::DeviceProgram& program;
  Device& device;
  int32_t device_index;
  Address weights;
};

// All that the arguments refer to must outlive it.
std::unique_ptr<AcceleratorSession> NewGpuSession(const LoadedProgram& loaded, const ffi::EntryInfo& entry,
                                                  std::shared_ptr<Queue> queue);

}  // namespace kiln::runtime
