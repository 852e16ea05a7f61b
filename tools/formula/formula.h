// Amounts that an artifact states in terms of its inputs' extents, in postfix: `2 $0.1 * 7 +` is twice the extent of
// axis 1 of input 0, plus 7. The operators are + - * min max, and // and %, which round down.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "ir/expr/expr.h"

namespace kiln {

struct InputAxis {
  int input, axis;
};

// Empty if `amount` has other variables or operations.
std::string WriteFormula(const Expr& amount, const absl::flat_hash_map<Var, InputAxis>& extents);

// Nothing if the formula is malformed or needs an extent that there is not, or if its value is no count.
std::optional<int64_t> EvaluateFormula(std::string_view formula,
                                       absl::FunctionRef<std::optional<int64_t>(InputAxis)> extent_of);

}  // namespace kiln
