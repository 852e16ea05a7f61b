#include "relax/op/operands.h"

#include <cmath>
#include <cstddef>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "ir/expr/build.h"
#include "ir/expr/print.h"
#include "ir/math/conversions.h"
#include "ir/node/status.h"

namespace kiln::relax {

absl::Status RequireInputs(const Types& inputs, size_t least, size_t most) {
  if (inputs.size() < least) return Error("got ", inputs.size(), " inputs but needs ", least);
  if (inputs.size() > most) return Error("got ", inputs.size(), " inputs but takes no more than ", most);
  return absl::OkStatus();
}

absl::Status RequireInputs(const Types& inputs, size_t count) { return RequireInputs(inputs, count, count); }

absl::Status RequireSameDType(absl::Span<const TensorType> inputs) {
  for (const TensorType& input : inputs) {
    if (input.dtype != inputs[0].dtype) return Error("the element types of ", inputs[0], " and ", input, " differ");
  }
  return absl::OkStatus();
}

absl::Status RequireFloat(const TensorType& input) {
  return input.dtype.is_float() ? absl::OkStatus() : Error("needs floats but got ", input);
}

absl::Status RequireNumber(const TensorType& input) {
  KILN_RETURN_IF_ERROR(RequireNotNarrow(input));
  return input.dtype.is_float() || input.dtype.is_integer() ? absl::OkStatus() : Error("needs numbers but got ", input);
}

absl::Status RequireNotNarrow(const TensorType& input) {
  return IsNarrow(input.dtype) ? Error("cannot compute with ", input, ": convert it first") : absl::OkStatus();
}

absl::Status RequireFactors(const Types& inputs) {
  KILN_RETURN_IF_ERROR(RequireInputs(inputs, 2));
  for (const TensorType& input : inputs) KILN_RETURN_IF_ERROR(RequireNumber(input));
  const DType first = inputs[0].dtype, second = inputs[1].dtype;
  return first.is_signed() && second.is_integer() && second.bits < first.bits ? absl::OkStatus()
                                                                              : RequireSameDType(inputs);
}

absl::Status RequireTensor(const TensorType& input, std::string_view name, DType dtype, int rank) {
  if (input.dtype == dtype && input.rank() == rank) return absl::OkStatus();
  return Error(name, " must be ", dtype, " of rank ", rank, ", not ", input);
}

absl::Status RequireRankAtLeast(const TensorType& input, int rank) {
  return input.rank() >= rank ? absl::OkStatus() : Error("needs a rank of at least ", rank, " but got ", input);
}

absl::Status RequireAxis(const TensorType& input, int axis) {
  return axis >= 0 && axis < input.rank() ? absl::OkStatus() : Error(input, " has no axis ", axis);
}

absl::Status RequireDistinctAxes(const TensorType& input, const std::vector<int>& axes) {
  std::vector<bool> seen(input.rank());
  for (const int axis : axes) {
    KILN_RETURN_IF_ERROR(RequireAxis(input, axis));
    if (seen[axis]) return Error("axis ", axis, " is named twice");
    seen[axis] = true;
  }
  return absl::OkStatus();
}

absl::Status RequireOnePerAxis(const TensorType& input, std::string_view name, size_t size) {
  if (size == input.shape.size()) return absl::OkStatus();
  return Error("`", name, "` has ", size, " entries but ", input, " has rank ", input.rank());
}

absl::Status RequireShape(const TensorType& input, std::string_view name, const Shape& shape, InferContext& context) {
  Expr fits = input.shape.size() == shape.size();
  for (size_t axis = 0; axis < shape.size() && axis < input.shape.size(); ++axis) {
    fits = And(fits, Eq(input.shape[axis], shape[axis]));
  }
  return context.Require(
      fits, EscapeMessage(absl::StrCat(name, " are ", input, " but must have the shape ", ShapeToString(shape))));
}

absl::Status RequireExtents(const Shape& shape, InferContext& context) {
  for (const Expr& extent : shape) {
    KILN_RETURN_IF_ERROR(context.Require(extent >= 0, "the output would have a negative extent, {}", {extent}));
  }
  return absl::OkStatus();
}

absl::Status RequireProductFits(const Expr& a, const Expr& b) {
  // Short of the limit, since pads and offsets are added to it.
  constexpr double kLargest = 0x1p62;
  const double product = static_cast<double>(a.AsInt().value_or(1)) * static_cast<double>(b.AsInt().value_or(1));
  return std::abs(product) <= kLargest ? absl::OkStatus() : Error("the product of ", a, " and ", b, " is too large");
}

}  // namespace kiln::relax
