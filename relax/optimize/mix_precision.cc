#include "relax/optimize/mix_precision.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <span>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "relax/ir/core_ops.h"
#include "relax/ir/rewrite.h"
#include "relax/op/conv.h"
#include "relax/op/elementwise.h"
#include "relax/op/matmul.h"
#include "relax/op/movement.h"

namespace kiln::relax {
namespace {

constexpr double kLargestFloat16 = 65504;
constexpr double kLeastPreciseFloat16 = 0x1p-14;

bool IsMove(const Op& op) { return op.Is<Reshape>() || op.Is<Transpose>() || op.Is<Slice>(); }

class Mixer {
 public:
  Mixer(const Function& function, DType half) : half_(half) {
    absl::flat_hash_set<Value> out_of_range;
    for (const Binding& binding : function.bindings) {
      if (const auto* constant = binding.op.As<Constant>(); constant && !Fits(constant->value))
        out_of_range.insert(binding.outputs[0]);
    }
    for (const Binding& binding : std::views::reverse(function.bindings)) {
      const bool is_product =
          (binding.op.Is<Matmul>() || binding.op.Is<Conv>() || binding.op.Is<ConvTranspose>()) &&
          binding.outputs[0].dtype() == kFloat32 &&
          std::ranges::none_of(binding.inputs, [&](const Value& input) { return out_of_range.contains(input); });
      if (is_product) products_.insert(binding.outputs[0]);
      if (is_product || (IsMove(binding.op) && factors_.contains(binding.outputs[0])))
        factors_.insert(binding.inputs.begin(), binding.inputs.end());
    }
  }

  Replacement Mix(Rewriter& rewriter, const Binding& binding) {
    if (binding.outputs.size() != 1 || binding.op.Is<Constant>() || binding.op.Is<CallTir>()) return std::nullopt;
    const Value& output = binding.outputs[0];
    Values inputs = binding.inputs;
    if (products_.contains(output) || (IsMove(binding.op) && halves_.contains(inputs[0]))) {
      for (Value& input : inputs) input = Narrowed(rewriter, input);
      return Values{Widened(rewriter, rewriter.Apply(binding.op, inputs))};
    }
    // A conversion with one user is fused into it.
    for (Value& input : inputs) input = halves_.contains(input) ? Widened(rewriter, halves_.at(input)) : input;
    const bool is_rounded = factors_.contains(output) && !IsMove(binding.op) && !rewriter.original().IsResult(output);
    if (!is_rounded && inputs == binding.inputs) return std::nullopt;
    const Value result = output.Fresh();
    rewriter.Append({binding.op, inputs, {result}, binding.sources});
    return Values{is_rounded ? Widened(rewriter, Narrowed(rewriter, result)) : result};
  }

 private:
  bool Fits(const Array& array) const {
    if (half_ != kFloat16 || array.dtype() != kFloat32) return true;
    const auto* elements = reinterpret_cast<const float*>(array.data());
    float largest = 0;
    for (const float element : std::span(elements, array.size())) largest = std::max(largest, std::abs(element));
    return largest == 0 || (largest >= kLeastPreciseFloat16 && largest <= kLargestFloat16);
  }

  Value Narrowed(Rewriter& rewriter, const Value& value) {
    if (const auto known = halves_.find(value); known != halves_.end()) return known->second;
    const auto [converted, is_new] = converted_.try_emplace(value);
    if (is_new) converted->second = rewriter.Apply(AsType{half_}, {value});
    return converted->second;
  }

  Value Widened(Rewriter& rewriter, Value half) {
    Value wide = rewriter.Apply(AsType{kFloat32}, {half});
    halves_[wide] = std::move(half);
    return wide;
  }

  DType half_;
  absl::flat_hash_set<Value> products_, factors_;  // Of the original. A factor may be one only after moves.
  absl::flat_hash_map<Value, Value> halves_;       // What each widened value was.
  absl::flat_hash_map<Value, Value> converted_;    // The halves of values that also exist as they were.
};

}  // namespace

Function MixPrecision(const Function& function, DType half) {
  Mixer mixer(function, half);
  return Rewrite(function, [&](Rewriter& rewriter, const Binding& binding) { return mixer.Mix(rewriter, binding); });
}

}  // namespace kiln::relax
