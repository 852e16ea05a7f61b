#include "codegen/llvm/expr_emitter.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/log/check.h"
#include "codegen/llvm/arithmetic.h"
#include "codegen/llvm/dot_products.h"
#include "codegen/llvm/host_calls.h"
#include "ir/expr/build.h"
#include "ir/expr/visit.h"
#include "ir/math/dot_products.h"
#include "llvm/IR/MDBuilder.h"

namespace kiln::codegen {
namespace {

using llvm::Value;

// Keeps lane * stride within an int32.
constexpr int64_t kLongestComparedStride = 1 << 14;

Expr WithoutBroadcast(const Expr& expr) {
  const auto* broadcast = expr.As<Broadcast>();
  return broadcast != nullptr ? broadcast->value : expr;
}

bool IsLiteral(const Expr& expr) {
  return WithoutBroadcast(expr).Is<IntImm>() || WithoutBroadcast(expr).Is<FloatImm>();
}

bool IsDivision(BinaryOp op) {
  return op == BinaryOp::kDiv || op == BinaryOp::kMod || op == BinaryOp::kFloorDiv || op == BinaryOp::kFloorMod;
}

bool IsDense(const Expr& index) {
  const auto* ramp = index.As<Ramp>();
  return ramp != nullptr ? ramp->stride.AsInt() == 1 : !index.dtype().is_vector();
}

// Whether a dense access at `first` is known to lie within a local buffer.
bool IsWithinLocal(const Buffer& buffer, const Expr& first, int lanes) {
  const std::optional<int64_t> start = first.AsInt();
  return buffer->scope == Scope::kLocal && start >= 0 && buffer->shape[0].AsInt() >= *start + lanes;
}

}  // namespace

void ExprEmitter::Define(const Var& var, Binding binding) {
  if (!binding.value->hasName()) binding.value->setName(var.name());
  vars_[var] = binding;
}

void ExprEmitter::Define(const Buffer& buffer, Value* data) {
  if (!data->hasName()) data->setName(buffer->name);
  buffers_[buffer] = data;
}

ExprEmitter::Binding ExprEmitter::Find(const Var& var) const {
  const auto found = vars_.find(var);
  return found == vars_.end() ? Binding{} : found->second;
}

Value* ExprEmitter::Find(const Buffer& buffer) const {
  const auto found = buffers_.find(buffer);
  return found == buffers_.end() ? nullptr : found->second;
}

Value* ExprEmitter::Emit(const Expr& expr) {
  return expr.Visit(Overloaded{
      [&](const Variable& node) {
        Value* value = Find(Var::Of(expr)).value;
        CHECK(value != nullptr) << node.name << " is not defined in " << b_.function()->getName().str();
        return value;
      },
      [&](const auto& node) { return EmitNode(node); },
  });
}

std::vector<Value*> ExprEmitter::Emit(const std::vector<Expr>& exprs) {
  std::vector<Value*> values;
  values.reserve(exprs.size());
  for (const Expr& expr : exprs) values.push_back(Emit(expr));
  return values;
}

Value* ExprEmitter::EmitIndex(const Expr& expr) {
  return EmitCast(b_, expr.dtype(), kIndex.WithLanes(expr.dtype().lanes), Emit(expr));
}

Value* ExprEmitter::EmitMask(const Expr& mask, int lanes) { return mask ? Emit(MakeBroadcast(mask, lanes)) : nullptr; }

// The accesses of an unrolled tile differ by constants. With those added last, they share one address register.
ExprEmitter::Offset ExprEmitter::EmitOffset(const Expr& index) {
  if (const std::optional<int64_t> constant = index.AsInt()) return {nullptr, static_cast<uint64_t>(*constant)};
  const auto* binary = index.dtype() == kIndex ? index.As<Binary>() : nullptr;
  const auto scale = [&](Offset offset, int64_t factor) {
    return Offset{offset.variable == nullptr ? nullptr : b_.CreateMul(offset.variable, b_.getInt64(factor)),
                  offset.constant * factor};
  };
  if (binary != nullptr && (binary->op == BinaryOp::kAdd || binary->op == BinaryOp::kSub)) {
    const Offset x = EmitOffset(binary->a);
    const Offset y = binary->op == BinaryOp::kAdd ? EmitOffset(binary->b) : scale(EmitOffset(binary->b), -1);
    Value* either = x.variable != nullptr ? x.variable : y.variable;
    const bool has_both = x.variable != nullptr && y.variable != nullptr;
    return {has_both ? b_.CreateAdd(x.variable, y.variable) : either, x.constant + y.constant};
  }
  if (binary != nullptr && binary->op == BinaryOp::kMul) {
    if (const std::optional<int64_t> factor = binary->b.AsInt()) return scale(EmitOffset(binary->a), *factor);
  }
  return {EmitIndex(index), 0};
}

// No step is `inbounds`: a part of an index may point outside, and so may all of one that is masked or guarded.
Address ExprEmitter::EmitAddress(const Buffer& buffer, const std::vector<Expr>& indices) {
  CHECK_EQ(indices.size(), 1) << buffer->name << " was not flattened";
  Value* data = Find(buffer);
  CHECK(data != nullptr) << buffer->name << " is not defined in " << b_.function()->getName().str();
  const DType dtype = buffer->dtype.WithLanes(indices[0].dtype().lanes);
  llvm::Type* element = b_.MemoryTypeOf(buffer->dtype);

  Expr first = WithoutBroadcast(indices[0]);
  int64_t stride = dtype.is_vector() ? 0 : 1;
  if (const auto* ramp = indices[0].As<Ramp>(); ramp != nullptr && ramp->stride.AsInt()) {
    first = ramp->base;
    stride = *ramp->stride.AsInt();
  }
  const Offset offset = EmitOffset(first);
  if (offset.variable != nullptr) data = b_.CreateGEP(element, data, offset.variable);
  if (offset.constant != 0) data = b_.CreateGEP(element, data, b_.getInt64(offset.constant));
  const bool is_private =
      stride == 1 && llvm::isa<llvm::AllocaInst>(Find(buffer)) && IsWithinLocal(buffer, first, dtype.lanes);
  return {dtype, data, stride, is_private};
}

void ExprEmitter::EmitCheck(KilnErrorKind kind, const Expr& condition, const std::string& message,
                            const std::vector<Expr>& details) {
  b_.FailIf(b_.CreateNot(Emit(condition)), [&] {
    if (b_.target().is_bare_metal()) return;  // It has no context to tell.
    Value* text = b_.ReadOnlyCopy(llvm::ConstantDataArray::getString(b_.getContext(), message));
    b_.CallContext(b_.getVoidTy(), offsetof(KilnContext, fail),
                   {b_.getInt32(kind), text, EmitIndexArray(details), b_.getInt32(details.size())});
  });
}

Value* ExprEmitter::EmitIndexArray(absl::Span<const Expr> exprs) {
  std::vector<Value*> values;
  for (const Expr& expr : exprs) values.push_back(EmitIndex(expr));
  return b_.StackArray(b_.getInt64Ty(), values);
}

// Only arithmetic on loop variables and sizes is taken not to overflow: nothing that was loaded passes.
bool ExprEmitter::IsNonNegative(const Expr& expr) const {
  if (expr.dtype().element() != kIndex) return false;
  if (expr.Is<Variable>()) return Find(Var::Of(expr)).is_non_negative;
  if (const auto* ramp = expr.As<Ramp>()) return IsNonNegative(ramp->base) && IsNonNegative(ramp->stride);
  if (const auto* broadcast = expr.As<Broadcast>()) return IsNonNegative(broadcast->value);
  if (const auto* binary = expr.As<Binary>()) {
    const BinaryOp op = binary->op;
    const bool keeps_sign =
        op == BinaryOp::kAdd || op == BinaryOp::kMul || op == BinaryOp::kMin || op == BinaryOp::kMax || IsDivision(op);
    return keeps_sign && IsNonNegative(binary->a) && IsNonNegative(binary->b);
  }
  return expr.AsInt() >= 0 && expr.AsInt() <= INT32_MAX;
}

Value* ExprEmitter::EmitNode(const IntImm& node) {
  return llvm::ConstantInt::get(b_.TypeOf(node.dtype), node.value, node.dtype.is_signed());
}

Value* ExprEmitter::EmitNode(const FloatImm& node) { return EmitFloatLiteral(b_, node.dtype, node.value); }

Value* ExprEmitter::EmitNode(const Binary& node) {
  if (Value* mask = TryLaneComparison(node)) return mask;
  // sum + dot(0, ...)   ->   dot(sum, ...)
  const auto* dot = node.b.As<Call>();
  if (node.op == BinaryOp::kAdd && dot != nullptr && IsDotProduct(dot->intrinsic) && dot->args[0] == Zero(node.dtype)) {
    Call onto_sum = *dot;
    onto_sum.args[0] = node.a;
    return EmitNode(onto_sum);
  }
  if (const auto pair = node.op == BinaryOp::kOr ? PairSpreadIn(Expr::From(node)) : std::nullopt)
    return EmitSpreadBytes(b_, Emit(*pair));
  DType operands = node.a.dtype();
  if (IsDivision(node.op) && IsNonNegative(node.a) && IsNonNegative(node.b)) operands.code = kDLUInt;
  Value* x = Emit(node.a);
  Value* y = Emit(node.b);
  return EmitBinary(b_, node.op, operands, x, y);
}

// ramp(base, stride) < bound   ->   ramp(0, stride) < clamp(bound - base), in int32 lanes instead of int64.
Value* ExprEmitter::TryLaneComparison(const Binary& node) {
  if (node.op != BinaryOp::kLt && node.op != BinaryOp::kLe) return nullptr;
  const bool ramp_is_first = node.a.Is<Ramp>();
  const auto* ramp = (ramp_is_first ? node.a : node.b).As<Ramp>();
  const auto* bound = (ramp_is_first ? node.b : node.a).As<Broadcast>();
  if (ramp == nullptr || bound == nullptr || ramp->dtype.element() != kIndex) return nullptr;
  const std::optional<int64_t> stride = ramp->stride.AsInt();
  if (!stride || *stride < -kLongestComparedStride || *stride > kLongestComparedStride) return nullptr;

  Value* base = Emit(ramp->base);
  Value* room = b_.CreateBinaryIntrinsic(llvm::Intrinsic::ssub_sat, Emit(bound->value), base);
  room = b_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, room, b_.getInt64(INT32_MAX));
  room = b_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, room, b_.getInt64(INT32_MIN));
  const int lanes = node.dtype.lanes;
  Value* x = Emit(MakeRamp(Zero(kInt32), IntConst(kInt32, *stride), lanes));
  Value* y = b_.CreateVectorSplat(lanes, b_.CreateTrunc(room, b_.getInt32Ty()));
  if (!ramp_is_first) std::swap(x, y);
  return EmitBinary(b_, node.op, kInt32.WithLanes(lanes), x, y);
}

