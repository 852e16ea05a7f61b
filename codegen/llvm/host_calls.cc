#include "codegen/llvm/host_calls.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/log/log.h"
#include "ffi/abi.h"
#include "ir/expr/print.h"

namespace kiln::codegen {
namespace {

using llvm::Value;

// The parameters of a KilnEntry.
constexpr int kWeightsParam = 1;
constexpr int kInputsParam = 2;

Value* AnyAt(FunctionBuilder& b, Value* array, Value* index) {
  return b.CreatePtrAdd(array, b.CreateMul(index, b.getInt64(sizeof(KilnAny))));
}

// The DLTensor of an input, or of the `item` of one if that is not empty.
Value* InputTensor(FunctionBuilder& b, Value* input, llvm::ArrayRef<Value*> item) {
  Value* any = AnyAt(b, b.function()->getArg(kInputsParam), input);
  if (!item.empty()) {
    Value* sequence = b.LoadMember(b.getPtrTy(), any, offsetof(KilnAny, sequence));
    any = AnyAt(b, b.LoadMember(b.getPtrTy(), sequence, offsetof(KilnSequence, items)), item[0]);
  }
  return b.LoadMember(b.getPtrTy(), any, offsetof(KilnAny, tensor));
}

Value* InputLength(FunctionBuilder& b, Value* input) {
  Value* any = AnyAt(b, b.function()->getArg(kInputsParam), input);
  Value* kind = b.LoadMember(b.getInt32Ty(), any, offsetof(KilnAny, kind));
  const auto of_sequence = [&] {
    Value* sequence = b.LoadMember(b.getPtrTy(), any, offsetof(KilnAny, sequence));
    return b.LoadMember(b.getInt64Ty(), sequence, offsetof(KilnSequence, count));
  };
  const auto of_other = [&] {
    Value* is_none = b.CreateICmpEQ(kind, b.getInt32(kKilnNone));
    return b.CreateSelect(is_none, llvm::ConstantInt::getSigned(b.getInt64Ty(), -1), b.getInt64(1));
  };
  return b.Choose(b.CreateICmpEQ(kind, b.getInt32(kKilnSequence)), of_sequence, of_other);
}

// Whole vectors and then bytes, since generated code has no memcpy.
void Copy(FunctionBuilder& b, Value* to, Value* from, Value* bytes) {
  constexpr int kVectorBytes = 32;
  const auto copy = [&](llvm::Type* unit, Value* begin, Value* end) {
    b.Loop(begin, end, [&](Value* index) {
      Value* part = b.CreateAlignedLoad(unit, b.CreateGEP(unit, from, index), llvm::Align(1));
      b.CreateAlignedStore(part, b.CreateGEP(unit, to, index), llvm::Align(1));
    });
  };
  Value* vectors = b.CreateUDiv(bytes, b.getInt64(kVectorBytes));
  copy(llvm::FixedVectorType::get(b.getInt8Ty(), kVectorBytes), b.getInt64(0), vectors);
  copy(b.getInt8Ty(), b.CreateMul(vectors, b.getInt64(kVectorBytes)), bytes);
}

void AskToCopy(FunctionBuilder& b, int direction, llvm::ArrayRef<Value*> args) {
  b.PropagateFailure(
      b.CallContext(b.getInt32Ty(), offsetof(KilnContext, copy), {b.getInt32(direction), args[0], args[1], args[2]}));
}

void Launch(FunctionBuilder& b, Value* kernel, Value* blocks, llvm::ArrayRef<Value*> args) {
  std::vector<Value*> words;
  for (Value* arg : args) words.push_back(b.CreateBitOrPointerCast(arg, b.getInt64Ty()));
  b.PropagateFailure(b.CallContext(b.getInt32Ty(), offsetof(KilnContext, launch),
                                   {kernel, blocks, b.StackArray(b.getInt64Ty(), words), b.getInt32(words.size())}));
}

Value* StackRecords(FunctionBuilder& b, size_t bytes_each, size_t count = 1) {
  return b.StackSlot(llvm::ArrayType::get(b.getInt64Ty(), bytes_each / sizeof(int64_t) * count));
}

void StoreMember(FunctionBuilder& b, Value* record, size_t offset, Value* value) {
  b.CreateStore(value, b.CreatePtrAdd(record, b.getInt64(offset)));
}

Value* MakeTensor(FunctionBuilder& b, const TensorArgument& argument) {
  Value* tensor = StackRecords(b, sizeof(DLTensor));
  const auto set = [&](size_t offset, Value* value) { StoreMember(b, tensor, offset, value); };
  set(offsetof(DLTensor, data), argument.data);
  set(offsetof(DLTensor, device.device_type), b.getInt32(kDLCPU));
  set(offsetof(DLTensor, device.device_id), b.getInt32(0));
  set(offsetof(DLTensor, ndim), b.getInt32(argument.shape.size()));
  set(offsetof(DLTensor, dtype.code), b.getInt8(argument.dtype.code));
  set(offsetof(DLTensor, dtype.bits), b.getInt8(argument.dtype.bits));
  set(offsetof(DLTensor, dtype.lanes), b.getInt16(argument.dtype.lanes));
  set(offsetof(DLTensor, shape), b.StackArray(b.getInt64Ty(), argument.shape));
  set(offsetof(DLTensor, strides), llvm::ConstantPointerNull::get(b.getPtrTy()));
  set(offsetof(DLTensor, byte_offset), b.getInt64(0));
  return tensor;
}

}  // namespace

Value* EmitEntryIntrinsic(FunctionBuilder& b, Intrinsic intrinsic, llvm::ArrayRef<Value*> args) {
  const auto int32 = [&](size_t i) { return b.CreateTrunc(args[i], b.getInt32Ty()); };
  switch (intrinsic) {
    case Intrinsic::kInputData:
      return b.LoadMember(b.getPtrTy(), InputTensor(b, args[0], args.drop_front(1)), offsetof(DLTensor, data));
    case Intrinsic::kInputDim: {
      Value* shape = b.LoadMember(b.getPtrTy(), InputTensor(b, args[0], args.drop_front(2)), offsetof(DLTensor, shape));
      return b.CreateLoad(b.getInt64Ty(), b.CreateGEP(b.getInt64Ty(), shape, args[1]));
    }
    case Intrinsic::kInputRank: {
      Value* tensor = InputTensor(b, args[0], args.drop_front(1));
      return b.CreateSExt(b.LoadMember(b.getInt32Ty(), tensor, offsetof(DLTensor, ndim)), b.getInt64Ty());
    }
    case Intrinsic::kInputLength: return InputLength(b, args[0]);
    case Intrinsic::kWeights: return b.function()->getArg(kWeightsParam);
    case Intrinsic::kArena:
      return b.RequestMemory(offsetof(KilnContext, arena), {b.getInt32(kKilnHostDevice), args[0]});
    case Intrinsic::kOutput:
      return b.RequestMemory(offsetof(KilnContext, output),
                             {int32(0), b.getInt32(args.size() - 1), b.StackArray(b.getInt64Ty(), args.drop_front(1))});
    case Intrinsic::kOutputTensor: return b.RequestMemory(offsetof(KilnContext, output), {int32(0), int32(1), args[2]});
    case Intrinsic::kOutputItem:
      return b.RequestMemory(offsetof(KilnContext, output_item), {int32(0), int32(1), args[2]});
    case Intrinsic::kByteOffset: return b.CreatePtrAdd(args[0], args[1]);
    case Intrinsic::kAllocate:
      return b.RequestMemory(offsetof(KilnContext, allocate), {b.getInt32(kKilnHostDevice), args[0]});
    case Intrinsic::kRetain: b.CallContext(b.getVoidTy(), offsetof(KilnContext, retain), {args[0]}); break;
    case Intrinsic::kRelease: b.CallContext(b.getVoidTy(), offsetof(KilnContext, release), {args[0]}); break;
    case Intrinsic::kCopy: Copy(b, args[0], args[1], args[2]); break;
    case Intrinsic::kOutputSequence:
      b.PropagateFailure(b.CallContext(b.getInt32Ty(), offsetof(KilnContext, output_sequence), {int32(0)}));
      break;
    case Intrinsic::kOutputNone:
      b.PropagateFailure(b.CallContext(b.getInt32Ty(), offsetof(KilnContext, output_value),
                                       {int32(0), llvm::ConstantPointerNull::get(b.getPtrTy())}));
      break;
    case Intrinsic::kGpuArena:
      return b.RequestMemory(offsetof(KilnContext, arena), {b.getInt32(kKilnGpuDevice), args[0]});
    case Intrinsic::kGpuAllocate:
      return b.RequestMemory(offsetof(KilnContext, allocate), {b.getInt32(kKilnGpuDevice), args[0]});
    case Intrinsic::kGpuRelease: b.CallContext(b.getVoidTy(), offsetof(KilnContext, release_on_gpu), {args[0]}); break;
    case Intrinsic::kGpuCopy: AskToCopy(b, kKilnCopyOnGpu, args); break;
    case Intrinsic::kUpload: AskToCopy(b, kKilnUpload, args); break;
    case Intrinsic::kDownload: AskToCopy(b, kKilnDownload, args); break;
    case Intrinsic::kLaunch: Launch(b, int32(0), args[1], args.drop_front(2)); break;
    default: LOG(FATAL) << IntrinsicName(intrinsic) << " is not an intrinsic of entries";
  }
  return b.getInt64(0);
}

void EmitCallOut(FunctionBuilder& b, const std::string& name, const std::vector<TensorArgument>& tensors,
                 llvm::ArrayRef<Value*> scalars) {
  const size_t count = tensors.size() + scalars.size();
  Value* anys = StackRecords(b, sizeof(KilnAny), count + 1);
  size_t filled = 0;
  const auto add = [&](KilnKind kind, Value* value) {
    Value* any = AnyAt(b, anys, b.getInt64(filled++));
    StoreMember(b, any, offsetof(KilnAny, kind), b.getInt32(kind));
    StoreMember(b, any, offsetof(KilnAny, zero), b.getInt32(0));
    StoreMember(b, any, offsetof(KilnAny, integer), value);
    return any;
  };
  for (const TensorArgument& tensor : tensors) add(kKilnTensor, MakeTensor(b, tensor));
  for (Value* scalar : scalars) add(kKilnInt, scalar);
  Value* result = add(kKilnNone, b.getInt64(0));
  Value* text = b.ReadOnlyCopy(llvm::ConstantDataArray::getString(b.getContext(), name));
  b.PropagateFailure(
      b.CallContext(b.getInt32Ty(), offsetof(KilnContext, call), {text, anys, b.getInt32(count), result}));
}

}  // namespace kiln::codegen
