#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "ffi/abi.h"
#include "ir/expr/dtype.h"
#include "ir/target/target.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

namespace kiln::codegen {

// A function that returns an int32 status and takes the context and then `params`.
llvm::Function* NewFunction(llvm::Module& module, const llvm::Twine& name, std::vector<llvm::Type*> params,
                            llvm::GlobalValue::LinkageTypes linkage);

// Fills the body of such a function, with structured control flow and calls of the context.
class FunctionBuilder : public llvm::IRBuilder<> {
 public:
  using Body = absl::FunctionRef<void()>;

  FunctionBuilder(llvm::Function* function, const Target& target);

  llvm::Function* function() const { return function_; }
  llvm::Module& module() const { return *function_->getParent(); }
  llvm::Value* context() const { return function_->getArg(0); }

  const Target& target() const { return target_; }
  bool HasFeature(std::string_view name) const;
  bool is_arm() const { return module().getTargetTriple().isAArch64(); }

  // How a value is held. A bool is an i1, and a 16-bit float is an i16 with its bits.
  llvm::Type* TypeOf(DType dtype);

  // As TypeOf, but a bool is an i8.
  llvm::Type* MemoryTypeOf(DType dtype);
  llvm::Value* ToMemory(llvm::Value* value);
  llvm::Value* FromMemory(DType dtype, llvm::Value* stored);

  llvm::AllocaInst* StackSlot(llvm::Type* type);
  llvm::Value* StackArray(llvm::Type* element, llvm::ArrayRef<llvm::Value*> values);
  llvm::Value* ReadOnlyCopy(llvm::Constant* value);

  // The member of a C struct at `offset`.
  llvm::Value* LoadMember(llvm::Type* type, llvm::Value* record, size_t offset);

  void If(llvm::Value* condition, Body then_case, Body else_case = [] {});
  llvm::Value* Choose(llvm::Value* condition, absl::FunctionRef<llvm::Value*()> if_true,
                      absl::FunctionRef<llvm::Value*()> if_false);
  void Loop(llvm::Value* begin, llvm::Value* end, absl::FunctionRef<void(llvm::Value*)> body);
  void While(absl::FunctionRef<llvm::Value*()> condition, Body body);

  // Calls `callee`, or the member of KilnContext at `offset`, with the context and then `args`.
  llvm::Value* CallWithContext(llvm::Type* result, llvm::Value* callee, std::vector<llvm::Value*> args);
  llvm::Value* CallContext(llvm::Type* result, size_t offset, std::vector<llvm::Value*> args);

  // Runs `report` and returns failure if `condition` holds.
  void FailIf(llvm::Value* condition, Body report = [] {});
  void PropagateFailure(llvm::Value* status) { FailIf(CreateIsNotNull(status)); }

  // Calls a member of KilnContext that returns memory, and fails if there is none.
  llvm::Value* RequestMemory(size_t offset, std::vector<llvm::Value*> args);

  // The back end moves no load or store across this point. It takes no instruction.
  void KeepOrder();

  void ReturnSuccess() { CreateRet(getInt32(0)); }

 private:
  llvm::BasicBlock* NewBlock(const char* name);

  llvm::Function* function_;
  const Target& target_;
  llvm::DenseMap<llvm::Constant*, llvm::Value*> read_only_;
};

}  // namespace kiln::codegen
