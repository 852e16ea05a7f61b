#include "codegen/llvm/arithmetic.h"

#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/log/check.h"
#include "absl/log/log.h"
#include "codegen/llvm/soft_float.h"
#include "ir/expr/print.h"
#include "llvm/IR/Intrinsics.h"
#include "llvm/IR/PatternMatch.h"

namespace kiln::codegen {
namespace {

using llvm::Value;
namespace pattern = llvm::PatternMatch;

bool IsHalf(DType dtype) { return dtype.is_float() && dtype.bits == 16; }

Value* Int(const Value* like, int64_t value) { return llvm::ConstantInt::getSigned(like->getType(), value); }

// Lets a product and a sum fuse, which is the only liberty taken with floats.
llvm::FastMathFlags MayFuse() {
  llvm::FastMathFlags flags;
  flags.setAllowContract();
  return flags;
}

Value* FloatExtreme(FunctionBuilder& b, BinaryOp op, Value* x, Value* y) {
  const bool is_min = op == BinaryOp::kMin;
  if (b.is_arm()) return is_min ? b.CreateMinimum(x, y) : b.CreateMaximum(x, y);
  // This select is one x86 instruction. It passes on a NaN in y, so only x needs a test. That had better not be the
  // first operand, which in a reduction is the result so far.
  if (!pattern::match(x, pattern::m_NonNaN())) std::swap(x, y);
  Value* extreme = b.CreateSelect(is_min ? b.CreateFCmpOLT(x, y) : b.CreateFCmpOGT(x, y), x, y);
  if (pattern::match(x, pattern::m_NonNaN())) return extreme;
  // Without the fence the two selects would merge into a slower one.
  return b.CreateSelect(b.CreateFCmpUNO(x, x), x, b.CreateArithmeticFence(extreme, extreme->getType()));
}

Value* FloatBinary(FunctionBuilder& b, BinaryOp op, Value* x, Value* y) {
  switch (op) {
    case BinaryOp::kAdd: return b.CreateFAddFMF(x, y, MayFuse());
    case BinaryOp::kSub: return b.CreateFSubFMF(x, y, MayFuse());
    case BinaryOp::kMul: return b.CreateFMulFMF(x, y, MayFuse());
    case BinaryOp::kDiv: return b.CreateFDiv(x, y);
    case BinaryOp::kMod: return FloatRemainder(b, x, y);
    case BinaryOp::kMin:
    case BinaryOp::kMax: return FloatExtreme(b, op, x, y);
    case BinaryOp::kEq: return b.CreateFCmpOEQ(x, y);
    case BinaryOp::kNe: return b.CreateFCmpUNE(x, y);
    case BinaryOp::kLt: return b.CreateFCmpOLT(x, y);
    case BinaryOp::kLe: return b.CreateFCmpOLE(x, y);
    default: LOG(FATAL) << "operator " << static_cast<int>(op) << " takes only integers";
  }
}

bool IsQuotient(BinaryOp op) { return op == BinaryOp::kDiv || op == BinaryOp::kFloorDiv; }

Value* UnsignedDivision(FunctionBuilder& b, BinaryOp op, Value* x, Value* y) {
  Value* is_zero = b.CreateIsNull(y);
  Value* divisor = b.CreateSelect(is_zero, Int(y, 1), y);
  return IsQuotient(op) ? b.CreateSelect(is_zero, Int(x, 0), b.CreateUDiv(x, divisor)) : b.CreateURem(x, divisor);
}

// For a negative x, floor(x / y) is ~(~x / y).
Value* FloorDivisionByPositive(FunctionBuilder& b, BinaryOp op, Value* x, const llvm::APInt& divisor) {
  if (divisor.isPowerOf2()) return IsQuotient(op) ? b.CreateAShr(x, divisor.logBase2()) : b.CreateAnd(x, divisor - 1);
  Value* y = llvm::ConstantInt::get(x->getType(), divisor);
  Value* sign = b.CreateAShr(x, divisor.getBitWidth() - 1);
  Value* quotient = b.CreateXor(b.CreateUDiv(b.CreateXor(x, sign), y), sign);
  return IsQuotient(op) ? quotient : b.CreateSub(x, b.CreateMul(quotient, y));
}

Value* SignedDivision(FunctionBuilder& b, BinaryOp op, Value* x, Value* y) {
  const bool floors = op == BinaryOp::kFloorDiv || op == BinaryOp::kFloorMod;
  if (const llvm::APInt* known = nullptr; floors && match(y, pattern::m_APInt(known)) && known->isStrictlyPositive()) {
    return FloorDivisionByPositive(b, op, x, *known);
  }
  // The instruction can trap on 0 and -1. Their quotient is x * y, and their remainder that of 1.
  Value* can_trap = b.CreateOr(b.CreateIsNull(y), b.CreateICmpEQ(y, Int(y, -1)));
  Value* divisor = b.CreateSelect(can_trap, Int(y, 1), y);
  Value* remainder = b.CreateSRem(x, divisor);
  Value* result = IsQuotient(op) ? b.CreateSelect(can_trap, b.CreateMul(x, y), b.CreateSDiv(x, divisor)) : remainder;
  if (!floors) return result;
  Value* rounded_up = b.CreateAnd(b.CreateIsNotNull(remainder), b.CreateIsNeg(b.CreateXor(remainder, y)));
  return b.CreateSelect(rounded_up, b.CreateAdd(result, IsQuotient(op) ? Int(y, -1) : y), result);
}

Value* Shift(FunctionBuilder& b, BinaryOp op, DType dtype, Value* x, Value* count) {
  Value* most = Int(count, dtype.bits - 1);
  Value* clamped = b.CreateBinaryIntrinsic(llvm::Intrinsic::umin, count, most);
  if (op == BinaryOp::kShiftRight && dtype.is_signed()) return b.CreateAShr(x, clamped);
  Value* shifted = op == BinaryOp::kShiftLeft ? b.CreateShl(x, clamped) : b.CreateLShr(x, clamped);
  return b.CreateSelect(b.CreateICmpULE(count, most), shifted, Int(x, 0));
}

Value* IntegerBinary(FunctionBuilder& b, BinaryOp op, DType dtype, Value* x, Value* y) {
  const bool is_signed = dtype.is_signed();
  switch (op) {
    case BinaryOp::kAdd: return b.CreateAdd(x, y);
    case BinaryOp::kSub: return b.CreateSub(x, y);
    case BinaryOp::kMul: return b.CreateMul(x, y);
    case BinaryOp::kDiv:
    case BinaryOp::kMod:
    case BinaryOp::kFloorDiv:
    case BinaryOp::kFloorMod: return is_signed ? SignedDivision(b, op, x, y) : UnsignedDivision(b, op, x, y);
    case BinaryOp::kMin:
      return b.CreateBinaryIntrinsic(is_signed ? llvm::Intrinsic::smin : llvm::Intrinsic::umin, x, y);
    case BinaryOp::kMax:
      return b.CreateBinaryIntrinsic(is_signed ? llvm::Intrinsic::smax : llvm::Intrinsic::umax, x, y);
    case BinaryOp::kEq: return b.CreateICmpEQ(x, y);
    case BinaryOp::kNe: return b.CreateICmpNE(x, y);
    case BinaryOp::kLt: return is_signed ? b.CreateICmpSLT(x, y) : b.CreateICmpULT(x, y);
    case BinaryOp::kLe: return is_signed ? b.CreateICmpSLE(x, y) : b.CreateICmpULE(x, y);
    case BinaryOp::kAnd: return b.CreateAnd(x, y);
    case BinaryOp::kOr: return b.CreateOr(x, y);
    case BinaryOp::kXor: return b.CreateXor(x, y);
    case BinaryOp::kShiftLeft:
    case BinaryOp::kShiftRight: return Shift(b, op, dtype, x, y);
  }
  LOG(FATAL) << "unknown operator " << static_cast<int>(op);
}

// Arithmetic on bools is that on 0 and 1, with any other result being true.
Value* BoolBinary(FunctionBuilder& b, BinaryOp op, DType dtype, Value* x, Value* y) {
  if (op == BinaryOp::kAnd || op == BinaryOp::kOr || op == BinaryOp::kXor) return IntegerBinary(b, op, dtype, x, y);
  return b.CreateIsNotNull(IntegerBinary(b, op, kUInt8, b.ToMemory(x), b.ToMemory(y)));
}

// On x86, LLVM's saturating conversion would take a vector apart.
Value* SaturateToInteger(FunctionBuilder& b, DType to, Value* value) {
  llvm::Type* type = b.TypeOf(to);
  const bool is_signed = to.is_signed();
  if (b.is_arm()) {
    return b.CreateIntrinsic(type, is_signed ? llvm::Intrinsic::fptosi_sat : llvm::Intrinsic::fptoui_sat, {value});
  }
  const double limit = std::ldexp(1.0, to.bits - (is_signed ? 1 : 0));
  Value* low = llvm::ConstantFP::get(value->getType(), is_signed ? -limit : 0.0);
  Value* high = llvm::ConstantFP::get(value->getType(), limit);
  Value* raised = b.CreateSelect(b.CreateFCmpOGT(value, low), value, low);
  Value* result = is_signed ? b.CreateFPToSI(raised, type) : b.CreateFPToUI(raised, type);
  const llvm::APInt highest = is_signed ? llvm::APInt::getSignedMaxValue(to.bits) : llvm::APInt::getMaxValue(to.bits);
  result = b.CreateSelect(b.CreateFCmpOGE(value, high), llvm::ConstantInt::get(type, highest), result);
  return is_signed ? b.CreateSelect(b.CreateFCmpUNO(value, value), Int(result, 0), result) : result;
}

Value* Lanes(FunctionBuilder& b, Value* vector, int first, int count) {
  std::vector<int> lanes(count);
  std::iota(lanes.begin(), lanes.end(), first);
  return b.CreateShuffleVector(vector, lanes);
}

// Folds the upper half onto the lower until one lane is left.
Value* Reduce(FunctionBuilder& b, BinaryOp op, DType dtype, Value* value) {
  if (!dtype.is_vector()) return value;
  const DType half = dtype.WithLanes(dtype.lanes / 2);
  const auto part = [&](int first) {
    return half.is_vector() ? Lanes(b, value, first, half.lanes) : b.CreateExtractElement(value, first);
  };
  Value* low = part(0);
  Value* high = part(half.lanes);
  Value* result = Reduce(b, op, half, EmitBinary(b, op, half, low, high));
  if (dtype.lanes % 2 == 0) return result;
  return EmitBinary(b, op, dtype.element(), result, b.CreateExtractElement(value, dtype.lanes - 1));
}

Value* FloatIntrinsic(FunctionBuilder& b, Intrinsic intrinsic, const std::vector<Value*>& args) {
  switch (intrinsic) {
    case Intrinsic::kNegate: return b.CreateFNeg(args[0]);
    case Intrinsic::kAbs: return b.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, args[0]);
    case Intrinsic::kSqrt: return b.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, args[0]);
    case Intrinsic::kFloor:
    case Intrinsic::kCeil:
    case Intrinsic::kTrunc:
    case Intrinsic::kRound: return RoundToIntegral(b, intrinsic, args[0]);
    case Intrinsic::kMulAdd: return b.CreateIntrinsic(args[0]->getType(), llvm::Intrinsic::fmuladd, args);
    default: LOG(FATAL) << IntrinsicName(intrinsic) << " was not lowered";
  }
}

