#pragma once

// The demands that type rules make of their inputs and attributes.

#include <cstddef>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "relax/ir/infer.h"
#include "relax/ir/type.h"

namespace kiln::relax {

absl::Status RequireInputs(const Types& inputs, size_t least, size_t most);
absl::Status RequireInputs(const Types& inputs, size_t count);

absl::Status RequireSameDType(absl::Span<const TensorType> inputs);
absl::Status RequireFloat(const TensorType& input);
absl::Status RequireNumber(const TensorType& input);
absl::Status RequireNotNarrow(const TensorType& input);
absl::Status RequireRankAtLeast(const TensorType& input, int rank);
absl::Status RequireTensor(const TensorType& input, std::string_view name, DType dtype, int rank);

// Two tensors of numbers of one type, except that quantised weights may be shorter integers than signed data.
absl::Status RequireFactors(const Types& inputs);

absl::Status RequireAxis(const TensorType& input, int axis);
absl::Status RequireDistinctAxes(const TensorType& input, const std::vector<int>& axes);

// That the attribute `name`, a list of `size` entries, has one for each axis.
absl::Status RequireOnePerAxis(const TensorType& input, std::string_view name, size_t size);

// `name` is a plural, such as "the updates".
absl::Status RequireShape(const TensorType& input, std::string_view name, const Shape& shape, InferContext& context);

absl::Status RequireExtents(const Shape& shape, InferContext& context);

// Literals wrap when they are multiplied, which would make a wrong shape look right.
absl::Status RequireProductFits(const Expr& a, const Expr& b);

}  // namespace kiln::relax
