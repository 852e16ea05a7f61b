#include <algorithm>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "ir/expr/build.h"
#include "relax/frontend/onnx/convert/converter.h"
#include "relax/frontend/onnx/convert/iteration.h"
#include "relax/ir/container_ops.h"
#include "relax/ir/control.h"
#include "relax/op/movement.h"

namespace kiln::relax::onnx {
namespace {

// The body takes (index, condition, carried...) and gives (condition, carried..., stacked...).
constexpr int kFirstCarriedInput = 2, kFirstCarriedOutput = 1;

// TensorFlow's exports carry even weights and shapes, which must stay known inside the body.
std::vector<bool> FindInvariants(const Graph& body, size_t carried) {
  absl::flat_hash_map<std::string_view, std::string_view> originals;
  const auto original = [&](std::string_view name) { return originals.contains(name) ? originals[name] : name; };
  for (const GraphNode& node : body.nodes) {
    if (node.QualifiedType() != "Identity" || node.inputs.size() != 1 || node.outputs.size() != 1) continue;
    originals.emplace(node.outputs[0], original(node.inputs[0]));
  }
  std::vector<bool> is_invariant;
  for (size_t i = 0; i < carried; ++i) {
    is_invariant.push_back(original(body.outputs[kFirstCarriedOutput + i].name) ==
                           body.inputs[kFirstCarriedInput + i].name);
  }
  return is_invariant;
}

class LoopConverter {
 public:
  LoopConverter(Operation& node, const Graph& body, const Values& initial)
      : node_(node),
        builder_(node.emitter().builder()),
        body_(body),
        start_{.carried = initial},
        is_invariant_(FindInvariants(body, initial.size())) {}

  Outputs Convert() {
    KILN_RETURN_IF_ERROR(ReadLimits());
    absl::StatusOr<LoopResults> loop = EmitFrom(0, start_);
    if (!loop.ok() && NeverRuns()) {
      if (absl::StatusOr<LoopResults> empty = ResultsAsDeclared(); empty.ok()) return ToOutputs(*empty);
    }
    if (!loop.ok() && changes_rank_) loop = EmitWithFirstIterationApart();
    KILN_RETURN_IF_ERROR(loop.status());
    // The result has the type that the body gives, even if the initial value is an optional.
    for (size_t i = 0; i < loop->carried.size(); ++i) {
      Value& last = loop->carried[i];
      if (!last.value_type().is_optional || given_[i].is_optional) continue;
      const std::optional<int> rank = given_[i].is_container() ? std::nullopt : std::optional(given_[i].tensor.rank());
      KILN_ASSIGN_OR_RETURN(last, builder_.Emit(OptionalGet{rank}, {last}));
    }
    return ToOutputs(*loop);
  }

