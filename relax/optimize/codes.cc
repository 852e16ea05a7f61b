#include "relax/optimize/codes.h"

#include <algorithm>
#include <cmath>

#include "ir/expr/build.h"
#include "relax/analysis/queries.h"
#include "relax/ir/core_ops.h"
#include "relax/op/elementwise.h"
#include "relax/op/movement.h"
#include "relax/optimize/emit.h"

namespace kiln::relax {
namespace {

constexpr size_t kMostRemaps = 8;

// The value before the transposes and reshapes that give `value`, which are put in front of `remaps`.
Value BeforeRemaps(const Builder& builder, Value value, std::vector<Op>& remaps) {
  for (const Binding* step = builder.Producer(value); step != nullptr; step = builder.Producer(value)) {
    if (remaps.size() == kMostRemaps || !(step->op.Is<Transpose>() || step->op.Is<Reshape>())) break;
    remaps.insert(remaps.begin(), step->op);
    value = step->inputs[0];
  }
  return value;
}

const Binding* ProducerApplying(const Builder& builder, const Value& value, Fn fn) {
  const Binding* producer = builder.Producer(value);
  return producer != nullptr && Applies(*producer, fn) ? producer : nullptr;
}

std::optional<Value> BytesBehind(const Builder& builder, const Value& value) {
  const bool holds_any_byte = value.dtype() == kFloat32 || (value.dtype().is_signed() && value.dtype().bits >= 16);
  if (builder.ProducerOp<AsType>(value) == nullptr || !holds_any_byte) return std::nullopt;
  const Value& source = builder.Producer(value)->inputs[0];
  return IsByte(source.dtype()) ? std::optional(source) : std::nullopt;
}

bool Holds(DType dtype, double value) {
  return std::abs(value) <= UINT8_MAX && value == std::floor(value) &&
         WrapInteger(dtype, static_cast<int64_t>(value)) == static_cast<int64_t>(value);
}

bool IsZeroPointOf(const Builder& builder, const Value& zero, const Value& codes) {
  if (const std::optional<double> known = KnownScalar(builder, zero)) return Holds(codes.dtype(), *known);
  const std::optional<Value> bytes = BytesBehind(builder, zero);
  return bytes && bytes->dtype() == codes.dtype();
}

}  // namespace

bool IsByte(DType dtype) { return dtype == kInt8 || dtype == kUInt8; }

std::optional<double> KnownScalar(const Builder& builder, const Value& value) {
  std::vector<Op> ignored;
  const Value source = BeforeRemaps(builder, BytesBehind(builder, value).value_or(value), ignored);
  return ScalarOf(builder, source);
}

std::optional<Centered> FindCentered(const Builder& builder, const Value& value) {
  std::vector<Op> remaps;
  const Value source = BeforeRemaps(builder, value, remaps);
  const Binding* difference = ProducerApplying(builder, source, Fn::kSub);
  const std::optional<Value> codes = BytesBehind(builder, difference != nullptr ? difference->inputs[0] : source);
  if (!codes || codes->shape() != source.shape()) return std::nullopt;
  if (difference == nullptr) return Centered{*codes, std::nullopt, remaps};
  const Value& zero = difference->inputs[1];
  return IsZeroPointOf(builder, zero, *codes) ? std::optional(Centered{*codes, zero, remaps}) : std::nullopt;
}

std::optional<Dequantized> FindDequantized(const Builder& builder, const Value& value) {
  std::vector<Op> remaps;
  const Binding* product = ProducerApplying(builder, BeforeRemaps(builder, value, remaps), Fn::kMul);
  if (product == nullptr || value.dtype() != kFloat32) return std::nullopt;
  std::optional<Centered> centered = FindCentered(builder, product->inputs[0]);
  if (!centered || !centered->remaps.empty() || centered->codes.shape() != product->outputs[0].shape())
    return std::nullopt;
  centered->remaps = remaps;
  return Dequantized{*centered, product->inputs[1]};
}

std::optional<Rounded> FindRounded(const Builder& builder, const Binding& binding) {
  if (!binding.op.Is<AsType>() || binding.inputs[0].dtype() != kFloat32) return std::nullopt;
  const Value& codes = binding.outputs[0];
  const Binding* sum = ProducerApplying(builder, binding.inputs[0], Fn::kAdd);
  const Binding* rounding = ProducerApplying(builder, sum != nullptr ? sum->inputs[0] : binding.inputs[0], Fn::kRound);
  const std::optional<double> zero = sum != nullptr ? KnownScalar(builder, sum->inputs[1]) : 0;
  if (!IsByte(codes.dtype()) || rounding == nullptr || !zero || !Holds(codes.dtype(), *zero)) return std::nullopt;
  if (rounding->inputs[0].shape() != codes.shape()) return std::nullopt;
  return Rounded{rounding->inputs[0], static_cast<int64_t>(*zero)};
}

Value EmitRemaps(Builder& builder, Value value, const std::vector<Op>& remaps) {
  for (const Op& remap : remaps) value = builder.Apply(remap, {value});
  return value;
}

Value EmitCentered(Builder& builder, const Centered& centered, DType dtype) {
  Value value = EmitAsType(builder, centered.codes, dtype);
  if (const std::optional<Value>& zero = centered.zero)
    value = EmitFn(builder, Fn::kSub, {value, EmitAsType(builder, BytesBehind(builder, *zero).value_or(*zero), dtype)});
  return EmitRemaps(builder, value, centered.remaps);
}

}  // namespace kiln::relax
