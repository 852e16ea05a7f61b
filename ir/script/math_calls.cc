#include "ir/script/math_calls.h"

#include <algorithm>
#include <array>
#include <numbers>
#include <utility>

#include "ir/expr/build.h"
#include "ir/expr/print.h"
#include "ir/expr/visit.h"
#include "ir/math/functions.h"
#include "ir/node/status.h"
#include "ir/script/arithmetic.h"
#include "ir/script/syntax.h"

namespace kiln::script {
namespace {

using Args = std::vector<Scalar>;
using Result = absl::StatusOr<Scalar>;
using enum Intrinsic;

template <class Value>
using Entry = std::pair<std::string_view, Value>;

template <class Value, size_t kCount>
std::optional<Value> Find(const std::array<Entry<Value>, kCount>& table, std::string_view name) {
  const auto* found = std::ranges::find(table, name, &Entry<Value>::first);
  return found == table.end() ? std::nullopt : std::optional(found->second);
}

constexpr auto kBinaryOps = std::to_array<Entry<BinaryOp>>({
    {"Add", BinaryOp::kAdd},
    {"Sub", BinaryOp::kSub},
    {"Mul", BinaryOp::kMul},
    {"Div", BinaryOp::kDiv},
    {"div", BinaryOp::kDiv},
    {"truncdiv", BinaryOp::kDiv},
    {"Mod", BinaryOp::kMod},
    {"truncmod", BinaryOp::kMod},
    {"fmod", BinaryOp::kMod},
    {"FloorDiv", BinaryOp::kFloorDiv},
    {"floordiv", BinaryOp::kFloorDiv},
    {"FloorMod", BinaryOp::kFloorMod},
    {"floormod", BinaryOp::kFloorMod},
    {"bitwise_and", BinaryOp::kAnd},
    {"bitwise_or", BinaryOp::kOr},
    {"bitwise_xor", BinaryOp::kXor},
    {"shift_left", BinaryOp::kShiftLeft},
    {"shift_right", BinaryOp::kShiftRight},
});

// These take any number of operands.
constexpr auto kFolds = std::to_array<Entry<BinaryOp>>(
    {{"min", BinaryOp::kMin}, {"Min", BinaryOp::kMin}, {"max", BinaryOp::kMax}, {"Max", BinaryOp::kMax}});

constexpr auto kBinaryOperators = std::to_array<Entry<std::string_view>>({
    {"EQ", "=="},
    {"NE", "!="},
    {"LT", "<"},
    {"LE", "<="},
    {"GT", ">"},
    {"GE", ">="},
    {"And", "and"},
    {"all", "and"},
    {"Or", "or"},
    {"any", "or"},
    {"pow", "**"},
    {"power", "**"},
});

constexpr auto kUnaryOperators = std::to_array<Entry<std::string_view>>({{"Not", "not"}, {"bitwise_not", "~"}});

Expr Log(const Expr& x) { return MakeCall(kLog, {x}); }
Expr Magnitude(const Expr& x) { return MakeCall(kAbs, {x}); }
Expr RaisedTo(double base, const Expr& x) { return MakeCall(kPow, {FloatConst(x.dtype(), base), x}); }

// Composed from the intrinsics, on float32 or float64.
constexpr auto kUnaryFormulas = std::to_array<Entry<Expr (*)(const Expr&)>>({
    {"rsqrt", [](const Expr& x) { return 1 / MakeCall(kSqrt, {x}); }},
    {"exp2", [](const Expr& x) { return RaisedTo(2, x); }},
    {"exp10", [](const Expr& x) { return RaisedTo(10, x); }},
    {"log2", [](const Expr& x) { return Log(x) / std::numbers::ln2; }},
    {"log10", [](const Expr& x) { return Log(x) / std::numbers::ln10; }},
    {"sigmoid", functions::Sigmoid},
    {"expm1", functions::Expm1},
    {"log1p", functions::Log1p},
    {"tan", functions::Tan},
    {"asin", functions::Asin},
    {"acos", functions::Acos},
    {"atan", functions::Atan},
    {"sinh", functions::Sinh},
    {"cosh", functions::Cosh},
    {"asinh", functions::Asinh},
    {"acosh", functions::Acosh},
    {"atanh", functions::Atanh},
    {"isnan", [](const Expr& value) { return Share(value, [](const Expr& x) { return Ne(x, x); }); }},
    {"isinf", [](const Expr& x) { return Eq(Magnitude(x), Highest(x.dtype())); }},
    {"isfinite", [](const Expr& x) { return Magnitude(x) < Highest(x.dtype()); }},
});

constexpr auto kBinaryFormulas = std::to_array<Entry<Expr (*)(const Expr&, const Expr&)>>(
    {{"atan2", functions::Atan2}, {"copysign", functions::CopySign}});

constexpr auto kOtherNames = std::to_array<Entry<Intrinsic>>({{"fabs", kAbs}, {"round", kRound}});

// Gives the arguments one type, which is float32 where floats are needed and they are integers.
absl::StatusOr<std::vector<Expr>> Numbers(Args& args, bool needs_floats) {
  KILN_RETURN_IF_ERROR(Unify(absl::MakeSpan(args)));
  const DType dtype = args[0].expr.dtype();
  if (!dtype.is_float() && !dtype.is_integer()) return Error("expected a number, not a ", dtype);
  std::vector<Expr> exprs;
  for (const Scalar& arg : args)
    exprs.push_back(needs_floats && !dtype.is_float() ? MakeCast(kFloat32, arg.expr) : arg.expr);
  return exprs;
}

// Half precision is widened, so that the formula's steps do not add up their errors.
template <class Formula>
MathFunction Composed(size_t count, Formula formula) {
  return {count, count, [formula](Args args) -> Result {
            KILN_ASSIGN_OR_RETURN(std::vector<Expr> exprs, Numbers(args, true));
            const DType dtype = exprs[0].dtype();
            for (Expr& expr : exprs) expr = dtype.bits < 32 ? MakeCast(kFloat32, expr) : expr;
            const Expr result = formula(exprs);
            return Scalar{result.dtype().is_bool() ? result : MakeCast(dtype, result)};
          }};
}

template <class Op>
MathFunction Folded(size_t most_args, Op op) {
  return {2, most_args, [op](Args args) -> Result {
            for (size_t i = 1; i < args.size(); ++i) {
              KILN_ASSIGN_OR_RETURN(args[0], op(args[0], args[i]));
            }
            return args[0];
          }};
}

// A letter for each parameter: `h` is a handle and `i` an index. What follows a `[` is optional.
std::string_view EntrySignature(Intrinsic intrinsic) {
  switch (intrinsic) {
    case kInputData:
    case kInputRank: return "i[i";
    case kInputDim: return "ii[i";
    case kWeights: return "";
    case kOutputTensor:
    case kOutputItem: return "iih";
    case kByteOffset: return "hi";
    case kRetain:
    case kRelease:
    case kGpuRelease: return "h";
    case kGpuCopy:
    case kUpload:
    case kDownload:
    case kCopy: return "hhi";
    default: return "i";
  }
}

MathFunction EntryIntrinsic(Intrinsic intrinsic) {
  const std::string_view signature = EntrySignature(intrinsic);
  const size_t least = std::min(signature.find('['), signature.size());
  const size_t most = intrinsic == kOutput ? kMaxDepth : least + (least < signature.size() ? 1 : 0);
  return {least, most, [=](const Args& args) -> Result {
            std::vector<Expr> exprs;
            for (size_t i = 0; i < args.size(); ++i) {
              KILN_ASSIGN_OR_RETURN(const Expr expr,
                                    Convert(args[i], i < least && signature[i] == 'h' ? kHandle : kIndex));
              exprs.push_back(expr);
            }
            return Scalar{MakeCall(intrinsic, std::move(exprs))};
          }};
}

MathFunction DotProduct(Intrinsic intrinsic) {
  return {3, kMaxDepth, [intrinsic](Args args) -> Result {
            if (args.size() % 2 == 0) return Error("expected a sum and then pairs of words");
            KILN_ASSIGN_OR_RETURN(std::vector<Expr> exprs, Numbers(args, false));
            if (exprs[0].dtype().element() != kInt32) return Error("expected int32, not ", exprs[0].dtype());
            return Scalar{MakeCall(intrinsic, std::move(exprs))};
          }};
}

MathFunction IntrinsicFunction(Intrinsic intrinsic) {
  if (IsDotProduct(intrinsic)) return DotProduct(intrinsic);
  if (IsEntryIntrinsic(intrinsic)) return EntryIntrinsic(intrinsic);
  const size_t count = intrinsic == kMulAdd ? 3 : 1;
  return {count, count, [intrinsic](Args args) -> Result {
            const bool takes_bools = intrinsic == kAsData || intrinsic >= kReduceAdd;
            if (takes_bools && args[0].expr.dtype().is_bool()) return Scalar{MakeCall(intrinsic, {args[0].expr})};
            const bool needs_floats = intrinsic == kSqrt || (intrinsic >= kExp && intrinsic <= kCos);
            KILN_ASSIGN_OR_RETURN(std::vector<Expr> exprs, Numbers(args, needs_floats));
            return Scalar{MakeCall(intrinsic, std::move(exprs)),
                          needs_floats ? Scalar::Typing::kExact : args[0].typing};
          }};
}

Result CeilDivide(Args args) {
  KILN_ASSIGN_OR_RETURN(const std::vector<Expr> exprs, Numbers(args, false));
  if (exprs[0].dtype().is_float()) return Error("expected integers, not ", exprs[0].dtype());
  const Expr& a = exprs[0];
  const Expr& b = exprs[1];
  // Sizes cannot overflow, and this is the form that the analyzer knows.
  if (a.dtype() == kIndex && !ReadsData(a) && b.AsInt().value_or(0) > 0) return Scalar{CeilDiv(a, b), args[0].typing};
  return Scalar{FloorDiv(a, b) + MakeCast(a.dtype(), Ne(FloorMod(a, b), Zero(a.dtype()))), args[0].typing};
}

}  // namespace

std::optional<MathFunction> FindMathFunction(std::string_view name) {
  if (const auto op = Find(kFolds, name)) return Folded(kMaxDepth, std::bind_front(Apply, *op));
  if (const auto op = Find(kBinaryOps, name)) return Folded(2, std::bind_front(Apply, *op));
  if (const auto op = Find(kBinaryOperators, name)) {
    return Folded(*op == "and" || *op == "or" ? kMaxDepth : 2,
                  [op](const Scalar& a, const Scalar& b) { return ApplyOperator(*op, a, b); });
  }
  if (const auto op = Find(kUnaryOperators, name)) {
    return MathFunction{1, 1, [op](const Args& args) { return ApplyOperator(*op, args[0]); }};
  }
  if (name == "Select" || name == "if_then_else") {
    return MathFunction{3, 3,
                        [is_lazy = name != "Select"](const Args& x) { return Choose(x[0], x[1], x[2], is_lazy); }};
  }
  if (name == "likely") return MathFunction{1, 1, [](const Args& args) { return args[0]; }};
  if (name == "ceildiv") return MathFunction{2, 2, CeilDivide};
  if (const auto formula = Find(kUnaryFormulas, name)) {
    return Composed(1, [formula](const std::vector<Expr>& x) { return (*formula)(x[0]); });
  }
  if (const auto formula = Find(kBinaryFormulas, name)) {
    return Composed(2, [formula](const std::vector<Expr>& x) { return (*formula)(x[0], x[1]); });
  }
  if (const auto intrinsic = Find(kOtherNames, name)) return IntrinsicFunction(*intrinsic);
  for (int i = 0; i < static_cast<int>(kLaunch); ++i) {
    const auto intrinsic = static_cast<Intrinsic>(i);
    if (intrinsic != kReinterpret && IntrinsicName(intrinsic) == name) return IntrinsicFunction(intrinsic);
  }
  return std::nullopt;
}

}  // namespace kiln::script
