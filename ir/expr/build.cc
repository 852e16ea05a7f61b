#include "ir/expr/build.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/log/check.h"
#include "ffi/dtype.h"
#include "ffi/error.h"
#include "ir/expr/visit.h"

namespace kiln {
namespace {

bool IsComparison(BinaryOp op) {
  return op == BinaryOp::kEq || op == BinaryOp::kNe || op == BinaryOp::kLt || op == BinaryOp::kLe;
}

// `literal` as a `dtype`, if it is a bare C++ number that can stand for one.
std::optional<Expr> Adapt(const Expr& literal, DType dtype) {
  if (const auto* integer = literal.As<IntImm>(); integer != nullptr && integer->dtype == kInt64) {
    return IntConst(dtype, integer->value);
  }
  if (const auto* real = literal.As<FloatImm>(); real != nullptr && real->dtype == kFloat64 && dtype.is_float()) {
    return FloatConst(dtype, real->value);
  }
  return std::nullopt;
}

void Unify(Expr& a, Expr& b, int least_lanes = 1) {
  const DType a_type = a.dtype();
  const DType b_type = b.dtype();
  if (a_type == b_type && a_type.lanes >= least_lanes) return;
  if (a_type.element() != b_type.element()) {
    if (std::optional<Expr> adapted = Adapt(b, a_type.element())) {
      b = *adapted;
    } else {
      adapted = Adapt(a, b_type.element());
      CHECK(adapted) << "mixed types: " << a << " is " << a_type << " but " << b << " is " << b_type;
      a = *adapted;
    }
  }
  const int lanes = std::max<int>({a_type.lanes, b_type.lanes, least_lanes});
  a = MakeBroadcast(a, lanes);
  b = MakeBroadcast(b, lanes);
}

// Whether leaving `expr` out could hide an error.
bool CanFail(const Expr& expr) {
  return Contains(expr, [](const Expr& part) { return part.Is<Checked>(); });
}

// `other op literal`, where the literal is neutral or absorbing.
std::optional<Expr> FoldIdentity(BinaryOp op, const Expr& other, const Expr& literal) {
  const bool is_bool = literal.dtype().is_bool();
  const auto absorb = [&](const Expr& result) { return CanFail(other) ? std::nullopt : std::optional(result); };
  if (literal.AsInt() == 0) {
    if (op == BinaryOp::kAdd || op == BinaryOp::kSub || op == BinaryOp::kOr || op == BinaryOp::kXor) return other;
    if (op == BinaryOp::kMul || op == BinaryOp::kAnd) return absorb(literal);
  } else if (literal.AsInt() == 1) {
    if (op == BinaryOp::kMul || op == BinaryOp::kDiv || op == BinaryOp::kFloorDiv) return other;
    if (op == BinaryOp::kMod || op == BinaryOp::kFloorMod) return absorb(Zero(literal.dtype()));
    if (is_bool && op == BinaryOp::kAnd) return other;
    if (is_bool && op == BinaryOp::kOr) return absorb(literal);
  }
  return std::nullopt;
}

bool Commutes(BinaryOp op) {
  return op == BinaryOp::kAdd || op == BinaryOp::kMul || op == BinaryOp::kAnd || op == BinaryOp::kOr ||
         op == BinaryOp::kXor;
}

DType ResultType(Intrinsic intrinsic, const std::vector<Expr>& args) {
  switch (intrinsic) {
    case Intrinsic::kReduceAdd:
    case Intrinsic::kReduceMul:
    case Intrinsic::kReduceMin:
    case Intrinsic::kReduceMax: return args.at(0).dtype().element();
    case Intrinsic::kInputDim:
    case Intrinsic::kInputRank:
    case Intrinsic::kInputLength:
    case Intrinsic::kRetain:
    case Intrinsic::kRelease:
    case Intrinsic::kCopy:
    case Intrinsic::kOutputSequence:
    case Intrinsic::kGpuRelease:
    case Intrinsic::kGpuCopy:
    case Intrinsic::kUpload:
    case Intrinsic::kDownload:
    case Intrinsic::kLaunch:
    case Intrinsic::kOutputNone: return kIndex;
    case Intrinsic::kInputData:
    case Intrinsic::kWeights:
    case Intrinsic::kArena:
    case Intrinsic::kOutput:
    case Intrinsic::kOutputTensor:
    case Intrinsic::kOutputItem:
    case Intrinsic::kAllocate:
    case Intrinsic::kGpuArena:
    case Intrinsic::kGpuAllocate:
    case Intrinsic::kByteOffset: return kHandle;
    default: return args.at(0).dtype();
  }
}

}  // namespace

Expr IntConst(DType dtype, int64_t value) {
  if (dtype.is_float()) return FloatConst(dtype, static_cast<double>(value));
  if (ffi::IsNarrow(dtype.ToDLPack())) {  // Kernels know these only as bits.
    return MakeBroadcast(Reinterpret(dtype, IntConst(kUInt8, value & ((1 << dtype.bits) - 1))), dtype.lanes);
  }
  return MakeBroadcast(Expr::From(IntImm{dtype.element(), WrapInteger(dtype, value)}), dtype.lanes);
}

Expr FloatConst(DType dtype, double value) {
  if (!dtype.is_float()) return IntConst(dtype, static_cast<int64_t>(value));
  if (dtype.bits <= 32) value = static_cast<float>(value);
  return MakeBroadcast(Expr::From(FloatImm{dtype.element(), value}), dtype.lanes);
}

Expr Zero(DType dtype) { return IntConst(dtype, 0); }

Expr Lowest(DType dtype) {
  if (dtype.is_float()) return FloatConst(dtype, -std::numeric_limits<double>::infinity());
  return IntConst(dtype, dtype.is_signed() ? static_cast<int64_t>(uint64_t{1} << (dtype.bits - 1)) : 0);
}

Expr Highest(DType dtype) {
  if (dtype.is_float()) return FloatConst(dtype, std::numeric_limits<double>::infinity());
  return IntConst(dtype, dtype.is_signed() ? static_cast<int64_t>((uint64_t{1} << (dtype.bits - 1)) - 1) : -1);
}

Expr MakeBinary(BinaryOp op, Expr a, Expr b) {
  Unify(a, b);
  const DType operands = a.dtype();
  const DType result = IsComparison(op) ? kBool.WithLanes(operands.lanes) : operands;
  const std::optional<int64_t> a_value = a.AsInt();
  const std::optional<int64_t> b_value = b.AsInt();
  if (a_value && b_value) return IntConst(result, EvaluateIntegers(op, operands, *a_value, *b_value));
  std::optional<Expr> folded;
  if (b_value) folded = FoldIdentity(op, a, b);
  if (a_value && Commutes(op)) folded = FoldIdentity(op, b, a);
  return folded ? *folded : Expr::From(Binary{result, op, std::move(a), std::move(b)});
}

Expr operator+(const Expr& a, const Expr& b) { return MakeBinary(BinaryOp::kAdd, a, b); }
Expr operator-(const Expr& a, const Expr& b) { return MakeBinary(BinaryOp::kSub, a, b); }
Expr operator*(const Expr& a, const Expr& b) { return MakeBinary(BinaryOp::kMul, a, b); }
Expr operator/(const Expr& a, const Expr& b) { return MakeBinary(BinaryOp::kDiv, a, b); }
Expr operator-(const Expr& a) { return a.dtype().is_float() ? MakeCall(Intrinsic::kNegate, {a}) : 0 - a; }
Expr operator<(const Expr& a, const Expr& b) { return MakeBinary(BinaryOp::kLt, a, b); }
Expr operator<=(const Expr& a, const Expr& b) { return MakeBinary(BinaryOp::kLe, a, b); }
Expr operator>(const Expr& a, const Expr& b) { return b < a; }
Expr operator>=(const Expr& a, const Expr& b) { return b <= a; }
Expr Eq(const Expr& a, const Expr& b) { return MakeBinary(BinaryOp::kEq, a, b); }
Expr Ne(const Expr& a, const Expr& b) { return MakeBinary(BinaryOp::kNe, a, b); }
Expr And(const Expr& a, const Expr& b) { return MakeBinary(BinaryOp::kAnd, a, b); }
Expr Or(const Expr& a, const Expr& b) { return MakeBinary(BinaryOp::kOr, a, b); }
Expr Min(const Expr& a, const Expr& b) { return MakeBinary(BinaryOp::kMin, a, b); }
Expr Max(const Expr& a, const Expr& b) { return MakeBinary(BinaryOp::kMax, a, b); }
Expr FloorDiv(const Expr& a, const Expr& b) { return MakeBinary(BinaryOp::kFloorDiv, a, b); }
Expr FloorMod(const Expr& a, const Expr& b) { return MakeBinary(BinaryOp::kFloorMod, a, b); }
Expr CeilDiv(const Expr& a, const Expr& b) { return FloorDiv(a + (b - 1), b); }

Expr Not(const Expr& a) {
  CHECK(a.dtype().is_bool()) << a;
  if (const auto* binary = a.As<Binary>()) {
    if (binary->op == BinaryOp::kEq) return Ne(binary->a, binary->b);
    if (binary->op == BinaryOp::kNe) return Eq(binary->a, binary->b);
    const bool is_ordered = !binary->a.dtype().is_float();
    if (is_ordered && binary->op == BinaryOp::kLt) return binary->b <= binary->a;
    if (is_ordered && binary->op == BinaryOp::kLe) return binary->b < binary->a;
  }
  return MakeBinary(BinaryOp::kXor, a, true);
}

Expr Product(absl::Span<const Expr> factors) {
  Expr product = 1;
  for (const Expr& factor : factors) product = product * factor;
  return product;
}

Expr AllOf(absl::Span<const Expr> conditions) {
  Expr all = true;
  for (const Expr& condition : conditions) all = And(all, condition);
  return all;
}

std::vector<Expr> Conjuncts(const Expr& condition) {
  if (condition.AsInt() == 1) return {};
  const auto* both = condition.As<Binary>();
  if (both == nullptr || both->op != BinaryOp::kAnd) return {condition};
  std::vector<Expr> parts = Conjuncts(both->a);
  for (Expr& part : Conjuncts(both->b)) parts.push_back(std::move(part));
  return parts;
}

Expr FlatIndex(absl::Span<const Expr> indices, absl::Span<const Expr> shape) {
  CHECK_EQ(indices.size(), shape.size());
  Expr flat = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) flat = flat * shape[axis] + indices[axis];
  return flat;
}