Value* IntegerIntrinsic(FunctionBuilder& b, Intrinsic intrinsic, DType dtype, const std::vector<Value*>& args) {
  switch (intrinsic) {
    case Intrinsic::kNegate: return b.CreateNeg(args[0]);
    case Intrinsic::kAbs:
      return dtype.is_signed() ? b.CreateBinaryIntrinsic(llvm::Intrinsic::abs, args[0], b.getFalse()) : args[0];
    case Intrinsic::kFloor:
    case Intrinsic::kCeil:
    case Intrinsic::kTrunc:
    case Intrinsic::kRound: return args[0];
    case Intrinsic::kMulAdd:
      return EmitBinary(b, BinaryOp::kAdd, dtype, EmitBinary(b, BinaryOp::kMul, dtype, args[0], args[1]), args[2]);
    default: LOG(FATAL) << IntrinsicName(intrinsic) << " does not take " << dtype;
  }
}

}  // namespace

Value* EmitFloatLiteral(FunctionBuilder& b, DType dtype, double value) {
  if (!IsHalf(dtype)) return llvm::ConstantFP::get(b.TypeOf(dtype), value);
  auto* half =
      llvm::cast<llvm::ConstantFP>(llvm::ConstantFP::get(dtype == kFloat16 ? b.getHalfTy() : b.getBFloatTy(), value));
  return b.getInt(half->getValueAPF().bitcastToAPInt());
}

