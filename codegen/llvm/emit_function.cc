#include "codegen/llvm/emit_function.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "absl/log/check.h"
#include "absl/log/log.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "codegen/llvm/expr_emitter.h"
#include "codegen/llvm/function_builder.h"
#include "codegen/llvm/host_calls.h"
#include "codegen/llvm/memory_access.h"
#include "ffi/abi.h"
#include "ir/expr/build.h"
#include "ir/expr/visit.h"
#include "tir/ir/visit.h"

namespace kiln::codegen {
namespace {

using llvm::Value;

// tile[vector] += broadcast(a[i]) * ...
const tir::Store* AsProductOfTile(const tir::Stmt& stmt) {
  const auto* store = stmt.As<tir::Store>();
  if (store == nullptr || store->buffer->scope != Scope::kLocal) return nullptr;
  const auto is_sum = [&](const Expr& part) { return part.Is<Load>() && part.As<Load>()->buffer == store->buffer; };
  const auto is_factor = [](const Expr& part) { return part.Is<Broadcast>() && ReadsData(part); };
  return Contains(store->value, is_sum) && Contains(store->value, is_factor) ? store : nullptr;
}

// The prefix keeps a kernel named `free` from standing in for libc's, which the shim calls.
llvm::Function* DeclareKernel(llvm::Module& module, const std::string& name, std::vector<llvm::Type*> params) {
  std::string symbol = "kernel.";
  for (const unsigned char letter : name) {
    symbol += absl::ascii_isalnum(letter) || letter == '_' ? std::string(1, static_cast<char>(letter))
                                                           : absl::StrFormat("$%02x", letter);
  }
  if (llvm::Function* known = module.getFunction(symbol)) return known;
  llvm::Function* kernel = NewFunction(module, symbol, std::move(params), llvm::GlobalValue::ExternalLinkage);
  kernel->setVisibility(llvm::GlobalValue::HiddenVisibility);
  return kernel;
}

std::vector<llvm::Type*> TypesOf(const std::vector<Value*>& values) {
  std::vector<llvm::Type*> types;
  types.reserve(values.size());
  for (const Value* value : values) types.push_back(value->getType());
  return types;
}

// What a statement needs from the code around it.
struct Needs {
  std::vector<Buffer> accessed;
  std::vector<Buffer> allocated;  // But for locals.
  bool has_parallel_loop = false;
};

Needs NeedsOf(const tir::Stmt& stmt) {
  Needs needs;
  absl::flat_hash_set<Buffer> seen;
  const auto note = [&](const Buffer& buffer, std::vector<Buffer>& list) {
    if (seen.insert(buffer).second) list.push_back(buffer);
  };
  tir::Walk(stmt, [&](const tir::Stmt& part) {
    if (const auto* allocate = part.As<tir::Allocate>()) {
      if (allocate->buffer->scope != Scope::kLocal) note(allocate->buffer, needs.allocated);
      seen.insert(allocate->buffer);
    }
    if (const auto* store = part.As<tir::Store>()) note(store->buffer, needs.accessed);
    if (const auto* prefetch = part.As<tir::Prefetch>()) note(prefetch->buffer, needs.accessed);
    if (const auto* loop = part.As<tir::For>()) needs.has_parallel_loop |= loop->kind == tir::LoopKind::kParallel;
  });
  tir::WalkExprs(stmt, [&](const Expr& expr) {
    if (const auto* load = expr.As<Load>()) note(load->buffer, needs.accessed);
  });
  return needs;
}

// Rounded up, so that what follows is aligned too.
Expr BytesOf(const Buffer& buffer) {
  const int64_t alignment = kKilnAlignment;
  return CeilDiv(Max(Product(buffer->shape), 0) * buffer->dtype.bytes(), alignment) * alignment;
}

// Generates the statements of one LLVM function.
class StmtEmitter {
 public:
  enum class Place : uint8_t {
    kHost,
    kWorker,  // Every buffer but the locals is a parameter, and nothing may be asked of the context but to fail.
  };

