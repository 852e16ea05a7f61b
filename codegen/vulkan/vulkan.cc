#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "codegen/gpu/back_end.h"
#include "codegen/outside/program.h"
#include "ir/node/status.h"

namespace kiln::codegen {
namespace {

constexpr char kPrelude[] = {
#embed KILN_PRELUDE
};

// A grid is short along each axis, so the runtime folds the blocks into rows, of which the last may be partial.
std::string OpenKernel(const KernelHead& head) {
  std::string text = absl::StrCat("// ", head.symbol, "\nlayout(local_size_x = ", head.threads, ") in;\n",
                                  "layout(push_constant) uniform Arguments { u64 words[",
                                  std::max<size_t>(head.parameters.size(), 1), "]; };\n");
  if (head.uses_float64) text += "KEEP_NANS(64)\n";
  for (const std::string& array : head.shared_arrays) absl::StrAppend(&text, "shared ", array, ";\n");
  return text +
         "\nvoid main() {\n  const i32 thread_id = i32(gl_LocalInvocationID.x);\n"
         "  const i32 block_id = i32(gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x);\n";
}

absl::StatusOr<CompiledModule> Compile(const std::string& source, const Gpu& /*gpu*/, bool /*wants_listing*/) {
  static const OutsideProgram glslang = {"KILN_GLSLANG",
                                         "glslang/bin/glslang",
                                         {"glslang", "glslangValidator"},
                                         "build Kiln with --config=vulkan, or install glslang 12 or later"};
  KILN_ASSIGN_OR_RETURN(
      const std::string code,
      Run(glslang, {"--stdin", "-S", "comp", "--target-env", "vulkan1.2", "--quiet", "-o", "/dev/stdout"}, source));
  if (!code.starts_with("\x03\x02\x23\x07")) return Error("glslang gave no SPIR-V; see what KILN_GLSLANG names");
  return CompiledModule{{{"spirv", code}}};
}

}  // namespace

GpuBackEnd Vulkan() {
  constexpr Language kLanguage = {
      .suffix = "comp",
      .prelude = {kPrelude, sizeof(kPrelude)},
      .open_kernel = OpenKernel,
      .names_parameters = false,
      .has_pointers = false,
      .pools_shared = false,
      .overshoots = true,
      .unroll = "[[unroll]]",
      .double_suffix = "lf",
      .exact = "precise",
  };
  return {"vulkan", kDLVulkan, kLanguage, 1, Compile};
}

}  // namespace kiln::codegen
