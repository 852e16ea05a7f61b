#include "codegen/llvm/testing.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "codegen/llvm/compile.h"
#include "codegen/llvm/jit.h"
#include "codegen/llvm/resolve_target.h"
#include "ffi/testing/serial_context.h"
#include "gtest/gtest.h"
#include "tir/interpret/interpret.h"

namespace kiln::codegen {
namespace {

std::vector<Array> CopiesOf(const std::vector<Array>& arrays) {
  std::vector<Array> copies;
  for (const Array& array : arrays) {
    copies.push_back(Array::Zeros(array.dtype(), array.shape()));
    std::copy_n(array.data(), array.bytes(), copies.back().data());
  }
  return copies;
}

void ExpectSameElements(const std::string& name, const Array& actual, const Array& expected) {
  const int64_t width = actual.dtype().bytes();
  for (int64_t i = 0; i < actual.size(); ++i) {
    if (std::memcmp(actual.data() + i * width, expected.data() + i * width, width) == 0) continue;
    if (std::isnan(actual.FloatAt(i)) && std::isnan(expected.FloatAt(i))) continue;
    FAIL() << name << "[" << i << "] is " << actual.FloatAt(i) << ", not " << expected.FloatAt(i);
  }
}

}  // namespace

const std::vector<Target>& TestTargets() {
  static const std::vector<Target> targets = {
      *ResolveTarget("llvm -mtriple=x86_64-linux-gnu"),
      *ResolveTarget("llvm -mtriple=x86_64-linux-gnu -mcpu=haswell"),
      *ResolveTarget("llvm -mtriple=x86_64-linux-gnu -mcpu=skylake-avx512"),
      *ResolveTarget("llvm -mtriple=aarch64-linux-gnu -mcpu=neoverse-n1"),
      *ResolveTarget("apple-m1"),
      *ResolveTarget("riscv64"),
      *ResolveTarget("wasm32"),
  };
  return targets;
}

bool HostCanRun(const Target& target) {
  return HasHostArchitecture(target) && absl::c_all_of(target.required_features, [](const std::string& feature) {
           return absl::c_linear_search(HostTarget().required_features, feature);
         });
}

void ExpectAgreesWithInterpreter(const tir::PrimFunc& kernel, const std::vector<Array>& buffers,
                                 const std::vector<int64_t>& scalars) {
  const std::vector<Array> before = CopiesOf(buffers);
  const std::vector<Array> expected = CopiesOf(buffers);
  ASSERT_EQ(tir::Interpret(kernel, expected, scalars), absl::OkStatus());
  for (const Target& target : TestTargets()) {
    SCOPED_TRACE(target.ToString());
    if (!HostCanRun(target)) {
      EXPECT_EQ(Compile({kernel}, target).objects.size(), 1);
      continue;
    }
    for (size_t i = 0; i < buffers.size(); ++i) std::copy_n(before[i].data(), before[i].bytes(), buffers[i].data());
    const absl::StatusOr<JitKernel> compiled = JitKernel::Compile(kernel, target);
    ASSERT_EQ(compiled.status(), absl::OkStatus());
    ffi::SerialContext context(3);
    ASSERT_TRUE(compiled->RunIn(context, buffers, scalars)) << context.error();
    EXPECT_EQ(context.live_blocks(), 0);
    for (size_t i = 0; i < buffers.size(); ++i) ExpectSameElements(kernel.params[i]->name, buffers[i], expected[i]);
  }
}

}  // namespace kiln::codegen
