#pragma once

// Finds the 8-bit codes behind a wider value.

#include <optional>
#include <vector>

#include "relax/ir/builder.h"

namespace kiln::relax {

// remaps(codes - zero)
struct Centered {
  Value codes;
  std::optional<Value> zero = std::nullopt;  // Of any type, with values that the codes' type holds.
  std::vector<Op> remaps = {};               // In the order in which they apply.
};

// remaps((codes - zero) * scale), in float32.
struct Dequantized {
  Centered centered;
  Value scale;
};

// round(x) + zero, saturated to 8 bits.
struct Rounded {
  Value x;
  int64_t zero = 0;
};

bool IsByte(DType dtype);

// The only element of a constant, which may yet be converted and reshaped.
std::optional<double> KnownScalar(const Builder& builder, const Value& value);

std::optional<Centered> FindCentered(const Builder& builder, const Value& value);
std::optional<Dequantized> FindDequantized(const Builder& builder, const Value& value);

// If `binding` makes codes.
std::optional<Rounded> FindRounded(const Builder& builder, const Binding& binding);

Value EmitRemaps(Builder& builder, Value value, const std::vector<Op>& remaps);
Value EmitCentered(Builder& builder, const Centered& centered, DType dtype);

}  // namespace kiln::relax