  StmtEmitter(llvm::Function* function, const Target& target, Place place)
      : b_(function, target), exprs_(b_), place_(place) {}

  void EmitKernel(const tir::PrimFunc& func) {
    llvm::Argument* arg = b_.function()->getArg(0);
    for (const Buffer& param : func.params) DefineParameter(param, ++arg);
    for (const Var& scalar : func.scalars) exprs_.Define(scalar, {++arg, true});
    Emit(func.body);
    b_.ReturnSuccess();
  }

  void EmitEntry(const tir::PrimFunc& func) {
    mark_ = MarkOrStandIn();
    Emit(func.body);
    b_.CallWithContext(b_.getVoidTy(), mark_, {llvm::ConstantInt::getSigned(b_.getInt32Ty(), -1)});
    b_.ReturnSuccess();
  }

 private:
  void DefineParameter(const Buffer& buffer, llvm::Argument* arg) {
    arg->addAttr(llvm::Attribute::NoAlias);
    exprs_.Define(buffer, arg);
  }

  // A function that does nothing saves a branch before every call.
  Value* MarkOrStandIn() {
    auto* type = llvm::FunctionType::get(b_.getVoidTy(), {b_.getPtrTy(), b_.getInt32Ty()}, /*isVarArg=*/false);
    llvm::Function* ignore = llvm::Function::Create(type, llvm::GlobalValue::InternalLinkage, "no_mark", b_.module());
    ignore->setDoesNotThrow();
    llvm::ReturnInst::Create(b_.getContext(), llvm::BasicBlock::Create(b_.getContext(), "entry", ignore));
    Value* mark = b_.LoadMember(b_.getPtrTy(), b_.context(), offsetof(KilnContext, mark));
    return b_.CreateSelect(b_.CreateIsNull(mark), ignore, mark);
  }

  // Serial code gets its scratch memory by running as a task of one worker.
  bool WantsWorker(const tir::Stmt& stmt) const {
    if (place_ == Place::kWorker || mark_ != nullptr || stmt.Is<tir::Allocate>()) return false;
    const Needs needs = NeedsOf(stmt);
    const auto is_scratch = [](const Buffer& buffer) { return buffer->scope == Scope::kWorker; };
    return !needs.has_parallel_loop && !needs.allocated.empty() && absl::c_all_of(needs.allocated, is_scratch);
  }

  // Emits a statement that is a scope of its own.
  void Emit(const tir::Stmt& stmt) {
    const size_t outer_blocks = blocks_.size();
    EmitInScope(stmt);
    for (; blocks_.size() > outer_blocks; blocks_.pop_back()) {
      b_.CallContext(b_.getVoidTy(), offsetof(KilnContext, release), {blocks_.back()});
    }
  }

  void EmitInScope(const tir::Stmt& stmt) {
    if (WantsWorker(stmt)) return EmitParallel({Var("once"), 1, stmt});
    stmt.Visit([&](const auto& node) { EmitNode(node); });
  }

  void EmitNode(const tir::Seq& node) {
    const tir::Store* start_of_step = nullptr;
    for (const tir::Stmt& stmt : node.stmts) {
      // The back end would start the next step of an unrolled reduction early, and spill from a tile that just fits.
      if (const tir::Store* product = AsProductOfTile(stmt)) {
        if (start_of_step == nullptr || start_of_step->buffer != product->buffer) {
          start_of_step = product;
        } else if (start_of_step->indices == product->indices) {
          b_.KeepOrder();
        }
      }
      stmt.Is<tir::Seq>() ? Emit(stmt) : EmitInScope(stmt);
    }
  }

  void EmitNode(const tir::Store& node) {
    const Address address = exprs_.EmitAddress(node.buffer, node.indices);
    Value* value = exprs_.Emit(MakeBroadcast(node.value, address.dtype.lanes));
    CHECK(value->getType() == b_.TypeOf(address.dtype))
        << "stores " << node.value.dtype() << " in " << node.buffer->name;
    EmitStore(b_, address, value, exprs_.EmitMask(node.mask, address.dtype.lanes));
  }

