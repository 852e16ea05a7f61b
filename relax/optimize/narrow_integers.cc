#include "relax/optimize/narrow_integers.h"

#include <algorithm>
#include <optional>

#include "absl/container/flat_hash_set.h"
#include "ir/expr/build.h"
#include "relax/analysis/queries.h"
#include "relax/op/axes.h"
#include "relax/op/elementwise.h"
#include "relax/op/integer_products.h"
#include "relax/op/matmul.h"
#include "relax/op/reduce.h"
#include "relax/op/requantize.h"
#include "relax/optimize/codes.h"
#include "relax/optimize/emit.h"
#include "relax/optimize/use_winograd.h"

namespace kiln::relax {
namespace {

constexpr int64_t kExactInFloat32 = 1 << 24;
constexpr int64_t kMostWinogradTerms = INT32_MAX / (4 * UINT8_MAX * -INT8_MIN);  // Its sums are four times too large.

// Of 8 or 16 bits.
int64_t LargestMagnitude(const Array& weights) {
  if (IsByte(weights.dtype())) return UINT8_MAX;
  int largest = 0;
  for (const int16_t weight : weights.values<int16_t>()) largest = std::max(largest, std::abs(weight));
  return largest;
}

bool FitsInt8(const Array& weights) {
  const auto fits = [](int16_t weight) { return weight >= INT8_MIN && weight <= INT8_MAX; };
  return weights.dtype() == kInt8 ||
         (weights.dtype() == kInt16 && std::ranges::all_of(weights.values<int16_t>(), fits));
}

bool IsExactInFloat32(const Builder& builder, const Value& value) {
  const Array* constant = builder.ConstantOf(value);
  const auto is_exact = [](int32_t element) { return element >= -kExactInFloat32 && element <= kExactInFloat32; };
  return constant != nullptr && std::ranges::all_of(constant->values<int32_t>(), is_exact);
}

class ProductNarrower {
 public:
  explicit ProductNarrower(IntegerUnits units) : units_(units) {}

  std::optional<Value> operator()(Builder& builder, const Binding& binding) {
    if (binding.op.Is<Conv>() || binding.op.Is<Matmul>()) return Narrow(builder, binding);
    if (binding.op.Is<AsType>() && binding.outputs[0].dtype() == kFloat32) return StayFloat(builder, binding.inputs[0]);
    return JoinOffsets(builder, binding);
  }

 private:
  std::optional<Value> Narrow(Builder& builder, const Binding& product) {
    const std::optional<Centered> data = FindCentered(builder, product.inputs[0]);
    Value weights = product.inputs[1];
    if (!data || product.outputs[0].dtype() != kInt32 || !(IsByte(weights.dtype()) || weights.dtype() == kInt16))
      return std::nullopt;
    const Array* known = builder.ConstantOf(weights);
    const auto* conv = product.op.As<Conv>();
    if (conv != nullptr && known != nullptr && SuitsFloats(*known)) {
      const Value sums =
          builder.Apply(*conv, {EmitCentered(builder, *data, kFloat32), EmitAsType(builder, weights, kFloat32)});
      return *float_sums_.insert(EmitAsType(builder, sums, kInt32)).first;
    }
    const bool are_bytes = known != nullptr && FitsInt8(*known);
    if (are_bytes) weights = EmitAsType(builder, weights, kInt8);
    if (conv != nullptr && are_bytes && !units_.takes_bytes &&
        Product(Part(weights.shape(), 1)).AsInt() <= kMostWinogradTerms) {
      const Value centered = EmitCentered(builder, *data, kInt16);
      if (auto sums = TryWinograd(builder, *conv, centered, weights, product.outputs[0].shape())) return sums;
    }
    const Op op = conv != nullptr ? Op(IntegerConv{*conv}) : Op(IntegerMatmul());
    const bool has_one_zero = !data->zero || IsOneElement(data->zero->shape());
    if (!units_.takes_bytes || known == nullptr || !has_one_zero || weights.rank() < 2)
      return builder.Apply(op, {EmitCentered(builder, *data, kInt16), weights});

    Values inputs = {EmitRemaps(builder, data->codes, data->remaps), weights};
    if (!data->zero) return builder.Apply(op, inputs);
    const Value zero = EmitReshape(builder, *data->zero, {});
    if (conv != nullptr) inputs.push_back(EmitAsType(builder, zero, data->codes.dtype()));
    const Value minus_zero = EmitFn(builder, Fn::kNegate, {zero});
    const Value offsets = EmitFn(builder, Fn::kMul, {SumsOf(builder, weights, product), minus_zero});
    return *offset_sums_.insert(EmitFn(builder, Fn::kAdd, {builder.Apply(op, inputs), offsets})).first;
  }

  // Words are made of neighbouring channels, which a depthwise convolution and the colours of an image lack.
  bool SuitsFloats(const Array& weights) const {
    if (!units_.has_fast_floats || weights.size() == 0 || weights.shape()[1] % 2 == 0) return false;
    return weights.size() / weights.shape()[0] * LargestMagnitude(weights) <= kExactInFloat32 / UINT8_MAX;
  }