std::vector<Expr> UnflatIndex(Expr flat, absl::Span<const Expr> shape) {
  std::vector<Expr> indices(shape.size());
  for (size_t axis = shape.size(); axis-- > 1;) {
    indices[axis] = FloorMod(flat, shape[axis]);
    flat = FloorDiv(flat, shape[axis]);
  }
  if (!shape.empty()) indices[0] = flat;
  return indices;
}

Expr MakeCast(DType dtype, const Expr& value) {
  const DType from = value.dtype();
  dtype = dtype.WithLanes(from.lanes);
  if (dtype == from) return value;
  if (const std::optional<int64_t> integer = value.AsInt(); integer && !dtype.is_float()) {
    return IntConst(dtype, *integer);
  }
  return Expr::From(Cast{dtype, value});
}

Expr Reinterpret(DType dtype, const Expr& value) {
  dtype = dtype.WithLanes(value.dtype().lanes);
  CHECK_EQ(dtype.element().bytes(), value.dtype().element().bytes());
  return dtype == value.dtype() ? value : Expr::From(Call{dtype, Intrinsic::kReinterpret, {value}});
}

Expr MakeSelect(Expr condition, Expr if_true, Expr if_false) {
  CHECK(condition.dtype().is_bool()) << condition;
  Unify(if_true, if_false, condition.dtype().lanes);
  if (condition.AsInt() == 1 && !CanFail(if_false)) return if_true;
  if (condition.AsInt() == 0 && !CanFail(if_true)) return if_false;
  return Expr::From(Select{if_true.dtype(), std::move(condition), std::move(if_true), std::move(if_false)});
}