 private:
  absl::Status ReadLimits() {
    if (node_.HasInput(0)) {
      KILN_ASSIGN_OR_RETURN(start_.trip_count, node_.IntegerWithin(node_.ScalarInput(0), {.clamp = true}));
      // Exporters write the largest int64 for "no limit".
      if (start_.trip_count.AsInt() == kLargestSize) start_.trip_count = {};
    }
    if (node_.HasInput(1)) {
      KILN_ASSIGN_OR_RETURN(const Values condition, ValuesOf({node_.ScalarInput(1)}));
      start_.condition = condition[0];
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Expr> Starts() {
    Expr starts = true;
    if (start_.condition) {
      KILN_ASSIGN_OR_RETURN(starts, ConditionOf(node_, {node_.emitter(), start_.condition}));
    }
    return start_.trip_count ? And(starts, start_.trip_count > 0) : starts;
  }

  bool NeverRuns() { return node_.CanProve(Not(Starts().value_or(true))); }

  absl::StatusOr<LoopResults> EmitFrom(int first_index, const LoopStart& start) {
    return node_.emitter().EmitLoop(
        start, [&](const Var& index, const Values& carried) { return Iterate(index + first_index, carried); });
  }

  // A sum that starts as a scalar 0, say, has another rank once the body has run.
  absl::StatusOr<LoopResults> EmitWithFirstIterationApart() {
    KILN_ASSIGN_OR_RETURN(const Expr starts, Starts());
    KILN_RETURN_IF_ERROR(node_.Require(starts, "it must run at least once, since it changes the rank of a value"));
    KILN_ASSIGN_OR_RETURN(const Iteration first, Iterate(0, start_.carried));
    changes_rank_ = false;
    const Expr remaining = start_.trip_count ? start_.trip_count - 1 : Expr();
    absl::StatusOr<LoopResults> rest = EmitFrom(1, {remaining, first.condition, first.carried});
    if (!rest.ok()) return changes_rank_ ? Unsupported("the rank of a carried value keeps changing") : rest.status();
    std::vector<Tensor> stacks = TensorsOf(node_, first.stacked);
    for (size_t i = 0; i < stacks.size(); ++i) {
      stacks[i] = stacks[i].WithAxis(0).Apply(Concat{0}, {{node_.emitter(), rest->stacked[i]}});
    }
    KILN_ASSIGN_OR_RETURN(rest->stacked, ValuesOf(stacks));
    return rest;
  }

  // For a body that makes no sense at sizes for which it never runs.
  absl::StatusOr<LoopResults> ResultsAsDeclared() {
    LoopResults results{.carried = start_.carried};
    for (size_t i = kFirstCarriedOutput + start_.carried.size(); i < body_.outputs.size(); ++i) {
      const Declaration& row = body_.outputs[i];
      KILN_ASSIGN_OR_RETURN(const DType dtype, row.dtype);
      std::vector<int64_t> extents = {0};
      for (const Dimension& dimension : row.shape.value_or(std::vector<Dimension>())) {
        extents.push_back(dimension.extent.value_or(0));
      }
      if (!TensorType{dtype, ShapeOf(extents)}.StaticBytes()) return Error("`", row.name, "` is too large");
      results.stacked.push_back(node_.emitter().EmitConstant(Array::Zeros(dtype, extents)));
    }
    return results;
  }

  // Some exporters declare the index and the condition as vectors of one element.
  Value ScalarArgument(int position, DType dtype, const Expr& element) const {
    std::vector<int64_t> shape(body_.inputs[position].rank() == 1 ? 1 : 0, 1);
    return node_.emitter().EmitElements(dtype, std::move(shape), {element});
  }

  absl::StatusOr<Iteration> Iterate(const Expr& index, const Values& carried) {
    Values arguments = {ScalarArgument(0, kIndex, index), ScalarArgument(1, kBool, true)};
    for (size_t i = 0; i < carried.size(); ++i) {
      Value& argument = arguments.emplace_back(is_invariant_[i] ? start_.carried[i] : carried[i]);
      if (body_.inputs[kFirstCarriedInput + i].is_optional && !argument.value_type().is_optional) {
        argument = builder_.Apply(MakeOptional{}, {argument});
      }
    }
    KILN_ASSIGN_OR_RETURN(const Values results, node_.surroundings().TranslateSubgraph(body_, arguments));
    const auto first_stacked = results.begin() + kFirstCarriedOutput + std::ssize(carried);
    Iteration iteration{.carried = {results.begin() + kFirstCarriedOutput, first_stacked},
                        .stacked = {first_stacked, results.end()}};
    // The standard ignores the body's condition in a loop that has a trip count alone.
    if (node_.HasInput(1) || !start_.trip_count) iteration.condition = results[0];
    for (size_t i = 0; i < carried.size(); ++i) {
      Value& next = iteration.carried[i];
      if (is_invariant_[i]) next = carried[i];
      changes_rank_ |= !next.is_container() && !carried[i].is_container() && next.rank() != carried[i].rank();
    }
    given_ = ValueTypesOf(iteration.carried);
    return iteration;
  }

  Outputs ToOutputs(LoopResults loop) const {
    loop.carried.insert(loop.carried.end(), loop.stacked.begin(), loop.stacked.end());
    return TensorsOf(node_, loop.carried);
  }

  Operation& node_;
  Builder& builder_;
  const Graph& body_;
  LoopStart start_;
  std::vector<bool> is_invariant_;
  ValueTypes given_;  // Of the carried values, as the body last gave them.
  bool changes_rank_ = false;
};

Outputs ConvertLoop(Operation& node) {
  const Graph& body = SubgraphOf(node, "body");
  KILN_ASSIGN_OR_RETURN(const Values initial, ValuesOf(node.InputsFrom(kFirstCarriedInput)));
  if (body.inputs.size() != kFirstCarriedInput + initial.size()) {
    return Error("its body must have ", kFirstCarriedInput + initial.size(), " inputs, but has ", body.inputs.size());
  }
  const int64_t needed = kFirstCarriedOutput + std::max<int64_t>(std::ssize(initial), node.output_count());
  if (std::ssize(body.outputs) < needed) {
    return Error("its body needs at least ", needed, " outputs, but has ", body.outputs.size());
  }
  return LoopConverter(node, body, initial).Convert();
}

constexpr Converter kConverters[] = {
    {"Loop", 1, ConvertLoop},
};

}  // namespace

absl::Span<const Converter> LoopConverters() { return kConverters; }

}  // namespace kiln::relax::onnx
