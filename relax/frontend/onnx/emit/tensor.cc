#include "relax/frontend/onnx/emit/tensor.h"

#include <algorithm>

#include "absl/log/check.h"
#include "ir/expr/build.h"
#include "ir/math/conversions.h"
#include "relax/ir/core_ops.h"
#include "relax/op/axes.h"
#include "relax/op/movement.h"

namespace kiln::relax::onnx {

const Value& Tensor::value() const {
  CHECK_OK(status());
  return *value_;
}

Tensor Tensor::Apply(const Op& op, const std::vector<Tensor>& others) const {
  if (!ok()) return *this;
  Values inputs = {value()};
  for (const Tensor& other : others) {
    if (!other.ok()) return other;
    inputs.push_back(other.value());
  }
  return {*emitter_, emitter_->Emit(op, inputs)};
}

Tensor Tensor::Scalar(double value) const {
  if (!ok()) return *this;
  const Array array = dtype() == kFloat32 ? Array::Of<float>(kFloat32, {}, {static_cast<float>(value)})
                                          : Array::Of<double>(kFloat64, {}, {value});
  return Tensor(*emitter_, emitter_->EmitConstant(array)).As(dtype());
}

Tensor Tensor::As(DType dtype) const { return ok() && dtype != this->dtype() ? Apply(AsType{dtype}) : *this; }

Tensor Tensor::Widened() const {
  return ok() && (dtype().is_float() || IsNarrowFloat(dtype())) && dtype().bits < 32 ? As(kFloat32) : *this;
}

Tensor Tensor::Reshaped(Shape shape) const {
  return ok() && shape != this->shape() ? Apply(Reshape{std::move(shape)}) : *this;
}

Tensor Tensor::Transposed(std::vector<int> axes) const {
  return std::ranges::is_sorted(axes) ? *this : Apply(Transpose{std::move(axes)});
}

Tensor Tensor::Reduced(Reduction reduction, std::vector<int> axes, bool keep_dims) const {
  std::ranges::sort(axes);
  return axes.empty() ? *this : Apply(Reduce{reduction, std::move(axes), keep_dims});
}

Tensor Tensor::Sliced(int axis, Expr begin, Expr extent) const {
  return ok() ? Apply(Slice::Along(shape(), axis, std::move(begin), std::move(extent))) : *this;
}

Tensor Tensor::Reversed(int axis) const {
  return ok() ? Apply(Slice::Along(shape(), axis, shape()[axis] - 1, shape()[axis], -1)) : *this;
}

Tensor Tensor::WithAxis(int axis) const { return ok() ? Reshaped(Inserted(shape(), axis, 1)) : *this; }

Tensor Tensor::WithoutAxis(int axis) const { return ok() ? Reshaped(Removed(shape(), axis)) : *this; }

Tensor Tensor::AlongAxis(int axis, int rank) const {
  if (!ok()) return *this;
  Shape aligned(rank - axis, 1);
  aligned.front() = value().type().size();
  return Reshaped(std::move(aligned));
}

}  // namespace kiln::relax::onnx
