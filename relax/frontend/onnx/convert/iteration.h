#pragma once

// What the converters of branches, loops and containers share.

#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "relax/frontend/onnx/convert/converter.h"
#include "relax/ir/host_ops.h"

namespace kiln::relax::onnx {

const Graph& SubgraphOf(Operation& node, std::string_view attribute);

absl::StatusOr<Values> ValuesOf(const std::vector<Tensor>& tensors);
std::vector<Tensor> TensorsOf(const Operation& node, const Values& values);

// The only element of a tensor of bools.
absl::StatusOr<Expr> ConditionOf(Operation& node, const Tensor& tensor);

// For what may be negative and is checked later, such as a position.
inline constexpr ReadSizes kAnyInteger = {.min = -kLargestSize, .clamp = true};

// Requires that the input is a vector of `batch` lengths, none of them beyond `longest`.
absl::Status RequireLengths(Operation& node, int index, const Expr& batch, const Expr& longest);

// The slice that one iteration of a loop over `axis` takes, in which that axis has extent 1.
Tensor StepOf(const Tensor& x, int axis, const Expr& index);

// The rank to ask of a tensor in `container`: nothing if its type tells, and else the declared one.
absl::StatusOr<std::optional<int>> RankToExpect(const Value& container, std::optional<int> declared);

}  // namespace kiln::relax::onnx