Expr MakeIfThenElse(Expr condition, Expr if_true, Expr if_false) {
  CHECK(condition.dtype() == kBool) << condition;
  Unify(if_true, if_false);
  if (const std::optional<int64_t> known = condition.AsInt()) return *known != 0 ? if_true : if_false;
  return Expr::From(IfThenElse{if_true.dtype(), std::move(condition), std::move(if_true), std::move(if_false)});
}

Expr MakeLoad(Buffer buffer, std::vector<Expr> indices, Expr mask) {
  CHECK_EQ(static_cast<int>(indices.size()), buffer.rank()) << "indices of " << buffer->name;
  const DType dtype = buffer->dtype.WithLanes(indices.empty() ? 1 : indices.back().dtype().lanes);
  return Expr::From(Load{dtype, std::move(buffer), std::move(indices), std::move(mask)});
}

Expr MakeRamp(Expr base, Expr stride, int lanes) {
  Unify(base, stride);
  CHECK(!base.dtype().is_vector()) << base;
  if (lanes == 1) return base;
  return Expr::From(Ramp{base.dtype().WithLanes(lanes), std::move(base), std::move(stride)});
}

Expr MakeBroadcast(const Expr& value, int lanes) {
  const DType dtype = value.dtype();
  if (dtype.lanes == lanes) return value;
  CHECK(!dtype.is_vector()) << "cannot spread " << value << " over " << lanes << " lanes";
  return Expr::From(Broadcast{dtype.WithLanes(lanes), value});
}

Expr MakeCall(Intrinsic intrinsic, std::vector<Expr> args) {
  CHECK(intrinsic != Intrinsic::kReinterpret);
  if (intrinsic == Intrinsic::kMulAdd || intrinsic == Intrinsic::kPow || IsDotProduct(intrinsic)) {
    // The second round hands what the last argument taught the first to those between.
    for (int round = 0; round < 2; ++round) {
      for (size_t i = args.size(); i-- > 1;) Unify(args[0], args[i]);
    }
  }
  return Expr::From(Call{ResultType(intrinsic, args), intrinsic, std::move(args)});
}

Expr MakeLet(Var var, Expr value, Expr body) {
  CHECK(var.dtype() == value.dtype()) << var.name() << " = " << value;
  return Expr::From(Let{body.dtype(), std::move(var), std::move(value), std::move(body)});
}

Expr Share(const Expr& value, absl::FunctionRef<Expr(const Expr&)> body) {
  if (value.Is<Variable>() || value.Is<IntImm>() || value.Is<FloatImm>()) return body(value);
  const Var var("t", value.dtype());
  return MakeLet(var, value, body(var));
}

Expr MakeChecked(Expr condition, Expr value, std::string message, std::vector<Expr> details) {
  CHECK(condition.dtype() == kBool) << condition;
  if (condition.AsInt() == 1) return value;
  return Expr::From(
      Checked{value.dtype(), std::move(condition), std::move(value), std::move(message), std::move(details)});
}

std::string EscapeMessage(std::string_view text) { return ffi::EscapeMessage(text); }

}  // namespace kiln
