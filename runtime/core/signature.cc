#include "runtime/core/signature.h"

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "ffi/value_type.h"
#include "runtime/core/values.h"

namespace kiln::runtime {
namespace {

using ffi::Error;
using ffi::MaybeError;
using ffi::ValueInfo;

MaybeError CheckCount(std::string_view role, const std::vector<ValueInfo>& infos, size_t count) {
  if (count == infos.size()) return std::nullopt;
  std::string names;
  for (const ValueInfo& info : infos) names += (names.empty() ? " (`" : ", `") + info.name + "`";
  return Error{kKilnTypeError, "expected " + std::to_string(infos.size()) + " " + std::string(role) +
                                   (infos.size() == 1 ? "" : "s") + names + (names.empty() ? "" : ")") + ", got " +
                                   std::to_string(count)};
}

std::span<const ffi::Dim> DimsOf(const ValueInfo& info) {
  const ffi::ValueType& type = ffi::Innermost(info.type);
  return type.dims ? std::span(*type.dims) : std::span<const ffi::Dim>();
}

}  // namespace

Signature::Signature(const ffi::EntryInfo& entry) : entry_(entry) {
  std::vector<std::string_view> symbols;
  for (const ValueInfo& input : entry.inputs) {
    for (const ffi::Dim& dim : DimsOf(input)) symbols.emplace_back(dim.symbol);
  }
  // A symbol's number is its first place in this order.
  std::ranges::sort(symbols);
  bindings_.resize(symbols.size());
  for (const ValueInfo& input : entry.inputs) {
    std::vector<Use>& uses = uses_.emplace_back();
    const std::span<const ffi::Dim> dims = DimsOf(input);
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      const std::string_view symbol = dims[axis].symbol;
      if (dims[axis].extent || symbol.empty()) continue;
      uses.push_back({axis, static_cast<size_t>(std::ranges::lower_bound(symbols, symbol) - symbols.begin())});
    }
  }
}

MaybeError Signature::Check(std::span<const KilnAny> inputs, std::span<const KilnAny> outputs) {
  if (MaybeError error = CheckCounts(inputs.size(), outputs.size())) return error;
  if (MaybeError error = CheckInputs(inputs)) return error;
  if (MaybeError error = CheckOutputs(outputs)) return error;
  return CheckSharing(inputs, outputs);
}

MaybeError Signature::CheckCounts(size_t inputs, size_t outputs) const {
  if (MaybeError error = CheckCount("input", entry_.inputs, inputs)) return error;
  return outputs == 0 ? std::nullopt : CheckCount("output", entry_.outputs, outputs);
}

MaybeError Signature::CheckInputs(std::span<const KilnAny> inputs) {
  std::ranges::fill(bindings_, Binding{});
  for (size_t i = 0; i < inputs.size(); ++i) {
    MaybeError error = CheckValue(entry_.inputs[i].type, inputs[i]);
    if (!error) error = BindSymbols(i, inputs[i]);
    if (error) return InArgument("input", entry_.inputs[i], std::move(*error));
  }
  return std::nullopt;
}

MaybeError Signature::BindSymbols(size_t input, const KilnAny& value) {
  const std::span<const KilnAny> items = ItemsOf(value);
  for (size_t i = 0; i < items.size(); ++i) {
    if (MaybeError error = BindSymbols(input, items[i])) return InItem(i, std::move(*error));
  }
  if (value.kind != kKilnTensor) return std::nullopt;
  for (const Use& use : uses_[input]) {
    Binding& binding = bindings_[use.symbol];
    if (binding.extent < 0) binding = {value.tensor->shape[use.axis], input, use.axis};
    if (binding.extent == value.tensor->shape[use.axis]) continue;
    const ValueInfo& info = entry_.inputs[input];
    return Error{kKilnValueError, Mismatch(ffi::Innermost(info.type), value) + ", but axis " +
                                      std::to_string(binding.axis) + " of `" + entry_.inputs[binding.input].name +
                                      "` makes " + DimsOf(info)[use.axis].symbol + " = " +
                                      std::to_string(binding.extent)};
  }
  return std::nullopt;
}

MaybeError Signature::CheckOutputs(std::span<const KilnAny> outputs) const {
  for (size_t i = 0; i < outputs.size(); ++i) {
    const ValueInfo& info = entry_.outputs[i];
    if (outputs[i].kind == kKilnNone) continue;
    if (info.type.kind != kKilnTensorType) {
      return InArgument(
          "output", info,
          {kKilnTypeError, "only a tensor can go to the caller's buffer, and this is " + ffi::TypeName(info.type)});
    }
    if (MaybeError error = CheckValue(info.type, outputs[i])) return InArgument("output", info, std::move(*error));
  }
  return std::nullopt;
}

MaybeError Signature::CheckSharing(std::span<const KilnAny> inputs, std::span<const KilnAny> outputs) {
  memory_.Clear();
  for (size_t i = 0; i < inputs.size(); ++i) memory_.Add(inputs[i], i, entry_.inputs[i].in_place);
  for (size_t i = 0; i < outputs.size(); ++i) memory_.Add(outputs[i], inputs.size() + i, /*written=*/true);
  memory_.Sort();
  const std::optional<ArgumentMemory::Conflict> conflict = memory_.FindConflict();
  if (!conflict) return std::nullopt;

  const auto info_of = [&](size_t argument) -> const ValueInfo& {
    return argument < inputs.size() ? entry_.inputs[argument] : entry_.outputs[argument - inputs.size()];
  };
  const auto [written, other] = *conflict;
  const bool is_input = written < inputs.size();
  const std::string what =
      written == other ? "its items share memory" : "it shares memory with `" + info_of(other).name + "`";
  return InArgument(is_input ? "input" : "output", info_of(written),
                    {kKilnValueError, (is_input ? "it is written in place, but " : "") + what});
}

}  // namespace kiln::runtime