Value* ExprEmitter::EmitNode(const Cast& node) {
  return EmitCast(b_, node.value.dtype(), node.dtype, Emit(node.value));
}

Value* ExprEmitter::EmitNode(const Select& node) {
  Value* condition = Emit(node.condition);
  Value* if_true = Emit(node.if_true);
  return b_.CreateSelect(condition, if_true, Emit(node.if_false));
}

Value* ExprEmitter::EmitNode(const IfThenElse& node) {
  if (Value* padded = TryPaddedLoad(node)) return padded;
  return b_.Choose(Emit(node.condition), [&] { return Emit(node.if_true); }, [&] { return Emit(node.if_false); });
}

// inside ? x[i] : 0   ->   *(inside ? &x[i] : &zero), so that padding puts no branch in an unrolled tile.
Value* ExprEmitter::TryPaddedLoad(const IfThenElse& node) {
  const bool pads_if_true = IsLiteral(node.if_true);
  const Expr& padding = pads_if_true ? node.if_true : node.if_false;
  const Expr inside = WithoutBroadcast(pads_if_true ? node.if_false : node.if_true);
  const auto* load = inside.As<Load>();
  if (!IsLiteral(padding) || load == nullptr || load->buffer->scope == Scope::kLocal) return nullptr;
  if (!IsDense(load->indices.back()) || ReadsData(load->indices.back())) return nullptr;
  auto* literal =
      llvm::cast<llvm::Constant>(b_.ToMemory(Emit(MakeBroadcast(WithoutBroadcast(padding), load->dtype.lanes))));
  // A lane that is off reads as zero, which only a padding of zeros does not mind.
  if (load->mask && (!literal->isNullValue() || ReadsData(load->mask))) return nullptr;

  Value* condition = Emit(node.condition);
  Address address = EmitAddress(load->buffer, load->indices);
  Value* if_false = b_.ReadOnlyCopy(literal);
  Value* if_true = address.pointer;
  if (pads_if_true) std::swap(if_true, if_false);
  address.pointer = b_.CreateSelect(condition, if_true, if_false);
  if (auto* select = llvm::dyn_cast<llvm::SelectInst>(address.pointer)) {
    // Or the back end would make a branch of it again.
    select->setMetadata(llvm::LLVMContext::MD_unpredictable, llvm::MDBuilder(b_.getContext()).createUnpredictable());
  }
  Value* value = EmitLoad(b_, address, EmitMask(load->mask, load->dtype.lanes));
  return load->dtype == node.dtype ? value : b_.CreateVectorSplat(node.dtype.lanes, value);
}

