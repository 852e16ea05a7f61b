#include <ranges>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "codegen/cuda/nvrtc.h"
#include "codegen/gpu/back_end.h"
#include "ir/node/status.h"

namespace kiln::codegen {
namespace {

constexpr char kPrelude[] = {
#embed KILN_PRELUDE
};

std::string OpenKernel(const KernelHead& head) {
  return absl::StrCat("extern \"C\" __global__ void __launch_bounds__(", head.threads, ") ", head.symbol, "(",
                      absl::StrJoin(head.parameters, ", "),
                      ") {\n  const i32 thread_id = threadIdx.x, block_id = blockIdx.x;\n");
}

// A cubin for each architecture, and the PTX of the oldest, which the driver compiles for any other.
absl::StatusOr<CompiledModule> Compile(const std::string& source, const Gpu& gpu, bool wants_listing) {
  CompiledModule module;
  ffi::DeviceImage ptx;
  for (const std::string& architecture : std::views::reverse(gpu.architectures)) {
    KILN_ASSIGN_OR_RETURN(const NvrtcOutput output, CompileWithNvrtc(source, architecture));
    module.images.push_back({architecture, output.cubin});
    ptx = {absl::StrReplaceAll(architecture, {{"sm_", "compute_"}}), output.ptx};
    if (wants_listing) absl::StrAppend(&module.listing, output.ptx, "/*\n", output.log, "*/\n");
  }
  module.images.push_back(ptx);
  return module;
}

}  // namespace

GpuBackEnd Cuda() {
  constexpr Language kLanguage = {.suffix = "cu", .prelude = {kPrelude, sizeof(kPrelude)}, .open_kernel = OpenKernel};
  return {"cuda", kDLCUDA, kLanguage, 12, Compile};
}

}  // namespace kiln::codegen
