#pragma once

// A value with its builder, so that a derivative reads as its formula.

#include <utility>
#include <vector>

#include "relax/ir/builder.h"
#include "relax/op/elementwise.h"
#include "relax/op/reduce.h"

namespace kiln::relax {

class Term {
 public:
  Term(Builder& builder, Value value) : builder_(&builder), value_(std::move(value)) {}

  const Value& value() const { return value_; }
  DType dtype() const { return value_.dtype(); }
  const Shape& shape() const { return value_.shape(); }
  int rank() const { return value_.rank(); }

  // With this as the first input.
  Term Apply(Op op, const std::vector<Term>& others = {}) const;
  Term Apply(Fn fn, const std::vector<Term>& others = {}) const { return Apply(Elementwise{fn}, others); }
  // Of an operator that takes no input.
  Term Generate(Op op) const { return {*builder_, builder_->Apply(std::move(op), {})}; }

  // Each emits nothing if it would change nothing.
  Term As(DType dtype) const;
  Term Wide() const { return As(dtype() == kFloat64 ? kFloat64 : kFloat32); }  // As operators compute.
  Term Reshaped(const Shape& shape) const;
  Term Transposed(const std::vector<int>& axes) const;
  Term Reduced(Reduction reduction, const std::vector<int>& axes) const;  // It keeps the rank.

  // Of this term's element type.
  Term Scalar(double number) const;
  Term Filled(const Shape& shape, double number) const;
  Term Zeros() const { return Filled(shape(), 0); }

  bool AreEqual(const Expr& a, const Expr& b) const { return builder_->analyzer().CanProveEqual(a, b); }

 private:
  Builder* builder_;
  Value value_;
};

inline Term operator-(const Term& a) { return a.Apply(Fn::kNegate); }
inline Term operator+(const Term& a, const Term& b) { return a.Apply(Fn::kAdd, {b}); }
inline Term operator-(const Term& a, const Term& b) { return a.Apply(Fn::kSub, {b}); }
inline Term operator*(const Term& a, const Term& b) { return a.Apply(Fn::kMul, {b}); }
inline Term operator/(const Term& a, const Term& b) { return a.Apply(Fn::kDiv, {b}); }
inline Term operator+(const Term& a, double b) { return a + a.Scalar(b); }
inline Term operator*(const Term& a, double b) { return a * a.Scalar(b); }
inline Term operator-(double a, const Term& b) { return b.Scalar(a) - b; }

// Unlike a product with a mask, these let no NaN through.
inline Term OnlyIf(const Term& condition, const Term& a) { return condition.Apply(Fn::kWhere, {a, a.Scalar(0)}); }
inline Term Unless(const Term& condition, const Term& a) { return condition.Apply(Fn::kWhere, {a.Scalar(0), a}); }

inline Term IsZero(const Term& a) { return a.Apply(Fn::kEqual, {a.Scalar(0)}); }

// The product of two derivatives, in which 0 beats infinity and NaN. Then a branch that is not taken spoils nothing,
// and a norm has the gradient 0 at the origin.
inline Term Chained(const Term& a, const Term& b) { return Unless(IsZero(a).Apply(Fn::kOr, {IsZero(b)}), a * b); }

std::vector<int> AxesFrom(int first, int end);

}  // namespace kiln::relax
