#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "relax/frontend/onnx/emit/emitter.h"
#include "relax/op/elementwise.h"
#include "relax/op/reduce.h"

namespace kiln::relax::onnx {

// A value, or the first error on the way to it. Operators pass an error on, so a formula such as `x * alpha + y` needs
// no checks between its steps. The type may be asked only of one that is ok(), as a node's inputs always are.
class Tensor {
 public:
  Tensor(Emitter& emitter, absl::StatusOr<Value> value) : emitter_(&emitter), value_(std::move(value)) {}
  Tensor(absl::Status error) : value_(std::move(error)) {}

  bool ok() const { return value_.ok(); }
  const absl::Status& status() const { return value_.status(); }
  const Value& value() const;

  DType dtype() const { return value().dtype(); }
  const Shape& shape() const { return value().shape(); }
  int rank() const { return value().rank(); }

  // op(*this, others...).
  Tensor Apply(const Op& op, const std::vector<Tensor>& others = {}) const;
  Tensor Map(Fn fn) const { return Apply(Elementwise{fn}); }
  Tensor Map(Fn fn, const Tensor& other) const { return Apply(Elementwise{fn}, {other}); }
  Tensor Map(Fn fn, double other) const { return Map(fn, Scalar(other)); }

  // A constant of rank 0 with this tensor's element type.
  Tensor Scalar(double value) const;

  // These emit nothing where they would change nothing.
  Tensor As(DType dtype) const;
  Tensor Widened() const;  // Shorter floats become float32, for formulas of several steps.
  Tensor Reshaped(Shape shape) const;
  Tensor Transposed(std::vector<int> axes) const;
  Tensor Reduced(Reduction reduction, std::vector<int> axes, bool keep_dims) const;

  Tensor Sliced(int axis, Expr begin, Expr extent) const;
  Tensor Reversed(int axis) const;

  // The axis has extent 1.
  Tensor WithAxis(int axis) const;
  Tensor WithoutAxis(int axis) const;

  // A vector or scalar shaped to broadcast along `axis` of a tensor of `rank`.
  Tensor AlongAxis(int axis, int rank) const;

 private:
  Emitter* emitter_ = nullptr;
  absl::StatusOr<Value> value_;
};

inline Tensor operator+(const Tensor& a, const Tensor& b) { return a.Map(Fn::kAdd, b); }
inline Tensor operator-(const Tensor& a, const Tensor& b) { return a.Map(Fn::kSub, b); }
inline Tensor operator*(const Tensor& a, const Tensor& b) { return a.Map(Fn::kMul, b); }
inline Tensor operator/(const Tensor& a, const Tensor& b) { return a.Map(Fn::kDiv, b); }
inline Tensor operator+(const Tensor& a, double b) { return a.Map(Fn::kAdd, b); }
inline Tensor operator*(const Tensor& a, double b) { return b == 1 ? a : a.Map(Fn::kMul, b); }
inline Tensor operator/(const Tensor& a, double b) { return b == 1 ? a : a.Map(Fn::kDiv, b); }

inline Tensor Where(const Tensor& condition, const Tensor& if_true, const Tensor& if_false) {
  return condition.Apply(Elementwise{Fn::kWhere}, {if_true, if_false});
}

}  // namespace kiln::relax::onnx