  void EmitNode(const tir::For& node) {
    CHECK(node.kind == tir::LoopKind::kSerial || node.kind == tir::LoopKind::kParallel)
        << "loop " << node.var << " was not lowered";
    if (node.kind == tir::LoopKind::kParallel && place_ == Place::kHost) return EmitParallel(node);
    // A counter of 64 bits would take two of a microcontroller's few registers.
    const int64_t count = node.extent.AsInt().value_or(-1);
    if (b_.target().is_bare_metal() && count >= 0 && count <= INT32_MAX)
      return EmitLoop(node, b_.getInt32(0), b_.getInt32(count));
    EmitLoop(node, b_.getInt64(0), exprs_.EmitIndex(node.extent));
  }

  void EmitNode(const tir::If& node) {
    const auto emit_else = [&] {
      if (node.else_case) Emit(node.else_case);
    };
    b_.If(exprs_.Emit(node.condition), [&] { Emit(node.then_case); }, emit_else);
  }

  void EmitNode(const tir::Bind& node) { exprs_.Bind(node.var, node.value); }

  void EmitNode(const tir::Allocate& node) {
    const Buffer& buffer = node.buffer;
    if (buffer->scope == Scope::kLocal) {
      const std::optional<int64_t> size = Product(buffer->shape).AsInt();
      CHECK(size >= 0) << "the size of local " << buffer->name << " is not a constant";
      llvm::AllocaInst* slot = b_.StackSlot(llvm::ArrayType::get(b_.MemoryTypeOf(buffer->dtype), *size));
      if (!b_.target().is_bare_metal()) slot->setAlignment(llvm::Align(kKilnAlignment));
      exprs_.Define(buffer, slot);
    } else if (place_ == Place::kHost) {
      Value* bytes = exprs_.Emit(BytesOf(buffer));
      blocks_.push_back(b_.RequestMemory(offsetof(KilnContext, allocate), {b_.getInt32(kKilnHostDevice), bytes}));
      exprs_.Define(buffer, blocks_.back());
    }
  }

  void EmitNode(const tir::Block& node) { LOG(FATAL) << "block " << node.name << " was not lowered"; }

  void EmitNode(const tir::Assert& node) {
    exprs_.EmitCheck(kKilnValueError, node.condition, node.message, node.details);
  }

  void EmitNode(const tir::Prefetch& node) {
    Value* pointer = exprs_.EmitAddress(node.buffer, node.indices).pointer;
    if (pointer->getType()->isVectorTy()) pointer = b_.CreateExtractElement(pointer, uint64_t{0});
    Value* for_reading = b_.getInt32(0);
    Value* into_l2 = b_.getInt32(2);
    Value* as_data = b_.getInt32(1);
    b_.CreateIntrinsic(b_.getVoidTy(), llvm::Intrinsic::prefetch, {pointer, for_reading, into_l2, as_data});
  }

  // A CPU runs the threads of a block in turn, and copies at once.
  void EmitNode(const tir::Barrier& /*node*/) {}
  void EmitNode(const tir::AwaitCopies& /*node*/) {}

  void EmitNode(const tir::Invoke& node) {
    CHECK(mark_ != nullptr) << "only an entry may invoke " << node.callee;
    const std::vector<Value*> args = exprs_.Emit(node.args);
    b_.CallWithContext(b_.getVoidTy(), mark_, {b_.getInt32(node.call_index)});
    llvm::Function* kernel = DeclareKernel(b_.module(), node.callee, TypesOf(args));
    b_.PropagateFailure(b_.CallWithContext(b_.getInt32Ty(), kernel, args));
  }

