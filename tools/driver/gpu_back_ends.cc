#include "tools/driver/gpu_back_ends.h"

#include <algorithm>

namespace kiln::driver {

const std::vector<codegen::GpuBackEnd>& GpuBackEnds() {
  static const std::vector<codegen::GpuBackEnd> all = {codegen::Cuda(), codegen::Metal(), codegen::OpenCl(),
                                                       codegen::Rocm(), codegen::Vulkan()};
  return all;
}

const codegen::GpuBackEnd* GpuBackEndOf(const Target& target) {
  const auto found = std::ranges::find(GpuBackEnds(), target.kind, &codegen::GpuBackEnd::kind);
  return found == GpuBackEnds().end() ? nullptr : &*found;
}

}  // namespace kiln::driver
