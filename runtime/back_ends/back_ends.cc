#include <string>

#include "runtime/core/accelerator.h"

#if KILN_CUDA || KILN_METAL || KILN_OPENCL || KILN_ROCM || KILN_VULKAN
#include "runtime/gpu/gpu_accelerator.h"
#endif

namespace kiln::runtime {

Accelerator::Opened OpenAccelerator(const ffi::Metadata& metadata, std::string_view weights,
                                    const DriverChoice& driver) {
  const std::string kind = metadata.target.substr(0, metadata.target.find(' '));
#if KILN_CUDA
  if (kind == "cuda") return OpenGpu(OpenCuda, metadata, weights, driver);
#endif
#if KILN_METAL
  if (kind == "metal") return OpenGpu(OpenMetal, metadata, weights, driver);
#endif
#if KILN_OPENCL
  if (kind == "opencl") return OpenGpu(OpenOpenCl, metadata, weights, driver);
#endif
#if KILN_ROCM
  if (kind == "rocm") return OpenGpu(OpenRocm, metadata, weights, driver);
#endif
#if KILN_VULKAN
  if (kind == "vulkan") return OpenGpu(OpenVulkan, metadata, weights, driver);
#endif
  return ffi::Error{kKilnUnsupportedError, "it runs on `" + kind + "`, which this runtime was built without"};
}

}  // namespace kiln::runtime
