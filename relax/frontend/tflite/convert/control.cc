#include "relax/ir/control.h"

#include "relax/frontend/tflite/convert/converter.h"
#include "relax/ir/host_ops.h"

namespace kiln::relax::tflite {
namespace {

Outputs TensorsOf(const Operation& node, const absl::StatusOr<Values>& values) {
  KILN_RETURN_IF_ERROR(values.status());
  std::vector<Tensor> tensors;
  for (const Value& value : *values) tensors.push_back(node.Wrap(value));
  return tensors;
}

Tensor OneBool(const Tensor& x) {
  return x.dtype().is_bool() ? x.Reshaped({}) : Tensor(Error("the condition is ", x.value().type(), ", not one bool"));
}

Outputs ConvertIf(const Operation& node) {
  enum Option : uint8_t { kThen, kElse };
  const Tensor flag = OneBool(node.Input(0));
  KILN_RETURN_IF_ERROR(flag.status());
  Builder& builder = node.emitter().builder();
  KILN_ASSIGN_OR_RETURN(const Expr condition, ReadCondition(builder, flag.value()));
  const Values arguments(node.inputs().begin() + 1, node.inputs().end());
  const auto branch = [&](Option which) {
    return [&, which] { return node.CallSubgraph(node.Int(which), arguments); };
  };
  return TensorsOf(node, EmitIf(builder, condition, branch(kThen), branch(kElse)));
}

Outputs ConvertWhile(const Operation& node) {
  enum Option : uint8_t { kCondition, kBody };
  const auto goes_on = [&](const Values& carried) -> absl::StatusOr<Value> {
    KILN_ASSIGN_OR_RETURN(const Values results, node.CallSubgraph(node.Int(kCondition), carried));
    if (results.size() != 1) return Error("the condition has ", results.size(), " outputs");
    const Tensor flag = OneBool(node.Wrap(results[0]));
    KILN_RETURN_IF_ERROR(flag.status());
    return flag.value();
  };
  const auto step = [&](const Var& /*index*/, const Values& carried) -> absl::StatusOr<Iteration> {
    KILN_ASSIGN_OR_RETURN(const Values next, node.CallSubgraph(node.Int(kBody), carried));
    KILN_ASSIGN_OR_RETURN(const Value condition, goes_on(next));
    return Iteration{condition, next};
  };
  KILN_ASSIGN_OR_RETURN(const Value starts, goes_on(node.inputs()));
  KILN_ASSIGN_OR_RETURN(const LoopResults results,
                        node.emitter().EmitLoop({.condition = starts, .carried = node.inputs()}, step));
  return TensorsOf(node, results.carried);
}

constexpr Converter kConverters[] = {
    {"IF", ConvertIf, 1, 92},
    {"WHILE", ConvertWhile, 1, 93},
};

}  // namespace

absl::Span<const Converter> ControlConverters() { return kConverters; }

}  // namespace kiln::relax::tflite
