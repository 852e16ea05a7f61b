#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "codegen/gpu/back_end.h"
#include "codegen/outside/program.h"
#include "ir/node/status.h"

namespace kiln::codegen {
namespace {

constexpr char kPrelude[] = {
#embed KILN_PRELUDE
};

std::string OpenKernel(const KernelHead& head) {
  return absl::StrCat(
      "extern \"C\" __attribute__((global, amdgpu_flat_work_group_size(", head.threads, ", ", head.threads, "))) void ",
      head.symbol, "(", absl::StrJoin(head.parameters, ", "), ") {\n",
      "  const i32 thread_id = __builtin_amdgcn_workitem_id_x(), block_id = __builtin_amdgcn_workgroup_id_x();\n");
}

// Version 5 of the format loads on any ROCm since 5.3.
absl::StatusOr<CompiledModule> Compile(const std::string& source, const Gpu& gpu, bool wants_listing) {
  CompiledModule module;
  for (const std::string& architecture : gpu.architectures) {
    std::vector<std::string> arguments = {"--no-default-config",
                                          "-xhip",
                                          "--offload-arch=" + architecture,
                                          "--cuda-device-only",
                                          "--no-gpu-bundle-output",
                                          "-nogpulib",
                                          "-nogpuinc",
                                          "-mcode-object-version=5",
                                          "-O3",
                                          "-ffp-contract=off",
                                          "-fbracket-depth=4096",
                                          "-fuse-cuid=none",
                                          "-w",
                                          "-o",
                                          "-",
                                          "-"};
    KILN_ASSIGN_OR_RETURN(const std::string object, Run(Clang(), arguments, source));
    module.images.push_back({architecture, object});
    if (!wants_listing) continue;
    arguments.emplace_back("-S");
    KILN_ASSIGN_OR_RETURN(const std::string assembly, Run(Clang(), arguments, source));
    module.listing += assembly;
  }
  return module;
}

}  // namespace

GpuBackEnd Rocm() {
  constexpr Language kLanguage = {.suffix = "hip", .prelude = {kPrelude, sizeof(kPrelude)}, .open_kernel = OpenKernel};
  return {"rocm", kDLROCM, kLanguage, 12, Compile};
}

}  // namespace kiln::codegen
