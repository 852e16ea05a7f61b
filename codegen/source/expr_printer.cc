#include "codegen/source/expr_printer.h"

#include <algorithm>
#include <utility>

#include "absl/log/log.h"
#include "ir/expr/build.h"
#include "ir/math/dot_products.h"
#include "tir/gpu/threads.h"

namespace kiln::codegen {

const std::string& ExprPrinter::Define(const Buffer& buffer, bool is_coherent) {
  return (buffers_[buffer] = {writer_.NewName(buffer->name), is_coherent}).name;
}

Operand ExprPrinter::Print(const Expr& expr) {
  Operand printed = expr.Visit(Overloaded{
      [&](const Variable& /*node*/) { return vars_.at(Var::Of(expr)); },
      [&](const Ramp& /*node*/) -> Operand { LOG(FATAL) << expr << " is a vector"; },
      [&](const Broadcast& /*node*/) -> Operand { LOG(FATAL) << expr << " is a vector"; },
      [&](const auto& node) { return PrintNode(node); },
  });
  return arithmetic_.Narrow(printed);
}

std::string ExprPrinter::Element(const Buffer& buffer, const std::vector<Expr>& indices) {
  // Each thread has just its own part.
  const size_t first = buffer->scope == Scope::kThread ? 1 : 0;
  const Operand index =
      Print(FlatIndex(absl::MakeConstSpan(indices).subspan(first), absl::MakeConstSpan(buffer->shape).subspan(first)));
  const Memory& memory = buffers_.at(buffer);
  const bool is_in_main_memory = buffer->scope == Scope::kGlobal || buffer->scope == Scope::kConstant;
  if (writer_.language().has_pointers) return absl::StrCat(memory.name, "[", Bare(index.text), "]");
  if (!is_in_main_memory) return absl::StrCat(memory.name, "[", Bare(arithmetic_.Convert(index, kInt32).text), "]");
  const DType stored = StoredAs(buffer->dtype);
  return absl::StrCat(memory.is_coherent ? "coherent_" : "", writer_.Type(stored), "_at(", memory.name, " + ",
                      arithmetic_.Convert(index, kUInt64).text, " * ", stored.bytes(), "UL).value");
}

void ExprPrinter::Check(KilnErrorKind kind, const Expr& condition, const std::string& message,
                        const std::vector<Expr>& details) {
  const std::string head = absl::StrCat("if (!", Print(condition).text, ")");
  writer_.Braces(head, writer_.Nested([&] { fail_(kind, message, details); }));
}

Operand ExprPrinter::PrintNode(const IntImm& node) { return arithmetic_.Integer(node.dtype, node.value); }
Operand ExprPrinter::PrintNode(const FloatImm& node) { return arithmetic_.Float(node.dtype, node.value); }

Operand ExprPrinter::PrintNode(const Cast& node) {
  const Operand value = Print(node.value);
  if (node.dtype != kInt64 || value.dtype != kInt32) return arithmetic_.Convert(value, node.dtype);
  return {value.text, kInt32, value.range};
}

Operand ExprPrinter::PrintNode(const Binary& node) {
  // Spelt out, so that all GPUs round alike.
  const bool is_sum_of_floats = node.op == BinaryOp::kAdd && node.dtype.is_float() && node.dtype.bits >= 32;
  for (const auto& [term, rest] : {std::pair(node.b, node.a), std::pair(node.a, node.b)}) {
    const auto* product = term.As<Binary>();
    if (!is_sum_of_floats || product == nullptr || product->op != BinaryOp::kMul) continue;
    return arithmetic_.Apply(Intrinsic::kMulAdd, node.dtype, {Print(product->a), Print(product->b), Print(rest)});
  }
  const Operand a = Print(node.a), b = Print(node.b);
  return arithmetic_.Apply(node.op, node.a.dtype(), a, b);
}

Operand ExprPrinter::PrintNode(const Select& node) {
  const Operand condition = Print(node.condition), if_true = Print(node.if_true), if_false = Print(node.if_false);
  return arithmetic_.Choose(condition, if_true, if_false);
}

// Only the chosen arm may be evaluated, so neither gets a variable outside its branch.
Operand ExprPrinter::PrintNode(const IfThenElse& node) {
  const Operand condition = Print(node.condition);
  Operand if_true, if_false;
  std::string true_lines = writer_.Nested([&] { if_true = arithmetic_.Convert(Print(node.if_true), node.dtype); });
  std::string false_lines = writer_.Nested([&] { if_false = arithmetic_.Convert(Print(node.if_false), node.dtype); });
  Operand chosen = {"", node.dtype, Union(if_true.range, if_false.range), if_true.is_data || if_false.is_data};
  if (true_lines.empty() && false_lines.empty()) {
    chosen.text = absl::StrCat("(", condition.text, " ? ", if_true.text, " : ", if_false.text, ")");
    return chosen;
  }
  chosen.text = writer_.NewName("chosen");
  writer_.Line(writer_.Type(HeldAs(node.dtype)), " ", chosen.text, ";");
  true_lines += writer_.Nested([&] { writer_.Line(chosen.text, " = ", Bare(if_true.text), ";"); });
  false_lines += writer_.Nested([&] { writer_.Line(chosen.text, " = ", Bare(if_false.text), ";"); });
  writer_.Braces(absl::StrCat("if (", Bare(condition.text), ")"), true_lines, false_lines);
  return chosen;
}

Operand ExprPrinter::PrintNode(const Load& node) {
  const DType stored = node.dtype.is_bool() ? kUInt8 : node.dtype;
  const Operand own = arithmetic_.Convert({Element(node.buffer, node.indices), stored, RangeOf(stored)}, node.dtype);
  const std::optional<int64_t> mask = tir::gpu::ShuffleMask(node);
  return mask ? arithmetic_.Shuffle(own, *mask) : own;
}

Operand ExprPrinter::PrintNode(const Call& node) {
  if (IsDotProduct(node.intrinsic)) return Print(ExpandDotProduct(node));
  std::vector<Operand> args;
  for (const Expr& arg : node.args) args.push_back(Print(arg));
  if (node.intrinsic == Intrinsic::kReinterpret) return arithmetic_.Reinterpret(args[0], node.dtype);
  // The reduction of a scalar is that scalar.
  if (node.intrinsic == Intrinsic::kAsData || node.intrinsic >= Intrinsic::kReduceAdd)
    return {args[0].text, args[0].dtype, args[0].range};
  return arithmetic_.Apply(node.intrinsic, node.dtype, std::move(args));
}

Operand ExprPrinter::PrintNode(const Let& node) {
  Define(node.var, arithmetic_.Named(Print(node.value)));
  return Print(node.body);
}

Operand ExprPrinter::PrintNode(const Checked& node) {
  Check(kKilnIndexError, node.condition, node.message, node.details);
  return Print(node.value);
}

}  // namespace kiln::codegen
