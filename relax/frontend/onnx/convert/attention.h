#pragma once

// What the attention operators share. Heads are laid out as (batch, head, position, feature).

#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "relax/frontend/onnx/convert/operation.h"

namespace kiln::relax::onnx {

// From and to (batch, position, head * feature).
Tensor SplitHeads(Operation& node, const Tensor& x, const Expr& heads);
Tensor MergeHeads(const Tensor& x);

// Neighbouring heads of the query share a head of the key and the value if those have fewer.
struct Heads {
  Tensor query, key, value;

  absl::Status status() const;
};

// From scores to weights, both (batch, head, query position, key position).
using Weigh = absl::FunctionRef<Tensor(const Tensor& scores)>;

// weigh(scale * query @ key^T) @ value. The scores have at least 32 bits, and the default scale is 1 / sqrt(features).
Tensor Attend(Operation& node, const Heads& heads, std::optional<double> scale, Weigh weigh);

}  // namespace kiln::relax::onnx
