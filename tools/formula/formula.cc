#include "tools/formula/formula.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace kiln {
namespace {

struct Operator {
  BinaryOp op;
  std::string_view name;
  double (*apply)(double, double);
};

constexpr Operator kOperators[] = {
    {BinaryOp::kAdd, "+", [](double a, double b) { return a + b; }},
    {BinaryOp::kSub, "-", [](double a, double b) { return a - b; }},
    {BinaryOp::kMul, "*", [](double a, double b) { return a * b; }},
    {BinaryOp::kMin, "min", [](double a, double b) { return std::min(a, b); }},
    {BinaryOp::kMax, "max", [](double a, double b) { return std::max(a, b); }},
    {BinaryOp::kFloorDiv, "//", [](double a, double b) { return b == 0 ? 0 : std::floor(a / b); }},
    {BinaryOp::kFloorMod, "%", [](double a, double b) { return b == 0 ? 0 : a - std::floor(a / b) * b; }},
};

bool Append(const Expr& expr, const absl::flat_hash_map<Var, InputAxis>& extents, std::string& text) {
  if (const auto* cast = expr.As<Cast>()) return Append(cast->value, extents, text);
  if (const auto* binary = expr.As<Binary>()) {
    const Operator* found = std::ranges::find(kOperators, binary->op, &Operator::op);
    if (found == std::end(kOperators) || !Append(binary->a, extents, text) || !Append(binary->b, extents, text))
      return false;
    absl::StrAppend(&text, " ", found->name);
  } else if (const auto* literal = expr.As<FloatImm>()) {
    absl::StrAppendFormat(&text, " %.17g", literal->value);
  } else if (const std::optional<int64_t> integer = expr.AsInt()) {
    absl::StrAppend(&text, " ", *integer);
  } else if (expr.Is<Variable>() && extents.contains(Var::Of(expr))) {
    const InputAxis& place = extents.at(Var::Of(expr));
    absl::StrAppend(&text, " $", place.input, ".", place.axis);
  } else {
    return false;
  }
  return true;
}

std::optional<double> Operand(std::string_view word, absl::FunctionRef<std::optional<int64_t>(InputAxis)> extent_of) {
  if (double number = 0; absl::SimpleAtod(word, &number)) return number;
  if (!absl::ConsumePrefix(&word, "$")) return std::nullopt;
  const std::pair<std::string_view, std::string_view> parts = absl::StrSplit(word, absl::MaxSplits('.', 1));
  InputAxis place{};
  if (!absl::SimpleAtoi(parts.first, &place.input) || !absl::SimpleAtoi(parts.second, &place.axis)) return std::nullopt;
  return place.input < 0 || place.axis < 0 ? std::nullopt : extent_of(place);
}

}  // namespace

std::string WriteFormula(const Expr& amount, const absl::flat_hash_map<Var, InputAxis>& extents) {
  std::string text;
  return Append(amount, extents, text) ? text.substr(1) : "";
}

std::optional<int64_t> EvaluateFormula(std::string_view formula,
                                       absl::FunctionRef<std::optional<int64_t>(InputAxis)> extent_of) {
  std::vector<double> stack;
  for (const std::string_view word : absl::StrSplit(formula, ' ')) {
    const Operator* found = std::ranges::find(kOperators, word, &Operator::name);
    if (found != std::end(kOperators) && stack.size() >= 2) {
      const double b = stack.back();
      stack.pop_back();
      stack.back() = found->apply(stack.back(), b);
    } else if (const std::optional<double> operand = Operand(word, extent_of)) {
      stack.push_back(*operand);
    } else {
      return std::nullopt;
    }
  }
  const bool is_count = stack.size() == 1 && stack[0] >= 0 && stack[0] <= 0x1p62;
  return is_count ? std::optional(static_cast<int64_t>(stack[0])) : std::nullopt;
}

}  // namespace kiln
