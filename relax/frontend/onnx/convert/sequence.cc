// While the items of a sequence are known, its operators only edit the list of them, and the sequence itself is dropped
// unless something needs it at run time:
//
//   s = SequenceConstruct(a, b)
//   t = SequenceInsert(s, c, 0)       =>       y = Concat(c, a, b)
//   y = ConcatFromSequence(t)

#include <optional>
#include <utility>

#include "absl/functional/function_ref.h"
#include "ir/expr/build.h"
#include "relax/frontend/onnx/convert/converter.h"
#include "relax/frontend/onnx/convert/iteration.h"
#include "relax/ir/container_ops.h"
#include "relax/ir/control.h"
#include "relax/op/movement.h"

namespace kiln::relax::onnx {
namespace {

// Each edit copies the list, and each item may take a kernel of its own, so a longer sequence is left to run time.
constexpr int64_t kMostListedItems = 512;

class Sequence {
 public:
  Sequence(Operation& node, Value value) : node_(node), value_(std::move(value)) {}

  static Tensor Of(Operation& node, DType dtype, const Values& items) {
    const Op op =
        items.empty() ? Op(EmptyContainer{ValueType::Sequence({dtype, {}}, ItemRank::kNoItems)}) : Op(MakeSequence{});
    return {node.emitter(), node.emitter().builder().Emit(op, items)};
  }

  const Value& value() const { return value_; }

  // Null unless they are known.
  const Values* items() const {
    const Binding* producer = builder().Producer(value_);
    const bool is_listed =
        producer != nullptr && (producer->op.Is<MakeSequence>() || producer->op.Is<EmptyContainer>());
    return is_listed && std::ssize(producer->inputs) <= kMostListedItems ? &producer->inputs : nullptr;
  }

  absl::StatusOr<Expr> Length() const {
    if (items() != nullptr) return Expr(int64_t{std::ssize(*items())});
    return LengthOf(builder(), value_);
  }

  Tensor At(const Expr& position, std::optional<int> declared_rank) const {
    if (IsKnownAt(position)) {
      KILN_ASSIGN_OR_RETURN(const int64_t index, Resolve(position, 0));
      return {node_.emitter(), (*items())[index]};
    }
    KILN_ASSIGN_OR_RETURN(const std::optional<int> rank, RankToExpect(value_, declared_rank));
    return Apply(SequenceAt{position, rank});
  }

  // With no position, it appends.
  Tensor Inserted(const Tensor& item, const Expr& position = {}) const {
    if (!item.ok()) return item;
    const bool edits_list = position ? IsKnownAt(position) : items() != nullptr;
    if (!edits_list || item.dtype() != value_.dtype()) {
      return {node_.emitter(), builder().Emit(SequenceInsert{position}, {value_, item.value()})};
    }
    Values list = *items();
    KILN_ASSIGN_OR_RETURN(const int64_t index, position ? Resolve(position, 1) : std::ssize(list));
    list.insert(list.begin() + index, item.value());
    return Of(node_, value_.dtype(), list);
  }

  Tensor Erased(const Expr& position) const {
    if (!IsKnownAt(position)) return Apply(SequenceErase{position});
    KILN_ASSIGN_OR_RETURN(const int64_t index, Resolve(position, 0));
    Values list = *items();
    list.erase(list.begin() + index);
    return Of(node_, value_.dtype(), list);
  }

  Tensor Apply(const Op& op) const { return {node_.emitter(), builder().Emit(op, {value_})}; }

 private:
  Builder& builder() const { return node_.emitter().builder(); }

  bool IsKnownAt(const Expr& position) const { return items() != nullptr && position.AsInt(); }

  absl::StatusOr<int64_t> Resolve(const Expr& position, int places_at_end) const {
    const int64_t given = *position.AsInt(), length = std::ssize(*items());
    if (given < -length || given >= length + places_at_end) {
      return Error("the position ", given, " is out of range for a sequence of length ", length);
    }
    return given < 0 ? given + length : given;
  }