Value* EmitBinary(FunctionBuilder& b, BinaryOp op, DType dtype, Value* x, Value* y) {
  if (dtype.is_bool()) return BoolBinary(b, op, dtype, x, y);
  if (!dtype.is_float()) return IntegerBinary(b, op, dtype, x, y);
  if (!IsHalf(dtype)) return FloatBinary(b, op, x, y);
  x = WidenHalf(b, dtype, x);
  y = WidenHalf(b, dtype, y);
  Value* result = FloatBinary(b, op, x, y);
  return result->getType()->isFPOrFPVectorTy() ? NarrowToHalf(b, dtype, result) : result;
}

Value* EmitCast(FunctionBuilder& b, DType from, DType to, Value* value) {
  if (from == to) return value;
  if (IsHalf(from)) return EmitCast(b, kFloat32.WithLanes(to.lanes), to, WidenHalf(b, from, value));
  if (IsHalf(to)) {
    const bool fits_float32 = from.element() == kFloat32 || from.bits <= 16;
    return NarrowToHalf(b, to, EmitCast(b, from, (fits_float32 ? kFloat32 : kFloat64).WithLanes(to.lanes), value));
  }
  llvm::Type* type = b.TypeOf(to);
  if (from.is_float()) {
    if (to.is_bool()) return b.CreateFCmpUNE(value, llvm::Constant::getNullValue(value->getType()));
    return to.is_float() ? b.CreateFPCast(value, type) : SaturateToInteger(b, to, value);
  }
  if (to.is_bool()) return b.CreateIsNotNull(value);
  if (to.is_float()) return from.is_signed() ? b.CreateSIToFP(value, type) : b.CreateUIToFP(value, type);
  return b.CreateIntCast(value, type, from.is_signed());
}

Value* EmitIntrinsic(FunctionBuilder& b, Intrinsic intrinsic, DType dtype, std::vector<Value*> args) {
  if (IsHalf(dtype)) {
    for (Value*& arg : args) arg = WidenHalf(b, dtype, arg);
    return NarrowToHalf(b, dtype, EmitIntrinsic(b, intrinsic, kFloat32.WithLanes(dtype.lanes), std::move(args)));
  }
  switch (intrinsic) {
    case Intrinsic::kReduceAdd: return Reduce(b, BinaryOp::kAdd, dtype, args[0]);
    case Intrinsic::kReduceMul: return Reduce(b, BinaryOp::kMul, dtype, args[0]);
    case Intrinsic::kReduceMin: return Reduce(b, BinaryOp::kMin, dtype, args[0]);
    case Intrinsic::kReduceMax: return Reduce(b, BinaryOp::kMax, dtype, args[0]);
    default: return dtype.is_float() ? FloatIntrinsic(b, intrinsic, args) : IntegerIntrinsic(b, intrinsic, dtype, args);
  }
}

}  // namespace kiln::codegen
