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
  CpuModel model = {.vector_bytes = has("avx") ? 32 : 16, .has_fma = has("fma")};
  if (has("avx512f")) model = {.vector_bytes = 64, .vector_registers = 32, .has_masks = true, .l2_bytes = 1 << 20};
  model.dots_shorts = has(has("avx512f") ? "avx512bw" : has("avx") ? "avx2" : "ssse3");
  model.dots_bytes = model.dots_shorts && (has("avx512f") ? has("avx512vnni") && has("avx512vl") : has("avxvnni"));
  return model;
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
                            "avx512bw", "avx512dq", "avx512vl", "avx512vnni", "avxvnni"},
      .typical_model = TypicalModel,
  };
}

}  // namespace kiln::codegen
