#include "codegen/llvm/function_builder.h"

#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/log/check.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/MDBuilder.h"

namespace kiln::codegen {

llvm::Function* NewFunction(llvm::Module& module, const llvm::Twine& name, std::vector<llvm::Type*> params,
                            llvm::GlobalValue::LinkageTypes linkage) {
  llvm::LLVMContext& context = module.getContext();
  params.insert(params.begin(), llvm::PointerType::getUnqual(context));
  auto* type = llvm::FunctionType::get(llvm::Type::getInt32Ty(context), params, /*isVarArg=*/false);
  llvm::Function* function = llvm::Function::Create(type, linkage, name, module);
  function->setDoesNotThrow();
  function->setDSOLocal(true);
  function->getArg(0)->setName("context");
  return function;
}

FunctionBuilder::FunctionBuilder(llvm::Function* function, const Target& target)
    : IRBuilder(function->getContext()), function_(function), target_(target) {
  SetInsertPoint(NewBlock("entry"));
}

bool FunctionBuilder::HasFeature(std::string_view name) const {
  return absl::c_linear_search(target_.required_features, name);
}

llvm::Type* FunctionBuilder::TypeOf(DType dtype) {
  if (dtype.is_vector()) return llvm::FixedVectorType::get(TypeOf(dtype.element()), dtype.lanes);
  if (dtype == kHandle) return getPtrTy();
  if (dtype == kBool) return getInt1Ty();
  if (dtype.bytes() == 1) return getInt8Ty();  // Narrow types too, which kernels only move and reinterpret.
  if (dtype == kFloat32) return getFloatTy();
  if (dtype == kFloat64) return getDoubleTy();
  CHECK(dtype.is_integer() || dtype == kFloat16 || dtype == kBFloat16) << "no code for " << dtype;
  return getIntNTy(dtype.bits);
}

llvm::Type* FunctionBuilder::MemoryTypeOf(DType dtype) {
  return TypeOf(dtype.is_bool() ? kUInt8.WithLanes(dtype.lanes) : dtype);
}

llvm::Value* FunctionBuilder::ToMemory(llvm::Value* value) {
  return value->getType()->isIntOrIntVectorTy(1) ? CreateZExt(value, value->getType()->getWithNewBitWidth(8)) : value;
}

llvm::Value* FunctionBuilder::FromMemory(DType dtype, llvm::Value* stored) {
  return dtype.is_bool() ? CreateIsNotNull(stored) : stored;
}

llvm::AllocaInst* FunctionBuilder::StackSlot(llvm::Type* type) {
  const InsertPointGuard guard(*this);
  SetInsertPoint(&function_->getEntryBlock(), function_->getEntryBlock().begin());
  return CreateAlloca(type);
}

llvm::Value* FunctionBuilder::StackArray(llvm::Type* element, llvm::ArrayRef<llvm::Value*> values) {
  llvm::Value* array = StackSlot(llvm::ArrayType::get(element, values.size()));
  for (size_t i = 0; i < values.size(); ++i) CreateStore(values[i], CreateConstGEP1_64(element, array, i));
  return array;
}

llvm::Value* FunctionBuilder::ReadOnlyCopy(llvm::Constant* value) {
  llvm::Value*& copy = read_only_[value];
  if (copy == nullptr) {
    auto* global = new llvm::GlobalVariable(module(), value->getType(), /*isConstant=*/true,
                                            llvm::GlobalValue::PrivateLinkage, value, "constant");
    global->setUnnamedAddr(llvm::GlobalValue::UnnamedAddr::Global);
    copy = global;
  }
  return copy;
}

void FunctionBuilder::KeepOrder() {
  llvm::CallInst* call =
      CreateCall(llvm::InlineAsm::get(llvm::FunctionType::get(getVoidTy(), false), "", "", /*hasSideEffects=*/true));
  // To the optimiser it touches none of the program's memory.
  call->setOnlyAccessesInaccessibleMemory();
  call->setDoesNotThrow();
  call->addFnAttr(llvm::Attribute::WillReturn);
}

llvm::Value* FunctionBuilder::LoadMember(llvm::Type* type, llvm::Value* record, size_t offset) {
  return CreateLoad(type, CreatePtrAdd(record, getInt64(offset)));
}

void FunctionBuilder::If(llvm::Value* condition, Body then_case, Body else_case) {
  llvm::BasicBlock* then_block = NewBlock("then");
  llvm::BasicBlock* else_block = NewBlock("else");
  llvm::BasicBlock* join = NewBlock("join");
  CreateCondBr(condition, then_block, else_block);
  for (const auto& [block, body] : {std::pair(then_block, then_case), std::pair(else_block, else_case)}) {
    SetInsertPoint(block);
    body();
    CreateBr(join);
  }
  SetInsertPoint(join);
}

llvm::Value* FunctionBuilder::Choose(llvm::Value* condition, absl::FunctionRef<llvm::Value*()> if_true,
                                     absl::FunctionRef<llvm::Value*()> if_false) {
  std::vector<std::pair<llvm::Value*, llvm::BasicBlock*>> arms;
  const auto note = [&](llvm::Value* value) { arms.emplace_back(value, GetInsertBlock()); };
  If(condition, [&] { note(if_true()); }, [&] { note(if_false()); });
  llvm::PHINode* chosen = CreatePHI(arms[0].first->getType(), 2);
  for (const auto& [value, block] : arms) chosen->addIncoming(value, block);
  return chosen;
}

// The test is at the bottom, which is the form that LLVM's loop passes want.
void FunctionBuilder::Loop(llvm::Value* begin, llvm::Value* end, absl::FunctionRef<void(llvm::Value*)> body) {
  llvm::BasicBlock* before = GetInsertBlock();
  llvm::BasicBlock* top = NewBlock("loop");
  llvm::BasicBlock* after = NewBlock("done");
  CreateCondBr(CreateICmpSLT(begin, end), top, after);
  SetInsertPoint(top);
  llvm::PHINode* index = CreatePHI(begin->getType(), 2);
  body(index);
  llvm::Value* next = CreateAdd(index, llvm::ConstantInt::get(begin->getType(), 1), "", /*HasNUW=*/true,
                                /*HasNSW=*/true);
  index->addIncoming(begin, before);
  index->addIncoming(next, GetInsertBlock());
  CreateCondBr(CreateICmpNE(next, end), top, after);
  after->moveAfter(GetInsertBlock());
  SetInsertPoint(after);
}

void FunctionBuilder::While(absl::FunctionRef<llvm::Value*()> condition, Body body) {
  llvm::BasicBlock* test = NewBlock("while");
  llvm::BasicBlock* top = NewBlock("loop");
  llvm::BasicBlock* after = NewBlock("done");
  CreateBr(test);
  SetInsertPoint(test);
  CreateCondBr(condition(), top, after);
  SetInsertPoint(top);
  body();
  CreateBr(test);
  after->moveAfter(GetInsertBlock());
  SetInsertPoint(after);
}

llvm::Value* FunctionBuilder::CallWithContext(llvm::Type* result, llvm::Value* callee, std::vector<llvm::Value*> args) {
  args.insert(args.begin(), context());
  std::vector<llvm::Type*> params;
  params.reserve(args.size());
  for (const llvm::Value* arg : args) params.push_back(arg->getType());
  return CreateCall(llvm::FunctionType::get(result, params, /*isVarArg=*/false), callee, args);
}

llvm::Value* FunctionBuilder::CallContext(llvm::Type* result, size_t offset, std::vector<llvm::Value*> args) {
  return CallWithContext(result, LoadMember(getPtrTy(), context(), offset), std::move(args));
}

void FunctionBuilder::FailIf(llvm::Value* condition, Body report) {
  llvm::BasicBlock* failed = NewBlock("failed");
  llvm::BasicBlock* passed = NewBlock("passed");
  CreateCondBr(condition, failed, passed, llvm::MDBuilder(getContext()).createUnlikelyBranchWeights());
  SetInsertPoint(failed);
  report();
  CreateRet(getInt32(1));
  SetInsertPoint(passed);
}

llvm::Value* FunctionBuilder::RequestMemory(size_t offset, std::vector<llvm::Value*> args) {
  llvm::Value* memory = CallContext(getPtrTy(), offset, std::move(args));
  FailIf(CreateIsNull(memory));
  return memory;
}

llvm::BasicBlock* FunctionBuilder::NewBlock(const char* name) {
  return llvm::BasicBlock::Create(getContext(), name, function_);
}

}  // namespace kiln::codegen
