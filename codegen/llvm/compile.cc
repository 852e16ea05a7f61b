#include "codegen/llvm/compile.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "codegen/llvm/emit_function.h"
#include "codegen/llvm/machine.h"
#include "ir/parallel/parallel_for.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace kiln::codegen {
namespace {

struct CompiledFunction {
  std::string symbol;
  std::string object;
  std::string llvm_ir;
  std::string assembly;
};

// Each function has a module of its own, so its code does not depend on which thread takes it.
CompiledFunction CompileFunction(const tir::PrimFunc& func, const Target& target, const CompileOptions& options,
                                 Machine& machine) {
  llvm::LLVMContext context;
  context.setDiscardValueNames(!options.keep_llvm_ir);
  const std::unique_ptr<llvm::Module> module = machine.NewModule(context);
  const llvm::Function* emitted = EmitFunction(func, target, *module);
  for (llvm::Function& function : *module) {
    if (function.hasHiddenVisibility()) function.setName(options.symbol_prefix + function.getName().str());
  }
  const Effort effort = func.entry ? Effort::kQuick : Effort::kFull;
  machine.Optimize(*module, effort);

  CompiledFunction compiled = {emitted->getName().str()};
  if (options.keep_llvm_ir) llvm::raw_string_ostream(compiled.llvm_ir) << *module;
  if (options.keep_assembly) compiled.assembly = machine.EmitAssembly(*llvm::CloneModule(*module), effort);
  compiled.object = machine.EmitObject(*module, effort);
  return compiled;
}

}  // namespace

CompiledCode Compile(absl::Span<const tir::PrimFunc> funcs, const Target& target, const CompileOptions& options) {
  std::vector<CompiledFunction> compiled(funcs.size());
  const int threads = options.threads > 0 ? options.threads : UsableCpus();
  std::vector<std::optional<Machine>> machines(threads);
  ParallelFor(funcs.size(), threads, [&](size_t i, int worker) {
    if (!machines[worker]) machines[worker].emplace(target);
    compiled[i] = CompileFunction(funcs[i], target, options, *machines[worker]);
  });

  CompiledCode code;
  code.entries.resize(std::ranges::count_if(funcs, [](const tir::PrimFunc& func) { return func.entry.has_value(); }));
  for (size_t i = 0; i < funcs.size(); ++i) {
    CompiledFunction& function = compiled[i];
    if (funcs[i].entry) code.entries.at(*funcs[i].entry) = function.symbol;
    code.objects.push_back(std::move(function.object));
    code.llvm_ir += function.llvm_ir;
    code.assembly += function.assembly;
  }
  return code;
}

CompiledCode CompileToOneObject(absl::Span<const tir::PrimFunc> kernels, absl::Span<const std::string> symbols,
                                const Target& target, const CompileOptions& options) {
  Machine machine(target);
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> module = machine.NewModule(context);
  for (size_t i = 0; i < kernels.size(); ++i) EmitFunction(kernels[i], target, *module)->setName(symbols[i]);
  machine.Optimize(*module, Effort::kFull);
  CompiledCode code;
  if (options.keep_llvm_ir) llvm::raw_string_ostream(code.llvm_ir) << *module;
  if (options.keep_assembly) code.assembly = machine.EmitAssembly(*llvm::CloneModule(*module), Effort::kFull);
  code.objects = {machine.EmitObject(*module, Effort::kFull)};
  return code;
}

}  // namespace kiln::codegen
