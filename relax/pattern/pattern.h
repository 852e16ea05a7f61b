#pragma once

// Patterns describe a piece of graph by what computes its result:
//
//   const Pattern x = Any();
//   const Pattern silu = x * Of(Fn::kSigmoid, {x});
//
// Every pattern is also a capture, named by the variable that holds it: `match[x]` is the value that it matched.
// Where one pattern occurs twice, it matches the same value both times.

#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "relax/ir/op.h"
#include "relax/ir/type.h"
#include "relax/op/elementwise.h"

namespace kiln::relax {

class Match;
struct PatternNode;

class Pattern {
 public:
  // A constant whose only element is `value`.
  Pattern(double value);

  explicit Pattern(PatternNode node);

  // Only where the condition holds. It sees what has matched so far, which includes all parts of this pattern.
  Pattern Where(std::function<bool(const Match&, const Value&)> condition) const;
  Pattern Where(std::function<bool(const Value&)> condition) const;

  // Only if it provably has the shape of `part`, which then was not stretched by broadcasting.
  Pattern ShapedLike(const Pattern& part) const;

  // Only if nothing outside the match uses the value, so that a rewrite makes it dead rather than computing it twice.
  Pattern UsedOnlyHere() const;

  const PatternNode& node() const { return *node_; }

 private:
  std::shared_ptr<const PatternNode> node_;
};

using Patterns = std::vector<Pattern>;

Pattern Any();
Pattern AnyConstant();
Pattern AnyScalar();  // A constant with one element.
Pattern AnyWeight();  // A constant, or what constant folding will make one.

// The first output of an operator that `accepts` does. Without `operands`, it may have any.
Pattern OfOp(std::function<bool(const Op&)> accepts, std::optional<Patterns> operands = std::nullopt);

template <class T>
Pattern Of() {
  return OfOp([](const Op& op) { return op.Is<T>(); });
}

// `Of<Softmax>({x}, [](const Softmax& softmax) { return !softmax.log; })`.
template <class T>
Pattern Of(Patterns operands, std::function<bool(const T&)> accepts = nullptr) {
  return OfOp([accepts = std::move(accepts)](const Op& op) { return op.Is<T>() && (!accepts || accepts(*op.As<T>())); },
              std::move(operands));
}

// The operands of a commutative function match in either order.
Pattern Of(Fn fn, Patterns operands);
Pattern operator+(const Pattern& a, const Pattern& b);
Pattern operator-(const Pattern& a, const Pattern& b);
Pattern operator*(const Pattern& a, const Pattern& b);
Pattern operator/(const Pattern& a, const Pattern& b);

// Multiplications, in any order and grouping, of the factors and of scalars whose product is `coefficient` to
// their precision. It may also divide by a scalar.
Pattern ProductOf(double coefficient, Patterns factors);

// Tries `a` first.
Pattern operator|(const Pattern& a, const Pattern& b);

// An operator, or else its first operand alone: `Optional(product + bias)` is `product + bias | product`.
Pattern Optional(const Pattern& step);

}  // namespace kiln::relax
