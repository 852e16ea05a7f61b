#include "arith/condition.h"

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "arith/division.h"
#include "arith/interval.h"
#include "arith/knowledge.h"
#include "arith/polynomial.h"
#include "arith/prove.h"
#include "arith/simplify.h"
#include "ir/expr/build.h"

namespace kiln::arith {
namespace {

const Binary* AsLogic(const Expr& condition, BinaryOp op) {
  const auto* binary = condition.As<Binary>();
  return binary != nullptr && binary->op == op ? binary : nullptr;
}

// `x` of `x xor true`.
std::optional<Expr> Negated(const Expr& condition) {
  const Binary* flip = AsLogic(condition, BinaryOp::kXor);
  return flip != nullptr && flip->b.AsInt() == 1 ? std::optional(flip->a) : std::nullopt;
}

// Pushes the negation down to the comparisons.
Expr Negate(const Expr& condition) {
  if (const Binary* both = AsLogic(condition, BinaryOp::kAnd)) return Or(Negate(both->a), Negate(both->b));
  if (const Binary* either = AsLogic(condition, BinaryOp::kOr)) return And(Negate(either->a), Negate(either->b));
  const std::optional<Expr> inner = Negated(condition);
  return inner ? *inner : Not(condition);
}

Expr LookUpFact(const Expr& condition, const Knowledge& known) {
  if (known.facts().empty()) return condition;
  const Expr opposite = Negate(condition);
  for (const Knowledge::Fact& fact : known.facts()) {
    if (fact.condition == condition) return true;
    if (fact.condition == opposite) return false;
  }
  return condition;
}

std::optional<bool> Decide(BinaryOp op, const Polynomial& a, const Polynomial& b, const Knowledge& known) {
  if (op == BinaryOp::kLt) {
    if (ProveLess(a, b, known)) return true;
    if (ProveAtMost(b, a, known)) return false;
  } else if (op == BinaryOp::kLe) {
    if (ProveAtMost(a, b, known)) return true;
    if (ProveLess(b, a, known)) return false;
  } else {
    if (ProveEqual(a, b, known)) return op == BinaryOp::kEq;
    if (ProveLess(a, b, known) || ProveLess(b, a, known)) return op == BinaryOp::kNe;
  }
  return std::nullopt;
}

// `0 op difference`, with every coefficient positive.
Expr Balance(BinaryOp op, const Polynomial& difference) {
  const Polynomial terms = difference.WithoutConstant();
  const Polynomial right = terms.Filter([](const Term& term) { return term.coefficient > 0; });
  const Polynomial left = right - terms;
  if (left == 0 || (op == BinaryOp::kLt && right != 0)) {
    return MakeBinary(op, (left - difference.constant()).ToExpr(), right.ToExpr());
  }
  return MakeBinary(op, left.ToExpr(), (right + difference.constant()).ToExpr());
}

// `0 op difference`, for a difference that is not constant.
Expr Canonicalize(BinaryOp op, const Polynomial& difference) {
  const int64_t content = difference.Content();
  const Polynomial terms = DivideTerms(difference.WithoutConstant(), {content, {}}).quotient;
  if (op == BinaryOp::kLt || op == BinaryOp::kLe) {
    const int64_t slack = difference.constant() - (op == BinaryOp::kLt ? 1 : 0);
    return Balance(BinaryOp::kLt, terms + static_cast<int64_t>(FloorQuotient(slack, content) + 1));
  }
  if (difference.constant() % content != 0) return op == BinaryOp::kNe;
  const Polynomial reduced = terms + difference.constant() / content;
  return Balance(op, terms.terms().front().coefficient < 0 ? reduced : -reduced);
}

// What `a op b` says, as polynomials that are not negative.
std::vector<Polynomial> Inequalities(const Binary& comparison, const Knowledge& known) {
  const Polynomial difference = ToPolynomial(comparison.b, known) - ToPolynomial(comparison.a, known);
  if (comparison.op == BinaryOp::kLt) return {difference - 1};
  if (comparison.op == BinaryOp::kLe) return {difference};
  if (comparison.op == BinaryOp::kEq) return {difference, -difference};
  if (ProveNonNegative(difference, known)) return {difference - 1};
  if (ProveNonNegative(-difference, known)) return {-difference - 1};
  return {};
}

// a // c + k >= 0 says that a + k * c >= 0: a loop over tiles that runs has elements.
std::optional<Polynomial> OfDividend(const Polynomial& non_negative) {
  const Polynomial terms = non_negative.WithoutConstant();
  const Atom* quotient = terms.AsAtom();
  if (quotient == nullptr || quotient->kind != Atom::Kind::kFloorDiv || !non_negative.is_modest()) return std::nullopt;
  if (quotient->b.AsConstant() <= 0) return std::nullopt;
  return quotient->a + quotient->b * non_negative.constant();
}

}  // namespace

Expr SimplifyComparison(const Binary& comparison, const Knowledge& known) {
  const BinaryOp op = comparison.op;
  const Polynomial a = ToPolynomial(comparison.a, known);
  const Polynomial b = ToPolynomial(comparison.b, known);
  const bool can_rearrange = !a.is_data() && !b.is_data() && a.is_modest() && b.is_modest();
  if (const Polynomial difference = can_rearrange ? Recombine(b - a, known) : 0;
      can_rearrange && !difference.is_data() && difference.is_modest()) {
    if (const std::optional<bool> decided = Decide(op, 0, difference, known)) return *decided;
    return LookUpFact(Canonicalize(op, difference), known);
  }
  if (!a.can_fail() && !b.can_fail()) {
    if (const std::optional<bool> decided = Decide(op, a, b, known)) return *decided;
  }
  return MakeBinary(op, a.ToExpr(), b.ToExpr());
}

Expr SimplifyLogic(const Expr& condition, const Knowledge& known) {
  if (!known.IsIndexArithmetic(condition)) return condition;
  if (const std::optional<Expr> inner = Negated(condition)) {
    const Expr pushed_down = Negate(*inner);
    if (pushed_down != condition) return Simplify(pushed_down, known);
  }
  const auto* binary = condition.As<Binary>();
  if (binary != nullptr && (binary->op == BinaryOp::kAnd || binary->op == BinaryOp::kOr) && binary->a == binary->b) {
    return binary->a;
  }
  return LookUpFact(condition, known);
}

void Assume(const Expr& condition, Knowledge& known) {
  const std::optional<Expr> inner = Negated(condition);
  const Expr positive = inner ? Negate(*inner) : condition;
  if (const Binary* both = AsLogic(positive, BinaryOp::kAnd)) {
    Assume(both->a, known);
    Assume(both->b, known);
    return;
  }
  if (positive != condition) {
    Assume(positive, known);
    return;
  }
  if (!known.IsIndexArithmetic(condition)) return;
  Knowledge::Fact fact{Simplify(condition, known), {}};
  if (fact.condition.AsInt()) return;
  if (const auto* comparison = fact.condition.As<Binary>(); comparison != nullptr && comparison->a.dtype() == kIndex) {
    fact.non_negative = Inequalities(*comparison, known);
    std::erase_if(fact.non_negative, [](const Polynomial& given) { return given.is_data() || given.AsConstant(); });
    if (const std::optional<Polynomial> implied =
            fact.non_negative.empty() ? std::nullopt : OfDividend(fact.non_negative[0])) {
      fact.non_negative.push_back(*implied);
    }
  }
  known.Add(std::move(fact));
}

Knowledge Assuming(const Expr& condition, const Knowledge& known) {
  Knowledge inside = known.Nested();
  Assume(condition, inside);
  return inside;
}

bool ProveCondition(const Expr& condition, const Knowledge& known) {
  const Expr simplified = Simplify(condition, known);
  if (const auto* broadcast = simplified.As<Broadcast>()) return broadcast->value.AsInt() == 1;
  if (simplified.AsInt() || simplified.dtype() != kBool) return simplified.AsInt() == 1;
  return absl::c_all_of(Conjuncts(simplified), [&](const Expr& part) {
    const Binary* either = AsLogic(part, BinaryOp::kOr);
    return either != nullptr && ProveCondition(either->b, Assuming(Not(either->a), known));
  });
}

}  // namespace kiln::arith
