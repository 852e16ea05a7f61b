#include "relax/host/describe_entry.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "arith/analyzer.h"
#include "ir/expr/visit.h"
#include "relax/host/estimate_arena.h"
#include "relax/host/host_code.h"
#include "relax/ir/core_ops.h"
#include "relax/ir/host_ops.h"

namespace kiln::relax {
namespace {

// The runtime ties together the extents of inputs whose symbols are spelt alike, so each symbol needs its own name.
class Signature {
 public:
  explicit Signature(const Function& function) {
    absl::flat_hash_set<std::string> taken;
    for (const Symbol& symbol : function.symbols) {
      std::string name = symbol.var.name();
      while (!taken.insert(name).second) absl::StrAppend(&name, "_", taken.size());
      symbols_[symbol.var] = {std::nullopt, name, symbol.bounds.min, symbol.bounds.max};
      if (symbol.bounds.min == 0 && !symbol.bounds.max) symbols_[symbol.var].min = std::nullopt;
    }
  }

  ffi::ValueInfo Input(const Value& param) const { return {param->name, Describe(param, false), param.is_state()}; }
  ffi::ValueInfo Output(const Result& result) const { return {result.name, Describe(result.value, true)}; }

 private:
  // An extent that depends on data is tied to nothing.
  ffi::Dim Describe(const Expr& extent, bool spell_expressions) const {
    if (!extent || extent.AsInt()) return {extent.AsInt()};
    for (const Var& var : FreeVars(extent)) {
      if (!symbols_.contains(var)) return {};
    }
    if (extent.Is<Variable>()) return symbols_.at(Var::Of(extent));
    return {std::nullopt, spell_expressions ? extent.ToString() : ""};
  }

  ffi::ValueType Describe(const Value& value, bool spell_expressions) const {
    const ValueType& type = value.value_type();
    std::vector<ffi::Dim> dims;
    for (const Expr& extent : value.shape()) dims.push_back(Describe(extent, spell_expressions));
    ffi::ValueType described = ffi::ValueType::Tensor(value.dtype().ToDLPack(), std::move(dims), type.tensor.device);
    if (type.item_rank != ItemRank::kFixed) described.dims = std::nullopt;
    if (type.kind == ValueKind::kSequence) described = ffi::ValueType::Sequence(std::move(described));
    return type.is_optional ? ffi::ValueType::Optional(std::move(described)) : described;
  }

  absl::flat_hash_map<Var, ffi::Dim> symbols_;
};

std::optional<int64_t> MaxArenaBytes(const Function& function) {
  const arith::Analyzer analyzer = AnalyzerFor(function);
  int64_t total = 0;
  for (const Expr& bytes : function.slots) {
    const std::optional<int64_t> most = analyzer.BoundsOf(Aligned(bytes)).max;
    if (!most || __builtin_add_overflow(total, *most, &total)) return std::nullopt;
  }
  return total;
}

}  // namespace

ffi::EntryInfo DescribeSignature(const Function& function) {
  ffi::EntryInfo info{function.name};
  const Signature signature(function);
  for (const Value& param : function.params) info.inputs.push_back(signature.Input(param));
  for (const Result& result : function.results) info.outputs.push_back(signature.Output(result));
  return info;
}

ffi::EntryInfo DescribeEntry(const Function& function) {
  ffi::EntryInfo info = DescribeSignature(function);
  info.max_arena_bytes = MaxArenaBytes(function);
  const auto is_static = [](const Expr& bytes) { return bytes.AsInt().has_value(); };
  if (std::ranges::all_of(function.slots, is_static)) info.arena_bytes = info.max_arena_bytes;
  if (!info.arena_bytes) info.arena_expression = EstimateArena(function).ToString();
  for (const auto& [offset, array] : WeightsOf(function)) info.weight_bytes += array.bytes();
  ForEachBinding(function, [&](const Binding& binding) {
    if (const auto* call = binding.op.As<CallTir>()) info.calls.push_back({call->kernel, binding.sources});
    if (const auto* call = binding.op.As<CallPacked>()) info.calls.push_back({call->function, binding.sources});
  });
  return info;
}

std::map<int64_t, Array> WeightsOf(const Function& function) {
  std::map<int64_t, Array> weights;
  ForEachBinding(function, [&](const Binding& binding) {
    const auto* constant = binding.op.As<Constant>();
    if (constant != nullptr && constant->value.bytes() > 0) weights.emplace(binding.places[0].index, constant->value);
  });
  return weights;
}

}  // namespace kiln::relax
