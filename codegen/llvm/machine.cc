#include "codegen/llvm/machine.h"

#include <algorithm>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/str_join.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Object/ObjectFile.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/raw_ostream.h"

namespace kiln::codegen {
namespace {

// Schedules have already tiled, unrolled and vectorised. Nor may any pass here turn a loop into a call of libc.
constexpr char kPipeline[] =
    "function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm),early-cse<memssa>)";

std::string FeatureString(const Target& target) {
  if (target.is_bare_metal()) return absl::StrJoin(target.features, ",");
  std::vector<std::string> features;
  for (const std::string& feature : target.required_features) {
    features.push_back("+" + feature);
    if (feature == "avx512f") features.emplace_back("+evex512");
  }
  return absl::StrJoin(features, ",");
}

// The back end falls back on libm or compiler-rt for an operation that the processor lacks.
void CheckImportsNothing(const std::string& object, const llvm::Module& module) {
  const auto file = llvm::cantFail(llvm::object::ObjectFile::createObjectFile(llvm::MemoryBufferRef(object, "")));
  for (const llvm::object::SymbolRef& symbol : file->symbols()) {
    if ((llvm::cantFail(symbol.getFlags()) & llvm::object::SymbolRef::SF_Undefined) == 0) continue;
    llvm::StringRef name = llvm::cantFail(symbol.getName());
    if (file->isWasm() && (name == "__stack_pointer" || name == "__indirect_function_table")) continue;
    if (file->isMachO()) name.consume_front("_");
    const llvm::GlobalValue* declared = module.getNamedValue(name);
    CHECK(declared != nullptr && declared->hasHiddenVisibility())
        << "the code of " << module.begin()->getName().str() << " imports " << name.str();
  }
}

}  // namespace

const std::vector<Architecture>& Architectures() {
  static const std::vector<Architecture> all = {X86(), AArch64(), RiscV(), WebAssembly(), CortexM()};
  return all;
}

const Architecture* ArchitectureOf(const llvm::Triple& triple) {
  const std::string_view name = llvm::Triple::getArchTypeName(triple.getArch());
  const auto found = std::ranges::find(Architectures(), name, &Architecture::name);
  return found == Architectures().end() ? nullptr : &*found;
}

const llvm::Target& BackEndFor(const llvm::Triple& triple) {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    for (const Architecture& architecture : Architectures()) architecture.initialize_llvm();
  });
  std::string error;
  const llvm::Target* back_end = llvm::TargetRegistry::lookupTarget(triple, error);
  CHECK(back_end != nullptr) << error;
  return *back_end;
}

Machine::Machine(const Target& target) : tuning_cpu_(target.cpu) {
  const llvm::Triple triple(target.triple);
  llvm::TargetOptions options;
  options.MCOptions.AsmVerbose = true;  // Marks loops and spills.
  const Architecture& architecture = *ArchitectureOf(triple);
  options.MCOptions.ABIName = architecture.abi;
  // No runtime checks a microcontroller's features, so its code may use all that the CPU has.
  const bool is_bare = target.is_bare_metal();
  machine_.reset(BackEndFor(triple).createTargetMachine(
      triple, is_bare ? target.cpu : architecture.baseline_cpu, FeatureString(target), options,
      triple.isWasm() || is_bare ? llvm::Reloc::Static : llvm::Reloc::PIC_));
  CHECK(machine_ != nullptr) << target.triple;
}

std::unique_ptr<llvm::Module> Machine::NewModule(llvm::LLVMContext& context) const {
  auto module = std::make_unique<llvm::Module>("kiln", context);
  module->setTargetTriple(machine_->getTargetTriple());
  module->setDataLayout(machine_->createDataLayout());
  module->setPICLevel(llvm::PICLevel::BigPIC);
  return module;
}

void Machine::Optimize(llvm::Module& module, Effort effort) {
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    function.addFnAttr("tune-cpu", tuning_cpu_);
    function.addFnAttr("no-builtins");
    // Tuning for most Intel processors would otherwise split 512-bit vectors in two.
    function.addFnAttr("prefer-vector-width", "512");
  }
  std::string problems;
  llvm::raw_string_ostream stream(problems);
  CHECK(!llvm::verifyModule(module, &stream)) << problems;
  if (effort == Effort::kQuick) return;

  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(machine_.get());
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(call_graph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, call_graph, modules);
  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, kPipeline));
  passes.run(module, modules);
}

std::string Machine::EmitObject(llvm::Module& module, Effort effort) {
  std::string object = Emit(module, effort, llvm::CodeGenFileType::ObjectFile);
  // Firmware is linked with its compiler's library, for what the processor lacks.
  if (!module.getTargetTriple().isThumb()) CheckImportsNothing(object, module);
  return object;
}

std::string Machine::EmitAssembly(llvm::Module& module, Effort effort) {
  return Emit(module, effort, llvm::CodeGenFileType::AssemblyFile);
}

std::string Machine::Emit(llvm::Module& module, Effort effort, llvm::CodeGenFileType type) {
  // Setting up the passes changes the options, which must not carry over to the next module.
  const llvm::TargetOptions options = machine_->Options;
  machine_->setOptLevel(effort == Effort::kFull ? llvm::CodeGenOptLevel::Default : llvm::CodeGenOptLevel::None);
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  {
    llvm::legacy::PassManager passes;
    CHECK(!machine_->addPassesToEmitFile(passes, stream, nullptr, type));
    passes.run(module);
  }
  machine_->Options = options;
  return std::string(bytes);
}

}  // namespace kiln::codegen
