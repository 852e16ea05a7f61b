#include "codegen/llvm/architectures/architecture.h"
#include "llvm/Support/TargetSelect.h"

namespace kiln::codegen {
namespace {

void InitializeLlvm() {
  LLVMInitializeWebAssemblyTargetInfo();
  LLVMInitializeWebAssemblyTarget();
  LLVMInitializeWebAssemblyTargetMC();
  LLVMInitializeWebAssemblyAsmPrinter();
}

// The engine allocates the registers, and on x86-64 it keeps some of the 16 for itself.
CpuModel TypicalModel(HasFeature /*has*/) {
  return {.vector_bytes = 16, .vector_registers = 14, .has_fma = false, .cores = 1};
}

}  // namespace

Architecture WebAssembly() {
  return {
      .name = "wasm32",
      .initialize_llvm = InitializeLlvm,
      .baseline_cpu = "mvp",
      .example_cpus = "mvp or generic",
      .essential_features = {"simd128", "sign-ext", "nontrapping-fptoint", "bulk-memory", "mutable-globals"},
      .typical_model = TypicalModel,
  };
}

}  // namespace kiln::codegen
