#pragma once

// All that differs between the back ends for GPUs. One printer writes the source of them all.

#include <dlpack/dlpack.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "codegen/source/language.h"
#include "ffi/device_program.h"
#include "ir/target/target.h"

namespace kiln::codegen {

struct CompiledModule {
  std::vector<ffi::DeviceImage> images;  // The best first, without the source.
  std::string listing = {};              // Assembly, and what the compiler reported.
};

struct GpuBackEnd {
  std::string_view kind;
  DLDeviceType device;
  Language language;
  size_t kernels_per_module;

  // Null if the driver takes the source. Several threads call it at once.
  absl::StatusOr<CompiledModule> (*compile)(const std::string& source, const Gpu& gpu, bool wants_listing) = nullptr;
};

GpuBackEnd Cuda();
GpuBackEnd Metal();
GpuBackEnd OpenCl();
GpuBackEnd Rocm();
GpuBackEnd Vulkan();

}  // namespace kiln::codegen
