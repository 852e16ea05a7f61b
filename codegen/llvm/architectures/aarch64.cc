#include "codegen/llvm/architectures/architecture.h"
#include "llvm/Support/TargetSelect.h"

namespace kiln::codegen {
namespace {

void InitializeLlvm() {
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
}

CpuModel TypicalModel(HasFeature has) {
  return {
      .vector_bytes = 16, .vector_registers = 32, .dots_bytes = has("dotprod"), .l2_bytes = 512 << 10, .l1_ways = 4};
}

}  // namespace

Architecture AArch64() {
  return {
      .name = "aarch64",
      .initialize_llvm = InitializeLlvm,
      .baseline_cpu = "generic",
      .example_cpus = "generic, cortex-a72, neoverse-n1 or apple-m1",
      .essential_features = {"neon"},
      .optional_features = {"fullfp16", "dotprod", "i8mm"},
      .typical_model = TypicalModel,
  };
}

}  // namespace kiln::codegen