  void EmitNode(const tir::CallOut& node) {
    CHECK(mark_ != nullptr) << "only an entry may call out to " << node.callee;
    std::vector<TensorArgument> tensors;
    for (const Buffer& tensor : node.tensors) {
      tensors.push_back({exprs_.Find(tensor), tensor->dtype, exprs_.Emit(tensor->shape)});
    }
    b_.CallWithContext(b_.getVoidTy(), mark_, {b_.getInt32(node.call_index)});
    EmitCallOut(b_, node.callee, tensors, exprs_.Emit(node.scalars));
  }

  void EmitNode(const tir::While& node) {
    b_.While([&] { return exprs_.Emit(node.condition); }, [&] { Emit(node.body); });
  }

  void EmitNode(const tir::Effect& node) { exprs_.Emit(node.value); }

  void EmitNode(const tir::DeclareBuffer& node) { exprs_.Define(node.buffer, exprs_.Emit(node.data)); }

  void EmitLoop(const tir::For& loop, Value* begin, Value* end) {
    b_.Loop(begin, end, [&](Value* index) {
      exprs_.Define(loop.var, {b_.CreateZExtOrTrunc(index, b_.TypeOf(loop.var.dtype())), true});
      Emit(loop.body);
    });
  }

  // The values that a parallel loop takes from outside. Its closure holds its extent and then these, in order.
  struct Captures {
    std::vector<Var> vars;
    std::vector<Buffer> buffers;
    std::vector<Buffer> scratch;  // As offsets into the worker's scratch memory.
  };

  // parallel for i in n: body   ->   context->parallel(task, &closure), where task calls share(begin, end, closure...)
  void EmitParallel(const tir::For& loop) {
    Needs needs = NeedsOf(loop.body);
    Captures captures = {tir::FreeVars(loop), std::move(needs.accessed), std::move(needs.allocated)};
    std::erase_if(captures.vars, [&](const Var& var) { return exprs_.Find(var).value == nullptr; });
    std::erase_if(captures.buffers, [&](const Buffer& buffer) { return exprs_.Find(buffer) == nullptr; });

    Value* extent = exprs_.EmitIndex(loop.extent);
    std::vector<Value*> fields = {extent};
    for (const Var& var : captures.vars) fields.push_back(exprs_.Find(var).value);
    for (const Buffer& buffer : captures.buffers) fields.push_back(exprs_.Find(buffer));
    Value* scratch_bytes = b_.getInt64(0);
    for (const Buffer& buffer : captures.scratch) {
      fields.push_back(scratch_bytes);
      scratch_bytes = b_.CreateAdd(scratch_bytes, exprs_.Emit(BytesOf(buffer)));
    }

    auto* closure_type = llvm::StructType::get(b_.getContext(), TypesOf(fields));
    Value* closure = b_.StackSlot(closure_type);
    for (size_t i = 0; i < fields.size(); ++i) b_.CreateStore(fields[i], b_.CreateStructGEP(closure_type, closure, i));
    Value* task = EmitTask(closure_type, captures.scratch.size(), EmitShare(loop, captures));
    b_.If(b_.CreateICmpSGT(extent, b_.getInt64(0)), [&] {
      b_.PropagateFailure(
          b_.CallContext(b_.getInt32Ty(), offsetof(KilnContext, parallel), {task, closure, scratch_bytes, extent}));
    });
  }

  // This is a function of its own because only a parameter can be `noalias`.
  llvm::Function* EmitShare(const tir::For& loop, const Captures& captures) {
    std::vector<llvm::Type*> params = {b_.getInt64Ty(), b_.getInt64Ty()};
    for (const Var& var : captures.vars) params.push_back(b_.TypeOf(var.dtype()));
    params.resize(params.size() + captures.buffers.size() + captures.scratch.size(), b_.getPtrTy());
    llvm::Function* share = NewHelper(".share", std::move(params));

    StmtEmitter worker(share, b_.target(), Place::kWorker);
    llvm::Argument* arg = share->getArg(2);
    for (const Var& var : captures.vars) worker.exprs_.Define(var, {++arg, exprs_.Find(var).is_non_negative});
    for (const Buffer& buffer : captures.buffers) worker.DefineParameter(buffer, ++arg);
    for (const Buffer& buffer : captures.scratch) worker.DefineParameter(buffer, ++arg);
    worker.EmitLoop(loop, share->getArg(1), share->getArg(2));
    worker.b_.ReturnSuccess();
    return share;
  }

