#pragma once

#include <memory>
#include <string>
#include <vector>

#include "codegen/llvm/architectures/architecture.h"
#include "ir/target/target.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Triple.h"

namespace kiln::codegen {

const std::vector<Architecture>& Architectures();

// Null if there is none.
const Architecture* ArchitectureOf(const llvm::Triple& triple);

// LLVM's back end for a triple that has an architecture.
const llvm::Target& BackEndFor(const llvm::Triple& triple);

enum class Effort : uint8_t {
  kQuick,  // For long, straight code that runs once per inference.
  kFull,
};

// Turns modules of LLVM IR into machine code, one at a time.
//
// The target's CPU only tunes the code. Its instructions are those of the baseline and the required features, so that
// the list in an artifact's metadata is complete by construction.
class Machine {
 public:
  explicit Machine(const Target& target);

  // Verifies `module`, which must have been made by NewModule, and optimises it.
  void Optimize(llvm::Module& module, Effort effort);

  std::unique_ptr<llvm::Module> NewModule(llvm::LLVMContext& context) const;

  // These two leave `module` fit for nothing else. An object may refer only to what its module declares.
  std::string EmitObject(llvm::Module& module, Effort effort);
  std::string EmitAssembly(llvm::Module& module, Effort effort);

 private:
  std::string Emit(llvm::Module& module, Effort effort, llvm::CodeGenFileType type);

  std::string tuning_cpu_;
  std::unique_ptr<llvm::TargetMachine> machine_;
};

}  // namespace kiln::codegen
