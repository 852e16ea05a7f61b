#include "tir/interpret/expr_translator.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "ffi/error.h"
#include "ir/expr/dtype.h"
#include "ir/expr/expr.h"
#include "ir/expr/print.h"
#include "ir/math/dot_products.h"
#include "ir/node/node.h"
#include "ir/node/status.h"
#include "tir/interpret/machine.h"
#include "tir/interpret/scalar.h"

namespace kiln::tir::interpreter {
namespace {

std::string FormatMessage(std::string_view message, absl::Span<const Register> details) {
  std::vector<int64_t> values;
  for (const Register detail : details) values.push_back(detail->integer);
  return ffi::FormatMessage(message, values);
}

}  // namespace

template <class Compute>
Register ExprTranslator::PerLane(DType dtype, Compute compute) {
  Scalar* result = machine_.NewRegister(dtype.lanes);
  steps_.emplace_back([result, dtype, compute = std::move(compute)] {
    for (int lane = 0; lane < dtype.lanes; ++lane) result[lane] = compute(lane);
    return true;
  });
  return result;
}

Register ExprTranslator::Translate(const Expr& expr) {
  return expr.Visit(Overloaded{[&](const Variable&) { return machine_.Find(Var::Of(expr)); },
                               [&](const auto& node) { return this->TranslateNode(node); }});
}

std::vector<Register> ExprTranslator::TranslateAll(absl::Span<const Expr> exprs) {
  std::vector<Register> registers;
  for (const Expr& expr : exprs) registers.push_back(Translate(expr));
  return registers;
}

Place ExprTranslator::TranslatePlace(const Buffer& buffer, absl::Span<const Expr> indices, const Expr& mask) {
  CHECK_EQ(static_cast<int>(indices.size()), buffer.rank()) << buffer->name;
  const int lanes = indices.empty() ? 1 : indices.back().dtype().lanes;
  CHECK(!mask || mask.dtype().lanes == lanes) << buffer->name;
  return {&machine_.Find(buffer), TranslateAll(indices), lanes, mask ? Translate(mask) : nullptr, machine_.line};
}

void ExprTranslator::TranslateCheck(const Expr& condition, const std::string& message, absl::Span<const Expr> details) {
  const Register holds = Translate(condition);
  Steps on_failure;
  std::vector<Register> values = ExprTranslator(machine_, on_failure).TranslateAll(details);
  steps_.emplace_back([&machine = machine_, holds, message, on_failure, values] {
    return holds->integer || (Run(on_failure) && machine.Fail(Error(FormatMessage(message, values))));
  });
}

Register ExprTranslator::TranslateNode(const IntImm& literal) {
  Scalar* result = machine_.NewRegister(1);
  *result = {.integer = literal.value};
  return result;
}

Register ExprTranslator::TranslateNode(const FloatImm& literal) {
  Scalar* result = machine_.NewRegister(1);
  *result = Rounded(literal.dtype, literal.value);
  return result;
}

Register ExprTranslator::TranslateNode(const Binary& binary) {
  const Register a = Translate(binary.a);
  const Register b = Translate(binary.b);
  return PerLane(binary.dtype, [a, b, op = binary.op, dtype = binary.a.dtype().element()](int lane) {
    return Apply(op, dtype, a[lane], b[lane]);
  });
}

Register ExprTranslator::TranslateNode(const Cast& cast) {
  return PerLane(cast.dtype, [value = Translate(cast.value), from = cast.value.dtype().element(),
                              to = cast.dtype.element()](int lane) { return Convert(from, to, value[lane]); });
}

Register ExprTranslator::TranslateNode(const Select& select) {
  const Register condition = Translate(select.condition);
  const Register if_true = Translate(select.if_true);
  const Register if_false = Translate(select.if_false);
  const bool by_lane = select.condition.dtype().is_vector();
  return PerLane(select.dtype,
                 [=](int lane) { return condition[by_lane ? lane : 0].integer ? if_true[lane] : if_false[lane]; });
}

Register ExprTranslator::TranslateNode(const IfThenElse& choice) {
  const Register condition = Translate(choice.condition);
  std::array<Steps, 2> arms;
  const std::array<Register, 2> values = {ExprTranslator(machine_, arms[0]).Translate(choice.if_true),
                                          ExprTranslator(machine_, arms[1]).Translate(choice.if_false)};
  Scalar* result = machine_.NewRegister(choice.dtype.lanes);
  steps_.emplace_back([condition, arms = std::move(arms), values, result, lanes = choice.dtype.lanes] {
    const int chosen = condition->integer ? 0 : 1;
    if (!Run(arms[chosen])) return false;
    std::copy_n(values[chosen], lanes, result);
    return true;
  });
  return result;
}

Register ExprTranslator::TranslateNode(const Load& load) {
  Place place = TranslatePlace(load.buffer, load.indices, load.mask);
  Scalar* result = machine_.NewRegister(place.lanes);
  steps_.emplace_back([&machine = machine_, place = std::move(place), result] { return machine.Load(place, result); });
  return result;
}

Register ExprTranslator::TranslateNode(const Ramp& ramp) {
  const Register base = Translate(ramp.base);
  const Register stride = Translate(ramp.stride);
  return PerLane(ramp.dtype, [base, stride, dtype = ramp.dtype.element()](int lane) {
    const Scalar offset = Apply(BinaryOp::kMul, dtype, *stride, Convert(kIndex, dtype, {.integer = lane}));
    return Apply(BinaryOp::kAdd, dtype, *base, offset);
  });
}

Register ExprTranslator::TranslateNode(const Broadcast& broadcast) {
  return PerLane(broadcast.dtype, [value = Translate(broadcast.value)](int) { return *value; });
}

Register ExprTranslator::TranslateReduction(BinaryOp op, const Expr& vector) {
  return PerLane(vector.dtype().element(), [op, lanes = Translate(vector), dtype = vector.dtype()](int) {
    Scalar total = lanes[0];
    for (int lane = 1; lane < dtype.lanes; ++lane) total = Apply(op, dtype.element(), total, lanes[lane]);
    return total;
  });
}

Register ExprTranslator::TranslateNode(const Call& call) {
  const DType dtype = call.dtype.element();
  switch (call.intrinsic) {
    case Intrinsic::kReduceAdd: return TranslateReduction(BinaryOp::kAdd, call.args[0]);
    case Intrinsic::kReduceMul: return TranslateReduction(BinaryOp::kMul, call.args[0]);
    case Intrinsic::kReduceMin: return TranslateReduction(BinaryOp::kMin, call.args[0]);
    case Intrinsic::kReduceMax: return TranslateReduction(BinaryOp::kMax, call.args[0]);
    case Intrinsic::kAsData: return Translate(call.args[0]);
    case Intrinsic::kDotBytes:
    case Intrinsic::kDotShorts: return Translate(ExpandDotProduct(call));
    case Intrinsic::kReinterpret:
      return PerLane(call.dtype,
                     [value = Translate(call.args[0]), from = call.args[0].dtype().element(), dtype](int lane) {
                       std::array<std::byte, sizeof(Scalar)> bytes = {};
                       Write(from, value[lane], bytes.data());
                       return Read(dtype, bytes.data());
                     });
    default:
      if (IsEntryIntrinsic(call.intrinsic)) {
        machine_.Fail(Error("cannot interpret `", IntrinsicName(call.intrinsic), "`: only kernels are interpreted"));
        return machine_.NewRegister(1);
      }
      return PerLane(call.dtype, [intrinsic = call.intrinsic, dtype, args = TranslateAll(call.args)](int lane) {
        std::array<Scalar, 3> values = {};
        for (size_t i = 0; i < args.size(); ++i) values.at(i) = args[i][lane];
        return Apply(intrinsic, dtype, values);
      });
  }
}

Register ExprTranslator::TranslateNode(const Let& let) {
  machine_.Define(let.var, Translate(let.value));
  return Translate(let.body);
}

Register ExprTranslator::TranslateNode(const Checked& checked) {
  TranslateCheck(checked.condition, checked.message, checked.details);
  return Translate(checked.value);
}

}  // namespace kiln::tir::interpreter