  // For each output channel.
  static Value SumsOf(Builder& builder, const Value& weights, const Binding& product) {
    const int rank = weights.rank();
    Reduce sum = {Reduction::kSum, {rank - 2}, product.inputs[0].rank() > 1 && rank > 2};
    if (product.op.Is<Conv>()) sum = {Reduction::kSum, {}};
    for (int axis = 1; axis < rank && product.op.Is<Conv>(); ++axis) sum.axes.push_back(axis);
    return builder.Apply(sum, {EmitAsType(builder, weights, kInt32)});
  }

  // (sums + offsets) + bias  =>  sums + (offsets + bias)
  std::optional<Value> JoinOffsets(Builder& builder, const Binding& binding) const {
    if (!Applies(binding, Fn::kAdd) || !offset_sums_.contains(binding.inputs[0])) return std::nullopt;
    if (builder.ConstantOf(binding.inputs[1]) == nullptr) return std::nullopt;
    const Values& terms = builder.Producer(binding.inputs[0])->inputs;
    return EmitFn(builder, Fn::kAdd, {terms[0], EmitFn(builder, Fn::kAdd, {terms[1], binding.inputs[1]})});
  }

  // Two exact floats add up to their sum rounded once, as converting that would.
  std::optional<Value> StayFloat(Builder& builder, const Value& sums) const {
    const Binding* producer = builder.Producer(sums);
    if (float_sums_.contains(sums)) return producer->inputs[0];
    if (producer == nullptr || !Applies(*producer, Fn::kAdd) || !float_sums_.contains(producer->inputs[0]) ||
        !IsExactInFloat32(builder, producer->inputs[1])) {
      return std::nullopt;
    }
    return EmitFn(builder, Fn::kAdd,
                  {*StayFloat(builder, producer->inputs[0]), EmitAsType(builder, producer->inputs[1], kFloat32)});
  }

  IntegerUnits units_;
  absl::flat_hash_set<Value> float_sums_, offset_sums_;
};

Value EmitOffset(Builder& builder, const Value& value, int64_t offset) {
  if (offset == 0) return value;
  const Value constant = EmitScalar(builder, kFloat32, static_cast<double>(offset));
  return EmitFn(builder, Fn::kAdd, {value, EmitAsType(builder, constant, value.dtype())});
}

class CodeNarrower {
 public:
  explicit CodeNarrower(IntegerUnits units) : units_(units) {}

  std::optional<Value> operator()(Rewriter& rewriter, const Binding& binding) {
    if (const std::optional<Rounded> rounded = FindRounded(rewriter, binding))
      return Round(rewriter, binding, *rounded);
    const auto known = binding.inputs.empty() ? steps_.end() : steps_.find(binding.inputs[0]);
    if (known == steps_.end()) return std::nullopt;
    const auto [steps, zero] = known->second;
    const Value& output = binding.outputs[0];
    if (Widens(binding) && IsByte(binding.inputs[0].dtype())) {
      Value wide = EmitOffset(rewriter, EmitAsType(rewriter, steps, output.dtype()), zero);
      if (zero != 0) steps_[wide] = {rewriter.Producer(wide)->inputs[0], zero};
      return wide;
    }
    const bool centres = Applies(binding, Fn::kSub) && KnownScalar(rewriter, binding.inputs[1]) == zero;
    return centres && steps.type() == output.type() ? std::optional(steps) : std::nullopt;
  }

 private:
  struct Steps {
    Value value;  // The codes less their zero point.
    int64_t zero;
  };

  static bool Widens(const Binding& binding) {
    const DType dtype = binding.op.Is<AsType>() ? binding.outputs[0].dtype() : kBool;
    return dtype == kFloat32 || dtype == kInt16 || dtype == kInt32;
  }

  Value Round(Rewriter& rewriter, const Binding& binding, const Rounded& rounded) {
    const Value& codes = binding.outputs[0];
    const absl::Span<const Binding* const> users = rewriter.original().Consumers(codes);
    const bool is_only_widened = !rewriter.original().IsResult(codes) &&
                                 std::ranges::all_of(users, [](const Binding* user) { return Widens(*user); });
    const bool stays_float =
        is_only_widened && users.size() == 1 && users[0]->outputs[0].dtype() == kFloat32 && units_.has_fast_floats;
    const bool stays_wide = stays_float || (is_only_widened && !units_.takes_bytes);
    const int64_t low = (codes.dtype().is_signed() ? INT8_MIN : 0) - rounded.zero;
    const DType dtype = stays_float ? kFloat32 : stays_wide ? kInt16 : kInt32;
    const Value steps = rewriter.Apply(RoundInto{dtype, low, low + UINT8_MAX, -rounded.zero}, {rounded.x});
    Value narrow = EmitAsType(rewriter, EmitOffset(rewriter, steps, rounded.zero), codes.dtype());
    if (stays_wide) steps_[narrow] = {steps, rounded.zero};
    return narrow;
  }

  IntegerUnits units_;
  absl::flat_hash_map<Value, Steps> steps_;  // Of codes, and of wider copies of them.
};

}  // namespace

Function NarrowProducts(const Function& function, IntegerUnits units) {
  ProductNarrower narrower(units);
  return RewriteValues(function, [&](Builder& builder, const Binding& binding) { return narrower(builder, binding); });
}

Function NarrowCodes(const Function& function, IntegerUnits units) {
  CodeNarrower narrower(units);
  return RewriteValues(function,
                       [&](Rewriter& rewriter, const Binding& binding) { return narrower(rewriter, binding); });
}

}  // namespace kiln::relax
