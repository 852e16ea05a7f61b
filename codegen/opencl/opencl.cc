#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "codegen/gpu/back_end.h"

namespace kiln::codegen {
namespace {

constexpr char kPrelude[] = {
#embed KILN_PRELUDE
};

std::string OpenKernel(const KernelHead& head) {
  std::string text = absl::StrCat("kernel __attribute__((reqd_work_group_size(", head.threads, ", 1, 1))) void ",
                                  head.symbol, "(", absl::StrJoin(head.parameters, ", "), ") {\n");
  for (const std::string& array : head.shared_arrays) absl::StrAppend(&text, "  local ", array, ";\n");
  return text + "  const i32 thread_id = get_local_id(0), block_id = get_group_id(0);\n";
}

}  // namespace

GpuBackEnd OpenCl() {
  constexpr Language kLanguage = {
      .suffix = "cl",
      .prelude = {kPrelude, sizeof(kPrelude)},
      .open_kernel = OpenKernel,
      .pools_shared = false,
      .global_space = "global ",
      .shared_space = "local ",
      .private_space = "private ",
      .no_alias = "restrict",
      .casts_like_c = true,
  };
  return {"opencl", kDLOpenCL, kLanguage, 64};
}

}  // namespace kiln::codegen
