#include "codegen/llvm/model_table.h"

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "codegen/llvm/machine.h"
#include "ffi/abi.h"
#include "ffi/artifact.h"
#include "llvm/IR/IRBuilder.h"

namespace kiln::codegen {
namespace {

using llvm::Constant;
using llvm::GlobalValue;

class TableBuilder : public llvm::IRBuilder<> {
 public:
  explicit TableBuilder(llvm::Module& module) : IRBuilder(module.getContext()), module_(module) {}

  llvm::GlobalVariable* Define(const llvm::Twine& name, Constant* value, GlobalValue::LinkageTypes linkage,
                               uint64_t alignment = 8) {
    auto* global = new llvm::GlobalVariable(module_, value->getType(), /*isConstant=*/true, linkage, value, name);
    global->setAlignment(llvm::Align(alignment));
    return global;
  }

  // A structure in which each member takes 8 bytes.
  Constant* Words(const std::vector<Constant*>& members) {
    std::vector<Constant*> padded;
    for (Constant* member : members) {
      padded.push_back(member);
      if (module_.getDataLayout().getTypeAllocSize(member->getType()) < 8) padded.push_back(getInt32(0));
    }
    return llvm::ConstantStruct::getAnon(padded);
  }

  // The signature has a letter for the result and then for each parameter after the context: void, pointer, int or
  // long.
  llvm::Function* Declare(const llvm::Twine& name, std::string_view signature) {
    const auto type_of = [&](char letter) -> llvm::Type* {
      if (letter == 'v') return getVoidTy();
      return letter == 'p' ? static_cast<llvm::Type*>(getPtrTy()) : getIntNTy(letter == 'i' ? 32 : 64);
    };
    std::vector<llvm::Type*> params = {getPtrTy()};
    for (const char letter : signature.substr(1)) params.push_back(type_of(letter));
    auto* type = llvm::FunctionType::get(type_of(signature[0]), params, /*isVarArg=*/false);
    llvm::Function* function = llvm::Function::Create(type, GlobalValue::ExternalLinkage, name, module_);
    function->setVisibility(GlobalValue::HiddenVisibility);
    return function;
  }

  Constant* Payload(std::string_view bytes) {
    if (!bytes.empty()) {
      Constant* data = llvm::ConstantDataArray::getRaw(bytes, bytes.size(), getInt8Ty());
      return Define("payload", data, GlobalValue::InternalLinkage, ffi::kWeightsAlignment);
    }
    if (module_.getTargetTriple().isWasm()) return llvm::ConstantPointerNull::get(getPtrTy());
    llvm::GlobalVariable* placeholder = Define("payload", getInt8(0), GlobalValue::InternalLinkage);
    placeholder->setSection(kPlaceholderSection);
    return placeholder;
  }

  // JavaScript cannot put its functions in a table, but a module can put its imports there.
  void DefineImportedContext() {
    static constexpr std::string_view kSignatures[] = {"ippll", "pil", "pil",   "vp", "vp",   "piip",
                                                       "vippi", "",    "ippip", "ii", "piip", "iip"};
    static_assert(std::size(kSignatures) == kKilnCpuContextFunctions);
    std::vector<Constant*> members = {getInt64(uint64_t{offsetof(KilnContext, launch)} << 32 | kKilnContextVersion)};
    for (size_t i = 0; i < std::size(kSignatures); ++i) {
      if (kSignatures[i].empty()) {
        members.push_back(getInt64(0));
        continue;
      }
      llvm::Function* imported = Declare("import." + llvm::Twine(i), kSignatures[i]);
      imported->addFnAttr("wasm-import-module", "kiln");
      imported->addFnAttr("wasm-import-name", std::to_string(i));
      members.push_back(imported);
    }
    Define(kContextSymbol, Words(members), GlobalValue::ExternalLinkage);
  }

 private:
  llvm::Module& module_;
};

}  // namespace

std::string CompileModelTable(const Target& target, const std::string& symbol, absl::Span<const std::string> entries,
                              std::string_view payload) {
  Machine machine(target);
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> module = machine.NewModule(context);
  TableBuilder b(*module);
  std::vector<Constant*> functions;
  for (const std::string& entry : entries) functions.push_back(b.Declare(entry, "ippi"));
  Constant* list = b.Define("entries", b.Words(functions), GlobalValue::InternalLinkage);
  b.Define(symbol, b.Words({b.Payload(payload), list, b.getInt64(entries.size())}), GlobalValue::ExternalLinkage);
  if (module->getTargetTriple().isWasm()) b.DefineImportedContext();
  return machine.EmitObject(*module, Effort::kQuick);
}

}  // namespace kiln::codegen
