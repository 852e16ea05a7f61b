#include "relax/gradient/term.h"

#include <algorithm>
#include <numeric>

#include "relax/ir/core_ops.h"
#include "relax/op/broadcast.h"
#include "relax/op/movement.h"

namespace kiln::relax {

Term Term::Apply(Op op, const std::vector<Term>& others) const {
  Values inputs = {value_};
  for (const Term& other : others) inputs.push_back(other.value_);
  return {*builder_, builder_->Apply(std::move(op), std::move(inputs))};
}

Term Term::As(DType dtype) const { return dtype == this->dtype() ? *this : Apply(AsType{dtype}); }

Term Term::Reshaped(const Shape& shape) const { return shape == this->shape() ? *this : Apply(Reshape{shape}); }

Term Term::Transposed(const std::vector<int>& axes) const {
  return std::ranges::is_sorted(axes) ? *this : Apply(Transpose{axes});
}

Term Term::Reduced(Reduction reduction, const std::vector<int>& axes) const {
  return axes.empty() ? *this : Apply(Reduce{reduction, axes, true});
}

Term Term::Scalar(double number) const {
  const Array scalar = dtype() == kFloat64 ? Array::Of<double>(kFloat64, {}, {number})
                                           : Array::Of<float>(kFloat32, {}, {static_cast<float>(number)});
  return Term(*builder_, builder_->EmitConstant(scalar)).As(dtype());
}

Term Term::Filled(const Shape& shape, double number) const { return Scalar(number).Apply(BroadcastTo{shape}); }

std::vector<int> AxesFrom(int first, int end) {
  std::vector<int> axes(end - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

}  // namespace kiln::relax
