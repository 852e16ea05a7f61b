#include "codegen/llvm/architectures/architecture.h"
#include "llvm/Support/TargetSelect.h"

namespace kiln::codegen {
namespace {

void InitializeLlvm() {
  LLVMInitializeARMTargetInfo();
  LLVMInitializeARMTarget();
  LLVMInitializeARMTargetMC();
  LLVMInitializeARMAsmPrinter();
}

// MVE's dot products sum across a vector, so its tiles multiply vectors of channels instead.
CpuModel TypicalModel(HasFeature has) {
  const bool dots = has("dsp") && !has("mve");
  return {
      .vector_bytes = has("mve") ? 16 : 0, .vector_registers = 8, .dots_bytes = dots, .dots_shorts = dots, .cores = 1};
}

}  // namespace

Architecture CortexM() {
  return {
      .name = "thumb",
      .initialize_llvm = InitializeLlvm,
      .baseline_cpu = "cortex-m0",
      .example_cpus = "cortex-m0plus, cortex-m4, cortex-m33 or cortex-m55",
      .optional_features = {"dsp", "mve"},
      .typical_model = TypicalModel,
  };
}

}  // namespace kiln::codegen
