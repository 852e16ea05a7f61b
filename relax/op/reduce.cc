#include "relax/op/reduce.h"

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "ir/expr/build.h"
#include "ir/node/status.h"
#include "relax/op/axes.h"
#include "relax/op/operands.h"
#include "relax/op/precision.h"
#include "tir/ir/stmt.h"

namespace kiln::relax {
namespace {

bool IsExtreme(Reduction reduction) { return reduction == Reduction::kMin || reduction == Reduction::kMax; }

te::Reducer ReducerOf(Reduction reduction) {
  switch (reduction) {
    case Reduction::kSum:
    case Reduction::kMean: return te::Reducer::kSum;
    case Reduction::kProduct: return te::Reducer::kProduct;
    case Reduction::kMin: return te::Reducer::kMin;
    case Reduction::kMax: return te::Reducer::kMax;
  }
  LOG(FATAL) << "unknown reduction";
}

// Divides the axes of an input into those that are reduced and those that stay.
class Division {
 public:
  Division(const Shape& shape, const std::vector<int>& axes, bool keep_dims)
      : is_reduced_(shape.size()), keep_dims_(keep_dims) {
    for (const int axis : axes) is_reduced_[axis] = true;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      (is_reduced_[axis] ? over_ : output_).push_back(shape[axis]);
      if (is_reduced_[axis] && keep_dims) output_.emplace_back(1);
    }
  }

  const Shape& output() const { return output_; }
  const Shape& over() const { return over_; }

  te::Indices Source(const te::Indices& index, const te::Indices& reduced) const {
    te::Indices source;
    auto next = index.begin();
    auto next_reduced = reduced.begin();
    for (const bool is_reduced : is_reduced_) {
      source.push_back(is_reduced ? *next_reduced++ : *next);
      if (!is_reduced || keep_dims_) ++next;
    }
    return source;
  }

 private:
  std::vector<bool> is_reduced_;
  bool keep_dims_;
  Shape output_, over_;
};

// The sum of narrow integers may overflow where their mean does not.
DType AccumulatorType(Reduction reduction, DType dtype) {
  if (dtype.is_bool()) return kUInt8;
  return reduction == Reduction::kMean && dtype.is_integer() && dtype.bits < 64 ? kInt64 : WorkingType(dtype);
}

template <class Running>
Buffer Accumulate(te::Builder& te, const Running& op, const Buffer& x, BinaryOp combine, int identity) {
  const Shape& shape = x->shape;
  const Buffer totals(std::string(Running::kName), WorkingType(x->dtype), shape);
  te::Indices loops;
  for (int i = 0; i < x.rank(); ++i) loops.push_back(Var(absl::StrCat("i", i)));

  const Expr step = loops[op.axis];
  const auto at = [&](const Expr& k) { return Replaced(loops, op.axis, op.reverse ? shape[op.axis] - 1 - k : k); };
  const Expr first = op.exclusive ? IntConst(totals->dtype, identity) : Widen(x[at(step)]);
  const Expr later = MakeBinary(combine, totals[at(step - 1)], Widen(x[at(op.exclusive ? step - 1 : step)]));
  tir::Stmt nest = tir::Store{totals, at(step), MakeIfThenElse(step > 0, later, first)};
  // An empty tensor may still have a huge outer extent, which must not be counted through.
  Expr has_elements = true;
  for (int i = x.rank() - 1; i > 0; --i) {
    nest = tir::For{Var::Of(loops[i]), shape[i], nest};
    has_elements = And(has_elements, shape[i] > 0);
  }
  nest = tir::For{Var::Of(loops[0]), MakeSelect(has_elements, shape[0], 0), nest};
  te.Emit(nest);
  return Convert(te, totals, x->dtype);
}

}  // namespace

std::string_view NameOf(Reduction reduction) {
  constexpr std::array<std::string_view, 5> kNames = {"sum", "mean", "product", "min", "max"};
  return kNames.at(static_cast<size_t>(reduction));
}