  Operation& node_;
  Value value_;
};

Sequence InputSequence(Operation& node) { return {node, node.Input(0).value()}; }

Outputs ConvertSequenceEmpty(Operation& node) {
  KILN_ASSIGN_OR_RETURN(const DType dtype, node.ElementType("dtype", kFloat32));
  return Sequence::Of(node, dtype, {});
}

Outputs ConvertSequenceConstruct(Operation& node) {
  KILN_ASSIGN_OR_RETURN(const Values items, ValuesOf(node.InputsFrom(0)));
  return Sequence::Of(node, items[0].dtype(), items);
}

Outputs ConvertSequenceLength(Operation& node) {
  KILN_ASSIGN_OR_RETURN(const Expr length, InputSequence(node).Length());
  return node.MakeSize(length);
}

absl::StatusOr<Expr> Position(Operation& node, int index, const Expr& fallback) {
  return node.HasInput(index) ? node.IntegerWithin(node.ScalarInput(index), kAnyInteger) : fallback;
}

Outputs ConvertSequenceAt(Operation& node) {
  KILN_ASSIGN_OR_RETURN(const Expr position, Position(node, 1, {}));
  return InputSequence(node).At(position, node.surroundings().DeclaredRank());
}

Outputs ConvertSequenceInsert(Operation& node) {
  KILN_ASSIGN_OR_RETURN(const Expr position, Position(node, 2, {}));
  return InputSequence(node).Inserted(node.Input(1), position);
}

Outputs ConvertSequenceErase(Operation& node) {
  KILN_ASSIGN_OR_RETURN(const Expr position, Position(node, 1, -1));
  return InputSequence(node).Erased(position);
}

Tensor JoinItems(std::vector<Tensor> items, int64_t given_axis, bool new_axis) {
  if (items.empty()) return Error("the sequence is empty");
  const int rank = items[0].rank();
  KILN_ASSIGN_OR_RETURN(const int axis, ResolveAxis(given_axis, rank + (new_axis ? 1 : 0)));
  for (Tensor& item : items) {
    if (item.rank() != rank) return Error("the items' ranks differ: ", rank, " and ", item.rank());
    if (new_axis) item = item.WithAxis(axis);
  }
  return items.size() == 1 ? items[0] : items[0].Apply(Concat{axis}, {items.begin() + 1, items.end()});
}

Outputs ConvertConcatFromSequence(Operation& node) {
  const Sequence sequence = InputSequence(node);
  const int64_t given_axis = node.Int("axis", 0);
  const bool new_axis = node.Flag("new_axis");
  if (const Values* items = sequence.items()) return JoinItems(TensorsOf(node, *items), given_axis, new_axis);
  const int added = new_axis ? 1 : 0;
  std::optional<int> declared = node.surroundings().DeclaredRank();
  if (declared) *declared -= added;
  KILN_ASSIGN_OR_RETURN(const std::optional<int> rank, RankToExpect(sequence.value(), declared));
  KILN_ASSIGN_OR_RETURN(const int axis, ResolveAxis(given_axis, rank.value_or(sequence.value().rank()) + added));
  return sequence.Apply(SequenceConcat{axis, new_axis, rank});
}

using ItemsAt = absl::FunctionRef<absl::StatusOr<Values>(const Expr& index)>;

// Sequences of `count` items each. `items_at` gives one item for each of them, and `dtypes` are their types.
Outputs Collect(Operation& node, const std::vector<DType>& dtypes, const Expr& count, bool may_unroll,
                ItemsAt items_at) {
  std::vector<Tensor> sequences;
  const bool unrolls = may_unroll && count.AsInt().value_or(kMostListedItems + 1) <= kMostListedItems;
  std::vector<Values> lists(dtypes.size());
  for (int64_t index = 0; unrolls && index < count.AsInt(); ++index) {
    KILN_ASSIGN_OR_RETURN(const Values items, items_at(index));
    for (size_t i = 0; i < lists.size(); ++i) lists[i].push_back(items[i]);
  }
  for (size_t i = 0; i < lists.size(); ++i) sequences.push_back(Sequence::Of(node, dtypes[i], lists[i]));
  if (unrolls) return sequences;

  Builder& builder = node.emitter().builder();
  const auto append = [&](const Var& index, Values carried) -> absl::StatusOr<Iteration> {
    KILN_ASSIGN_OR_RETURN(const Values items, items_at(index));
    for (size_t i = 0; i < carried.size(); ++i) {
      KILN_ASSIGN_OR_RETURN(carried[i], builder.Emit(SequenceInsert{}, {carried[i], items[i]}));
    }
    return Iteration{.carried = std::move(carried)};
  };
  KILN_ASSIGN_OR_RETURN(const Values empty, ValuesOf(sequences));
  KILN_ASSIGN_OR_RETURN(const LoopResults loop,
                        node.emitter().EmitLoop({.trip_count = count, .carried = empty}, append));
  return TensorsOf(node, loop.carried);
}

// The last part is smaller if `size` does not divide the extent.
Outputs SplitEvenly(Operation& node, int axis, const Expr& size, bool keeps_axis) {
  const Tensor x = node.Input(0);
  const Expr& extent = x.shape()[axis];
  const bool divides = node.CanProve(Eq(FloorMod(extent, size), 0));
  return Collect(node, {x.dtype()}, node.Simplify(CeilDiv(extent, size)), true, [&](const Expr& index) {
    const Tensor part = x.Sliced(axis, index * size, divides ? size : node.Simplify(Min(size, extent - index * size)));
    return ValuesOf({keeps_axis ? part : part.WithoutAxis(axis)});
  });
}

Outputs SplitBySizes(Operation& node, int axis) {
  const Tensor x = node.Input(0), sizes = node.Input(1).As(kIndex);
  KILN_RETURN_IF_ERROR(sizes.status());
  const Tensor begins = sizes.Apply(CumSum{.axis = 0, .exclusive = true});
  const Expr& count = sizes.shape()[0];
  const bool is_short = count.AsInt().value_or(kMostListedItems + 1) <= kMostListedItems;
  KILN_ASSIGN_OR_RETURN(const std::vector<Expr> known, is_short ? node.IntegersWithin(sizes, {}) : std::vector<Expr>());
  std::vector<Expr> offsets = {0};
  for (const Expr& size : known) offsets.push_back(node.Simplify(offsets.back() + size));
  KILN_ASSIGN_OR_RETURN(const Expr total,
                        is_short ? offsets.back() : node.IntegerWithin(sizes.Reduced(Reduction::kSum, {0}, false), {}));
  KILN_RETURN_IF_ERROR(node.RequireOfInput(1, known, Eq(total, x.shape()[axis]),
                                           "the parts add up to {}, but the axis has {}", {total, x.shape()[axis]}));
  return Collect(node, {x.dtype()}, count, true, [&](const Expr& index) -> absl::StatusOr<Values> {
    if (is_short) return ValuesOf({x.Sliced(axis, offsets[*index.AsInt()], known[*index.AsInt()])});
    KILN_ASSIGN_OR_RETURN(const Expr begin, node.IntegerWithin(StepOf(begins, 0, index), {}));
    KILN_ASSIGN_OR_RETURN(const Expr size, node.IntegerWithin(StepOf(sizes, 0, index), {}));
    return ValuesOf({x.Sliced(axis, begin, size)});
  });
}

Outputs ConvertSplitToSequence(Operation& node) {
  KILN_ASSIGN_OR_RETURN(const int axis, ResolveAxis(node.Int("axis", 0), node.Input(0).rank()));
  const bool keeps_axis = node.Flag("keepdims", true);
  if (!node.HasInput(1)) return SplitEvenly(node, axis, 1, keeps_axis);
  const Tensor split = node.Input(1);
  if (split.rank() == 1) return SplitBySizes(node, axis);
  if (split.rank() > 1) return Error("`split` must be a scalar or a vector, but is ", split.value().type());
  KILN_ASSIGN_OR_RETURN(const Expr size, node.IntegerWithin(split, {.min = 1}));
  // The standard ignores keepdims here, but PyTorch's `unbind` relies on ONNX Runtime, which obeys it for parts of 1.
  return SplitEvenly(node, axis, node.Simplify(Max(size, 1)), keeps_axis || size.AsInt() != 1);
}

// The types of what `items_at` gives. All that it emits to tell them is thrown away.
absl::StatusOr<std::vector<DType>> ElementTypesOf(Builder& builder, ItemsAt items_at, const Expr& index) {
  builder.OpenRegion();
  const absl::StatusOr<Values> items = items_at(index);
  builder.CloseRegion({}, {});
  KILN_RETURN_IF_ERROR(items.status());
  std::vector<DType> dtypes;
  for (const Value& item : *items) dtypes.push_back(item.dtype());
  return dtypes;
}

Outputs ConvertSequenceMap(Operation& node) {
  const Graph& body = SubgraphOf(node, "body");
  KILN_ASSIGN_OR_RETURN(const Values inputs, ValuesOf(node.InputsFrom(0)));
  if (body.inputs.size() != inputs.size() || std::ssize(body.outputs) != node.output_count()) {
    return Error("its body must have as many inputs and outputs as it has, ", inputs.size(), " and ",
                 node.output_count());
  }
  KILN_ASSIGN_OR_RETURN(const Expr count, InputSequence(node).Length());
  bool are_known = true;
  for (const Value& input : inputs) {
    if (!input.is_container()) continue;
    const Sequence sequence(node, input);
    are_known &= sequence.items() != nullptr;
    KILN_ASSIGN_OR_RETURN(const Expr length, input == inputs[0] ? count : sequence.Length());
    KILN_RETURN_IF_ERROR(node.Require(Eq(length, count), "the sequences have {} and {} items", {count, length}));
  }
  const auto map = [&](const Expr& index) {
    std::vector<Tensor> arguments = TensorsOf(node, inputs);
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].is_container()) arguments[i] = Sequence(node, inputs[i]).At(index, body.inputs[i].rank());
    }
    const absl::StatusOr<Values> values = ValuesOf(arguments);
    return values.ok() ? node.surroundings().TranslateSubgraph(body, *values) : values;
  };
  std::vector<DType> dtypes;
  for (const Declaration& output : body.outputs) {
    if (output.dtype.ok()) dtypes.push_back(*output.dtype);
  }
  if (dtypes.size() != body.outputs.size()) {
    KILN_ASSIGN_OR_RETURN(dtypes, ElementTypesOf(node.emitter().builder(), map, 0));
  }
  return Collect(node, dtypes, count, are_known, map);
}

constexpr Converter kConverters[] = {
    {"ConcatFromSequence", 11, ConvertConcatFromSequence}, {"SequenceAt", 11, ConvertSequenceAt},
    {"SequenceConstruct", 11, ConvertSequenceConstruct},   {"SequenceEmpty", 11, ConvertSequenceEmpty},
    {"SequenceErase", 11, ConvertSequenceErase},           {"SequenceInsert", 11, ConvertSequenceInsert},
    {"SequenceLength", 11, ConvertSequenceLength},         {"SequenceMap", 17, ConvertSequenceMap},
    {"SplitToSequence", 11, ConvertSplitToSequence},
};

}  // namespace

absl::Span<const Converter> SequenceConverters() { return kConverters; }

}  // namespace kiln::relax::onnx
