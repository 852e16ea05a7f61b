#include "relax/optimize/steps.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <ranges>

#include "relax/analysis/queries.h"
#include "relax/ir/graph.h"
#include "relax/op/resize.h"
#include "relax/op/roi.h"
#include "relax/op/sample.h"

namespace kiln::relax {
namespace {

bool AppliesAnyOf(const Binding& binding, std::initializer_list<Fn> fns) {
  return std::ranges::any_of(fns, [&](Fn fn) { return Applies(binding, fn); });
}

// Whether `value` tends to zero as `x` does.
bool VanishesWith(const Graph& graph, Value value, const Value& x) {
  constexpr int kLongestFormula = 3;
  for (int length = 0; length < kLongestFormula && value != x; ++length) {
    const Binding* producer = graph.Producer(value);
    if (producer == nullptr || !AppliesAnyOf(*producer, {Fn::kMul, Fn::kDiv, Fn::kExpm1})) return false;
    if (Applies(*producer, Fn::kDiv) && graph.ConstantOf(producer->inputs[1]) == nullptr) return false;
    value = producer->inputs[0];
  }
  return value == x;
}

// The comparison in `x < 0 ? x * slope : x` and its like, whose two sides meet.
bool OnlyBends(const Graph& graph, const Binding& binding) {
  if (!Applies(binding, Fn::kLess) || graph.IsResult(binding.outputs[0])) return false;
  const Value& x = binding.inputs[0];
  const Array* threshold = graph.ConstantOf(binding.inputs[1]);
  if (threshold == nullptr || threshold->size() != 1 || threshold->FloatAt(0) != 0) return false;
  return std::ranges::all_of(graph.Consumers(binding.outputs[0]), [&](const Binding* choice) {
    return Applies(*choice, Fn::kWhere) && VanishesWith(graph, choice->inputs[1], x) &&
           VanishesWith(graph, choice->inputs[2], x);
  });
}

// These round coordinates that come from their operands, if only to tell inside from outside.
bool ChoosesPixels(const Binding& binding) {
  const Op& op = binding.op;
  if (const auto* sample = op.As<Sample>()) return sample->interpolation == Interpolation::kNearest;
  return op.Is<RoiAlign>() || op.Is<RoiMaxPool>() || (op.Is<Resize>() && binding.inputs.size() > 1);
}

bool IsStep(const Graph& graph, const Binding& binding) {
  const auto is_discrete = [](const Value& output) { return !output.dtype().is_float(); };
  if (std::ranges::any_of(binding.outputs, is_discrete)) return !OnlyBends(graph, binding);
  return ChoosesPixels(binding) ||
         AppliesAnyOf(binding, {Fn::kFloor, Fn::kCeil, Fn::kRound, Fn::kSign, Fn::kMod, Fn::kFloorMod}) ||
         AppliesAnyOf(binding, {Fn::kAsin, Fn::kAcos, Fn::kAcosh, Fn::kAtanh});  // These step to NaN at 1.
}

bool SumsInexactly(const Graph& graph, const Binding& binding) {
  if (!IsContraction(binding.op) || binding.outputs[0].rank() == 0) return false;
  const Array* weights = graph.ConstantOf(binding.inputs[1]);
  if (weights == nullptr) return false;
  const bool has_several_terms = weights->size() > binding.outputs[0].shape().back().AsInt().value_or(1);
  return has_several_terms && LooksLearned(*weights);
}

}  // namespace

bool LooksLearned(const Array& weights) {
  const int64_t sampled = std::min<int64_t>(weights.size(), 4096);
  int64_t long_fractions = 0;
  for (int64_t i = 0; i < sampled; ++i) {
    const double scaled = weights.FloatAt(i) * 256;
    if (scaled != std::floor(scaled)) ++long_fractions;
  }
  return long_fractions * 2 > sampled;
}

absl::flat_hash_set<Value> FindValuesBeforeSteps(const Function& function) {
  const Graph graph(function);
  absl::flat_hash_set<Value> found;
  // A region cannot see what becomes of its results.
  for (const Result& result : function.results) {
    if (function.name.empty()) found.insert(result.value);
  }
  const auto is_found = [&](const Value& value) { return found.contains(value); };
  for (const Binding& binding : std::views::reverse(function.bindings)) {
    for (const Function& region : binding.regions) {
      const absl::flat_hash_set<Value> inside = FindValuesBeforeSteps(region);
      for (size_t i = 0; i < region.params.size(); ++i) {
        if (inside.contains(region.params[i])) found.insert(binding.inputs[i]);
      }
    }
    if (IsStep(graph, binding) || (std::ranges::any_of(binding.outputs, is_found) && !SumsInexactly(graph, binding))) {
      found.insert(binding.inputs.begin(), binding.inputs.end());
    } else if (Applies(binding, Fn::kPow)) {
      found.insert(binding.inputs[1]);  // A negative base has only whole powers.
    }
  }
  return found;
}

}  // namespace kiln::relax
