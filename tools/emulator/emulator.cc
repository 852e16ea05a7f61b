#include "tools/emulator/emulator.h"

#include "ir/node/status.h"
#include "tools/emulator/drivers.h"
#include "tools/emulator/modules.h"

namespace kiln::emulator {

bool CanRun(const ffi::DeviceProgram& program) { return program.device != kDLVulkan && program.device != kDLOpenCL; }

absl::Status Prepare(const ffi::DeviceProgram& program) {
  if (!CanRun(program)) {
    return Error("the emulator runs cuda, rocm and metal; on the CPU, ",
                 program.device == kDLVulkan ? "Mesa's lavapipe runs vulkan" : "PoCL runs opencl");
  }
  return WithContext(Module::Add(program), "the emulator cannot compile the kernels");
}

void* FindDriverFunction(void* /*user*/, const char* name) {
  for (const auto find : {FindCudaFunction, FindCudaLibraryFunction, FindNcclFunction, FindMetalFunction}) {
    if (void* function = find(name)) return function;
  }
  return nullptr;
}

}  // namespace kiln::emulator
