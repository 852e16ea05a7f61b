#include "relax/frontend/onnx/convert/iteration.h"

#include <memory>

#include "ir/expr/build.h"
#include "relax/op/axes.h"
#include "relax/op/broadcast.h"

namespace kiln::relax::onnx {

const Graph& SubgraphOf(Operation& node, std::string_view attribute) {
  return **node.Find<std::shared_ptr<const Graph>>(attribute);
}

absl::StatusOr<Values> ValuesOf(const std::vector<Tensor>& tensors) {
  Values values;
  for (const Tensor& tensor : tensors) {
    KILN_RETURN_IF_ERROR(tensor.status());
    values.push_back(tensor.value());
  }
  return values;
}

std::vector<Tensor> TensorsOf(const Operation& node, const Values& values) {
  std::vector<Tensor> tensors;
  for (const Value& value : values) tensors.emplace_back(node.emitter(), value);
  return tensors;
}

absl::StatusOr<Expr> ConditionOf(Operation& node, const Tensor& tensor) {
  const Tensor scalar = tensor.Reshaped({});
  KILN_RETURN_IF_ERROR(scalar.status());
  Emitter& emitter = node.emitter();
  if (!emitter.IsKnown(scalar.value())) return ReadCondition(emitter.builder(), scalar.value());
  KILN_ASSIGN_OR_RETURN(const Elements elements, emitter.ElementsOf(scalar.value()));
  return node.Simplify(elements.front());
}

absl::Status RequireLengths(Operation& node, int index, const Expr& batch, const Expr& longest) {
  KILN_RETURN_IF_ERROR(node.RequireShape(index, {batch}));
  const Tensor lengths = node.Input(index);
  KILN_ASSIGN_OR_RETURN(const Expr least,
                        node.IntegerWithin(lengths.Reduced(Reduction::kMin, {0}, false), kAnyInteger));
  KILN_ASSIGN_OR_RETURN(const Expr most, node.IntegerWithin(lengths.Reduced(Reduction::kMax, {0}, false), kAnyInteger));
  KILN_RETURN_IF_ERROR(node.Require(least >= 0, "sequence_lens holds the negative length {}", {least}));
  return node.Require(most <= longest, "sequence_lens holds {}, but there are only {} steps", {most, longest});
}

// A loop over an empty axis never runs, but its body must still give the types of its results.
Tensor StepOf(const Tensor& x, int axis, const Expr& index) {
  if (!x.ok() || x.shape()[axis].AsInt() != 0) return x.Sliced(axis, index, 1);
  return x.Scalar(0).Apply(BroadcastTo{Replaced(x.shape(), axis, 1)});
}

absl::StatusOr<std::optional<int>> RankToExpect(const Value& container, std::optional<int> declared) {
  const ValueType& type = container.value_type();
  if (type.item_rank == ItemRank::kFixed) return std::optional<int>();
  if (declared) return declared;
  if (type.item_rank == ItemRank::kNoItems) return Error("its input never holds a tensor");
  return Unsupported("the rank of a tensor in ", type, " is not known; declare it in the model or use --input-shapes");
}

}  // namespace kiln::relax::onnx
