#include "relax/frontend/tflite/convert/operation.h"

#include <algorithm>

namespace kiln::relax::tflite {

Tensor Operation::Input(int index) const {
  return HasInput(index) ? Wrap(inputs_[index]) : Tensor(Error("input ", index, " is missing"));
}

absl::StatusOr<std::vector<Expr>> Operation::Numbers(int index) const {
  KILN_RETURN_IF_ERROR(Input(index).status());
  const Value& value = inputs_[index];
  if (value.dtype() != kInt32 && value.dtype() != kInt64)
    return Error("input ", index, " must hold int32 or int64, but is ", value.type());
  const std::optional<int64_t> count = value.type().StaticSize();
  if (!count || *count > int64_t{2 * kMostAxes} + output_count())
    return Unsupported("input ", index, " must be a short list of a fixed length, but is ", value.type());
  return emitter_.IntegersOf(value);
}

absl::StatusOr<std::vector<Expr>> Operation::Sizes(int index) const {
  KILN_ASSIGN_OR_RETURN(std::vector<Expr> sizes, Numbers(index));
  // TFLite's kernels take them as int32, and beyond that they only say "to the end".
  for (Expr& size : sizes) {
    if (const std::optional<int64_t> known = size.AsInt()) size = std::clamp<int64_t>(*known, INT32_MIN, INT32_MAX);
  }
  return sizes;
}

absl::StatusOr<std::vector<int64_t>> Operation::Ints(int index) const {
  KILN_ASSIGN_OR_RETURN(const std::vector<Expr> sizes, Sizes(index));
  const std::optional<std::vector<int64_t>> known = StaticShape(sizes);
  if (!known) return Unsupported("input ", index, " must be known when compiling");
  return *known;
}

absl::StatusOr<std::vector<int>> Operation::Axes(int index, int rank) const {
  KILN_ASSIGN_OR_RETURN(const std::vector<int64_t> given, Ints(index));
  std::vector<int> axes;
  for (const int64_t axis : given) {
    KILN_ASSIGN_OR_RETURN(axes.emplace_back(), ResolveAxis(axis, rank));
  }
  return axes;
}

absl::StatusOr<int> Operation::Axis(int index, int rank) const {
  KILN_ASSIGN_OR_RETURN(const std::vector<int> axes, Axes(index, rank));
  if (axes.size() != 1) return Error("input ", index, " must name one axis, not ", axes.size());
  return axes[0];
}

absl::Status Operation::RequireRank(int index, int rank) const {
  KILN_RETURN_IF_ERROR(Input(index).status());
  if (inputs_[index].rank() == rank) return absl::OkStatus();
  return Error("input ", index, " must have rank ", rank, ", but is ", inputs_[index].type());
}

absl::Status Operation::Require(const Expr& condition, std::string message, std::vector<Expr> details) const {
  return emitter_.builder().Require(condition, std::move(message), std::move(details));
}

absl::StatusOr<int> ResolveAxis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) return Error("axis ", axis, " is out of range for rank ", rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

}  // namespace kiln::relax::tflite