Value* ExprEmitter::EmitNode(const Load& node) {
  const Address address = EmitAddress(node.buffer, node.indices);
  return EmitLoad(b_, address, EmitMask(node.mask, node.dtype.lanes));
}

Value* ExprEmitter::EmitNode(const Ramp& node) {
  Value* base = b_.CreateVectorSplat(node.dtype.lanes, Emit(node.base));
  Value* stride = b_.CreateVectorSplat(node.dtype.lanes, Emit(node.stride));
  const DType lane_type = kInt32.WithLanes(node.dtype.lanes);
  Value* lane = EmitCast(b_, lane_type, node.dtype, b_.CreateStepVector(b_.TypeOf(lane_type)));
  return EmitBinary(b_, BinaryOp::kAdd, node.dtype, base, EmitBinary(b_, BinaryOp::kMul, node.dtype, lane, stride));
}

Value* ExprEmitter::EmitNode(const Broadcast& node) { return b_.CreateVectorSplat(node.dtype.lanes, Emit(node.value)); }

Value* ExprEmitter::EmitNode(const Call& node) {
  if (IsEntryIntrinsic(node.intrinsic)) return EmitEntryIntrinsic(b_, node.intrinsic, Emit(node.args));
  if (node.intrinsic == Intrinsic::kAsData) return Emit(node.args[0]);
  if (IsDotProduct(node.intrinsic)) {
    Value* native = TryDotProduct(b_, node, Emit(node.args));
    return native != nullptr ? native : Emit(ExpandDotProduct(node));
  }
  if (node.intrinsic == Intrinsic::kReinterpret) {
    return b_.FromMemory(node.dtype, b_.CreateBitCast(b_.ToMemory(Emit(node.args[0])), b_.MemoryTypeOf(node.dtype)));
  }
  return EmitIntrinsic(b_, node.intrinsic, node.args[0].dtype(), Emit(node.args));
}

Value* ExprEmitter::EmitNode(const Let& node) {
  const Binding outer = Find(node.var);
  Bind(node.var, node.value);
  Value* value = Emit(node.body);
  vars_[node.var] = outer;
  return value;
}

Value* ExprEmitter::EmitNode(const Checked& node) {
  EmitCheck(kKilnIndexError, node.condition, node.message, node.details);
  return Emit(node.value);
}

}  // namespace kiln::codegen