  // A KilnTask. A worker starts at extent * worker / count, so any run of neighbouring workers has its fair part.
  llvm::Function* EmitTask(llvm::StructType* closure_type, size_t scratch_count, llvm::Function* share) {
    llvm::Function* task = NewHelper(".task", {b_.getPtrTy(), b_.getInt32Ty(), b_.getInt32Ty(), b_.getPtrTy()});
    FunctionBuilder b(task, b_.target());
    const auto field = [&](size_t i) {
      return b.CreateLoad(closure_type->getElementType(i), b.CreateStructGEP(closure_type, task->getArg(1), i));
    };
    Value* extent = field(0);
    Value* worker = b.CreateZExt(task->getArg(2), b.getInt64Ty());
    Value* count = b.CreateZExt(task->getArg(3), b.getInt64Ty());
    Value* each = b.CreateUDiv(extent, count);
    Value* extra = b.CreateURem(extent, count);
    const auto start_of = [&](Value* index) {
      return b.CreateAdd(b.CreateMul(index, each), b.CreateUDiv(b.CreateMul(index, extra), count));
    };
    std::vector<Value*> args = {start_of(worker), start_of(b.CreateAdd(worker, b.getInt64(1)))};
    const size_t fields = closure_type->getNumElements();
    for (size_t i = 1; i < fields; ++i) {
      args.push_back(i < fields - scratch_count ? field(i) : b.CreatePtrAdd(task->getArg(4), field(i)));
    }
    b.CreateRet(b.CallWithContext(b.getInt32Ty(), share, std::move(args)));
    return task;
  }

  llvm::Function* NewHelper(const char* suffix, std::vector<llvm::Type*> params) {
    return NewFunction(b_.module(), b_.function()->getName() + suffix, std::move(params),
                       llvm::GlobalValue::InternalLinkage);
  }

  FunctionBuilder b_;
  ExprEmitter exprs_;
  Place place_;
  Value* mark_ = nullptr;       // In an entry only.
  std::vector<Value*> blocks_;  // From the context, to be released as their scopes end.
};

llvm::Type* ScalarType(llvm::LLVMContext& context, const Var& scalar) {
  if (scalar.dtype() == kHandle) return llvm::PointerType::getUnqual(context);
  CHECK(scalar.dtype().is_integer() && !scalar.dtype().is_vector()) << scalar << " is " << scalar.dtype();
  return llvm::Type::getIntNTy(context, scalar.dtype().bits);
}

}  // namespace

llvm::Function* EmitFunction(const tir::PrimFunc& func, const Target& target, llvm::Module& module) {
  llvm::LLVMContext& context = module.getContext();
  llvm::Type* pointer = llvm::PointerType::getUnqual(context);
  if (func.entry) {
    llvm::Function* entry =
        NewFunction(module, "entry." + llvm::Twine(*func.entry), {pointer, pointer, llvm::Type::getInt32Ty(context)},
                    llvm::GlobalValue::ExternalLinkage);
    entry->setVisibility(llvm::GlobalValue::HiddenVisibility);
    StmtEmitter(entry, target, StmtEmitter::Place::kHost).EmitEntry(func);
    return entry;
  }
  std::vector<llvm::Type*> params(func.params.size(), pointer);
  for (const Var& scalar : func.scalars) params.push_back(ScalarType(context, scalar));
  llvm::Function* kernel = DeclareKernel(module, func.name, std::move(params));
  StmtEmitter(kernel, target, StmtEmitter::Place::kHost).EmitKernel(func);
  return kernel;
}

}  // namespace kiln::codegen
