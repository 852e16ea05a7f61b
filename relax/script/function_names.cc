#include "relax/script/function_names.h"

#include <optional>
#include <string>
#include <string_view>

#include "relax/op/table.h"

namespace kiln::relax {
namespace {

struct Renamed {
  Fn fn;
  std::string_view name;
  std::string_view name_on_bools = {};
};

constexpr Renamed kRenamed[] = {
    {Fn::kNegate, "negative"},
    {Fn::kRelu, "nn.relu"},
    {Fn::kSilu, "nn.silu"},
    {Fn::kSoftplus, "nn.softplus"},
    {Fn::kGelu, "nn.gelu"},
    {Fn::kGeluTanh, "nn.gelu_tanh"},
    {Fn::kSub, "subtract"},
    {Fn::kMul, "multiply"},
    {Fn::kDiv, "divide"},
    {Fn::kMin, "minimum"},
    {Fn::kMax, "maximum"},
    {Fn::kPow, "power"},
    {Fn::kNot, "bitwise_not", "logical_not"},
    {Fn::kAnd, "bitwise_and", "logical_and"},
    {Fn::kOr, "bitwise_or", "logical_or"},
    {Fn::kXor, "bitwise_xor", "logical_xor"},
    {Fn::kShiftLeft, "left_shift"},
    {Fn::kShiftRight, "right_shift"},
};

}  // namespace

std::string_view ScriptNameOf(Fn fn, DType operands) {
  for (const Renamed& row : kRenamed) {
    if (row.fn == fn) return operands.is_bool() && !row.name_on_bools.empty() ? row.name_on_bools : row.name;
  }
  return NameOf(fn);
}

std::string_view ScriptNameOf(const Binding& binding) {
  const auto* elementwise = binding.op.As<Elementwise>();
  return elementwise != nullptr ? ScriptNameOf(elementwise->fn, binding.inputs[0].dtype()) : binding.op.name();
}

std::optional<Fn> FnCalled(std::string_view name) {
  for (const Renamed& row : kRenamed) {
    if (row.name == name) return row.fn;
  }
  const absl::StatusOr<Op> op = WithAttribute(Elementwise{}, "fn", {std::string(name)});
  if (!op.ok() || ScriptNameOf(op->As<Elementwise>()->fn, kInt64) != name) return std::nullopt;
  return op->As<Elementwise>()->fn;
}

}  // namespace kiln::relax