absl::StatusOr<TensorType> Reduce::Infer(const Types& inputs, InferContext& /*context*/) const {
  KILN_RETURN_IF_ERROR(RequireInputs(inputs, 1));
  KILN_RETURN_IF_ERROR(IsExtreme(reduction) ? RequireNotNarrow(inputs[0]) : RequireNumber(inputs[0]));
  KILN_RETURN_IF_ERROR(RequireDistinctAxes(inputs[0], axes));
  return TensorType{inputs[0].dtype, Division(inputs[0].shape, axes, keep_dims).output()};
}

Buffer Reduce::Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const {
  const Buffer& x = inputs[0];
  const Shape& shape = outputs[0].shape;
  if (axes.empty()) return te.Compute("copy", shape, [&](const te::Indices& i) { return x[i]; });

  const Division division(x->shape, axes, keep_dims);
  const DType accumulator = AccumulatorType(reduction, x->dtype);
  const bool is_mean = reduction == Reduction::kMean;
  const Buffer total = te.Reduce(
      is_mean ? "sum" : NameOf(reduction), ReducerOf(reduction), shape, division.over(),
      [&](const te::Indices& i, const te::Indices& r) { return MakeCast(accumulator, x[division.Source(i, r)]); });
  if (!is_mean) return Convert(te, total, x->dtype);
  const Expr count = CountAs(accumulator, Product(division.over()));
  return te.Compute("mean", shape, [&](const te::Indices& i) { return MakeCast(x->dtype, total[i] / count); });
}

absl::StatusOr<TensorType> ArgReduce::Infer(const Types& inputs, InferContext& context) const {
  KILN_RETURN_IF_ERROR(RequireInputs(inputs, 1));
  KILN_RETURN_IF_ERROR(RequireNumber(inputs[0]));
  KILN_RETURN_IF_ERROR(RequireAxis(inputs[0], axis));
  if (!IsExtreme(reduction)) return Error("a ", NameOf(reduction), " has no position");
  KILN_RETURN_IF_ERROR(context.Require(inputs[0].shape[axis] > 0, "an empty axis has no extreme"));
  return TensorType{kInt64, Division(inputs[0].shape, {axis}, keep_dims).output()};
}

Buffer ArgReduce::Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const {
  const Buffer& x = inputs[0];
  const Shape& shape = outputs[0].shape;
  const Division division(x->shape, {axis}, keep_dims);
  const auto element = [&](const te::Indices& i, const te::Indices& r) { return Widen(x[division.Source(i, r)]); };
  const Buffer extreme = te.Reduce(NameOf(reduction), ReducerOf(reduction), shape, division.over(), element);
  return te.Reduce("position", last ? te::Reducer::kMax : te::Reducer::kMin, shape, division.over(),
                   [&](const te::Indices& i, const te::Indices& r) {
                     const Expr value = element(i, r);
                     const Expr is_nan = x->dtype.is_float() ? Ne(value, value) : Expr(false);
                     return MakeSelect(Or(Eq(value, extreme[i]), is_nan), r[0], last ? Expr(0) : x->shape[axis]);
                   });
}

absl::StatusOr<TensorType> CumSum::Infer(const Types& inputs, InferContext& /*context*/) const {
  KILN_RETURN_IF_ERROR(RequireInputs(inputs, 1));
  KILN_RETURN_IF_ERROR(RequireNumber(inputs[0]));
  KILN_RETURN_IF_ERROR(RequireAxis(inputs[0], axis));
  return inputs[0];
}

Buffer CumSum::Lower(te::Builder& te, const Buffers& inputs, const Types& /*outputs*/) const {
  return Accumulate(te, *this, inputs[0], BinaryOp::kAdd, 0);
}

absl::StatusOr<TensorType> CumProd::Infer(const Types& inputs, InferContext& context) const {
  return CumSum{axis}.Infer(inputs, context);
}

Buffer CumProd::Lower(te::Builder& te, const Buffers& inputs, const Types& /*outputs*/) const {
  return Accumulate(te, *this, inputs[0], BinaryOp::kMul, 1);
}

}  // namespace kiln::relax
