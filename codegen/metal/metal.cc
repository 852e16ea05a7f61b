#include <string>

#include "absl/strings/substitute.h"
#include "codegen/gpu/back_end.h"

namespace kiln::codegen {
namespace {

constexpr char kPrelude[] = {
#embed KILN_PRELUDE
};

constexpr char kHead[] = R"([[max_total_threads_per_threadgroup($1)]] kernel void $0(
    constant u64* words [[buffer(0)]],
    threadgroup char* shared_pool [[threadgroup(0)]],
    uint thread_index [[thread_position_in_threadgroup]],
    uint block_index [[threadgroup_position_in_grid]]) {
  const i32 thread_id = i32(thread_index), block_id = i32(block_index);
)";

std::string OpenKernel(const KernelHead& head) { return absl::Substitute(kHead, head.symbol, head.threads); }

}  // namespace

GpuBackEnd Metal() {
  constexpr Language kLanguage = {
      .suffix = "metal",
      .prelude = {kPrelude, sizeof(kPrelude)},
      .open_kernel = OpenKernel,
      .names_parameters = false,
      .global_space = "device ",
      .shared_space = "threadgroup ",
      .private_space = "thread ",
      .no_alias = "__restrict",
      .unroll = "#pragma clang loop unroll(full)",
  };
  return {"metal", kDLMetal, kLanguage, 64};
}

}  // namespace kiln::codegen
