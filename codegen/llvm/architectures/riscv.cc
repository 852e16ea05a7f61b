#include "codegen/llvm/architectures/architecture.h"
#include "llvm/Support/TargetSelect.h"

namespace kiln::codegen {
namespace {

void InitializeLlvm() {
  LLVMInitializeRISCVTargetInfo();
  LLVMInitializeRISCVTarget();
  LLVMInitializeRISCVTargetMC();
  LLVMInitializeRISCVAsmPrinter();
}

// Vectors have the least length that the CPU promises. Register 0 is for masks.
CpuModel TypicalModel(HasFeature has) {
  const int bytes = has("zvl512b") ? 64 : has("zvl256b") ? 32 : 16;
  return {.vector_bytes = bytes, .vector_registers = 31, .has_masks = true, .l1_ways = 4};
}

}  // namespace

Architecture RiscV() {
  return {
      .name = "riscv64",
      .initialize_llvm = InitializeLlvm,
      .baseline_cpu = "generic-rv64",
      .example_cpus = "generic-rv64, sifive-x280 or spacemit-x60",
      .abi = "lp64d",
      .essential_features = {"m", "f", "d", "c", "v"},
      .optional_features = {"zvl256b", "zvl512b"},
      .typical_model = TypicalModel,
  };
}

}  // namespace kiln::codegen
