#pragma once

// A GPU on the CPU, for CUDA, ROCm and Metal. It takes the place of the driver, so the artifact's host code and the
// runtime are the real ones, and it runs the source from which the artifact's images were compiled.

#include <atomic>
#include <cstdint>

#include "absl/status/status.h"
#include "ffi/device_program.h"

namespace kiln::emulator {

bool CanRun(const ffi::DeviceProgram& program);

// Compiles the source of `program` for the CPU, which takes clang. It must come before loading the model.
absl::Status Prepare(const ffi::DeviceProgram& program);

// For KilnModelOptions.
void* FindDriverFunction(void* user, const char* name);

// What the CUDA driver has been asked so far.
struct CudaActivity {
  static CudaActivity& Get();

  std::atomic<int64_t> graph_launches = 0, waits = 0;
  std::atomic<void*> last_stream = nullptr;
};

// As cudaDeviceReset does, but for freeing memory.
void ResetCudaDevice();

}  // namespace kiln::emulator
