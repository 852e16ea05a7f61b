#include "codegen/llvm/architectures/architecture.h"
#include "llvm/Support/TargetSelect.h"

namespace kiln::codegen {
namespace {

void InitializeLlvm() {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
}

CpuModel TypicalModel(HasFeature has) {
  if (has("avx512f")) return {.vector_bytes = 64, .vector_registers = 32, .has_masks = true, .l2_bytes = 1 << 20};
  return {.vector_bytes = has("avx") ? 32 : 16, .has_fma = has("fma")};
}

}  // namespace

Architecture X86() {
  return {
      .name = "x86_64",
      .initialize_llvm = InitializeLlvm,
      .baseline_cpu = "x86-64",
      .example_cpus = "x86-64, haswell, skylake-avx512 or znver4",
      .essential_features = {"sse2"},
      .optional_features = {"sse3", "ssse3", "sse4.1", "sse4.2", "avx", "avx2", "fma", "f16c", "bmi", "bmi2", "avx512f",
                            "avx512bw", "avx512dq", "avx512vl"},
      .typical_model = TypicalModel,
  };
}

}  // namespace kiln::codegen
