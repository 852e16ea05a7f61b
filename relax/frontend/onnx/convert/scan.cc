#include <algorithm>
#include <string_view>

#include "ir/expr/build.h"
#include "relax/frontend/onnx/convert/converter.h"
#include "relax/frontend/onnx/convert/iteration.h"
#include "relax/ir/control.h"
#include "relax/op/axes.h"
#include "relax/op/gather.h"
#include "relax/op/generate.h"
#include "relax/op/movement.h"

namespace kiln::relax::onnx {
namespace {

struct ScannedInput {
  Tensor tensor;
  int axis;
  bool is_reversed;
};

// An attribute with one number for each of `count` inputs or outputs, which are 0 by default.
absl::StatusOr<std::vector<int64_t>> OnePer(Operation& node, std::string_view name, size_t count) {
  std::vector<int64_t> numbers = node.Ints(name);
  if (numbers.empty()) numbers.resize(count);
  if (numbers.size() != count) return Error(name, " must have ", count, " elements, but has ", numbers.size());
  return numbers;
}

absl::StatusOr<std::vector<int64_t>> Directions(Operation& node, std::string_view name, size_t count) {
  KILN_ASSIGN_OR_RETURN(std::vector<int64_t> flags, OnePer(node, name, count));
  const bool are_flags = std::ranges::all_of(flags, [](int64_t flag) { return flag == 0 || flag == 1; });
  if (!are_flags) return Error(name, " may hold only 0 and 1");
  return flags;
}

// How many of the node's `inputs` are states, which come before those that are scanned.
absl::StatusOr<int> CountStates(Operation& node, const Graph& body, int64_t inputs) {
  const int64_t scanned = node.Int("num_scan_inputs", 0);
  if (scanned < 1 || scanned > inputs) return Error("num_scan_inputs = ", scanned, " is not between 1 and ", inputs);
  const int64_t needed = std::max<int64_t>(inputs - scanned, node.output_count());
  if (std::ssize(body.outputs) < needed) {
    return Error("its body needs at least ", needed, " outputs, but has ", body.outputs.size());
  }
  return static_cast<int>(inputs - scanned);
}

// The last states, and then the body's further outputs, stacked in the order of the iterations.
absl::StatusOr<std::vector<Tensor>> EmitScan(Operation& node, const Graph& body, const std::vector<Tensor>& states,
                                             const std::vector<ScannedInput>& inputs, const Expr& length) {
  const auto step = [&](const Var& index, const Values& carried) -> absl::StatusOr<Iteration> {
    std::vector<Tensor> arguments = TensorsOf(node, carried);
    for (const auto& [tensor, axis, is_reversed] : inputs) {
      arguments.push_back(StepOf(tensor, axis, is_reversed ? length - 1 - index : Expr(index)).WithoutAxis(axis));
    }
    KILN_ASSIGN_OR_RETURN(const Values values, ValuesOf(arguments));
    KILN_ASSIGN_OR_RETURN(const Values results, node.surroundings().TranslateSubgraph(body, values));
    const auto first_stacked = results.begin() + std::ssize(carried);
    return Iteration{.carried = {results.begin(), first_stacked}, .stacked = {first_stacked, results.end()}};
  };
  KILN_ASSIGN_OR_RETURN(const Values initial, ValuesOf(states));
  KILN_ASSIGN_OR_RETURN(LoopResults loop, node.emitter().EmitLoop({.trip_count = length, .carried = initial}, step));
  loop.carried.insert(loop.carried.end(), loop.stacked.begin(), loop.stacked.end());
  return TensorsOf(node, loop.carried);
}

Tensor PlaceStack(const Tensor& stack, int64_t given_axis, bool is_reversed) {
  KILN_ASSIGN_OR_RETURN(const int axis, ResolveAxis(given_axis, stack.rank()));
  std::vector<int> order = AxisRange(1, stack.rank());
  order.insert(order.begin() + axis, 0);
  return (is_reversed ? stack.Reversed(0) : stack).Transposed(order);
}

Outputs ConvertScan(Operation& node) {
  const Graph& body = SubgraphOf(node, "body");
  const std::vector<Tensor> inputs = node.InputsFrom(0);
  KILN_ASSIGN_OR_RETURN(const int states, CountStates(node, body, std::ssize(inputs)));
  const size_t input_count = inputs.size() - states, output_count = body.outputs.size() - states;
  KILN_ASSIGN_OR_RETURN(const auto input_axes, OnePer(node, "scan_input_axes", input_count));
  KILN_ASSIGN_OR_RETURN(const auto input_directions, Directions(node, "scan_input_directions", input_count));
  KILN_ASSIGN_OR_RETURN(const auto output_axes, OnePer(node, "scan_output_axes", output_count));
  KILN_ASSIGN_OR_RETURN(const auto output_directions, Directions(node, "scan_output_directions", output_count));
  std::vector<ScannedInput> scanned;
  Expr length;
  for (size_t i = 0; i < input_count; ++i) {
    const Tensor& input = inputs[states + i];
    KILN_ASSIGN_OR_RETURN(const int axis, ResolveAxis(input_axes[i], input.rank()));
    const Expr& extent = input.shape()[axis];
    if (i == 0) length = extent;
    KILN_RETURN_IF_ERROR(node.Require(Eq(extent, length), "its inputs have {} and {} steps", {length, extent}));
    scanned.push_back({input, axis, input_directions[i] != 0});
  }
  KILN_ASSIGN_OR_RETURN(std::vector<Tensor> outputs,
                        EmitScan(node, body, {inputs.begin(), inputs.begin() + states}, scanned, length));
  for (size_t i = 0; i < output_count; ++i) {
    outputs[states + i] = PlaceStack(outputs[states + i], output_axes[i], output_directions[i] != 0);
  }
  return outputs;
}

// Of the first scanned input, [batch, steps]. All inputs must agree with it.
absl::StatusOr<Shape> BatchAndSteps(Operation& node, const std::vector<Tensor>& inputs, int states) {
  KILN_RETURN_IF_ERROR(RequireRankAtLeast(inputs[states], 2));
  Shape leading = Part(inputs[states].shape(), 0, 2);
  for (int i = 0; i < std::ssize(inputs); ++i) {
    const int shared = i < states ? 1 : 2;
    KILN_RETURN_IF_ERROR(RequireRankAtLeast(inputs[i], shared));
    KILN_RETURN_IF_ERROR(node.RequireShape(1 + i, Join(Part(leading, 0, shared), Part(inputs[i].shape(), shared))));
  }
  return leading;
}

Tensor PaddedTo(const Tensor& stack, const Expr& steps) {
  const Shape none(stack.rank(), 0);
  return stack.shape()[0] == steps ? stack : stack.Apply(Pad{none, Replaced(none, 0, steps - stack.shape()[0])});
}

// In opset 8 all tensors have a batch axis first, and each member of the batch is scanned for a length of its own.
Outputs ConvertBatchedScan(Operation& node) {
  const Graph& body = SubgraphOf(node, "body");
  const std::vector<Tensor> inputs = node.InputsFrom(1);
  KILN_ASSIGN_OR_RETURN(const int states, CountStates(node, body, std::ssize(inputs)));
  KILN_ASSIGN_OR_RETURN(const auto directions, Directions(node, "directions", inputs.size() - states));
  KILN_ASSIGN_OR_RETURN(const Shape leading, BatchAndSteps(node, inputs, states));
  const Expr &batch = leading[0], &steps = leading[1];
  if (node.HasInput(0)) KILN_RETURN_IF_ERROR(RequireLengths(node, 0, batch, steps));

  const auto scan_member = [&](const Var& member, const Values& /*carried*/) -> absl::StatusOr<Iteration> {
    std::vector<Tensor> initial;
    std::vector<ScannedInput> scanned;
    for (int i = 0; i < std::ssize(inputs); ++i) {
      const Tensor own = StepOf(inputs[i], 0, member).WithoutAxis(0);
      i < states ? initial.push_back(own) : scanned.push_back({own, 0, directions[i - states] != 0});
    }
    KILN_ASSIGN_OR_RETURN(const Expr length,
                          node.HasInput(0) ? node.IntegerWithin(StepOf(node.Input(0), 0, member), {}) : steps);
    KILN_ASSIGN_OR_RETURN(std::vector<Tensor> outputs, EmitScan(node, body, initial, scanned, length));
    for (size_t i = states; i < outputs.size(); ++i) outputs[i] = PaddedTo(outputs[i], steps);
    KILN_ASSIGN_OR_RETURN(Values stacked, ValuesOf(outputs));
    return Iteration{.stacked = std::move(stacked)};
  };
  KILN_ASSIGN_OR_RETURN(const LoopResults loop, node.emitter().EmitLoop({.trip_count = batch}, scan_member));
  return TensorsOf(node, loop.stacked);
}

// Gathers whole rows from the first two axes, taken as one.
Outputs ConvertReverseSequence(Operation& node) {
  const Tensor x = node.Input(0);
  KILN_RETURN_IF_ERROR(RequireRankAtLeast(x, 2));
  const int batch_axis = node.Flag("batch_axis", true) ? 1 : 0, time_axis = node.Flag("time_axis") ? 1 : 0;
  if (batch_axis == time_axis) return Error("batch_axis and time_axis are both ", batch_axis);
  const Shape& shape = x.shape();
  KILN_RETURN_IF_ERROR(RequireLengths(node, 1, shape[batch_axis], shape[time_axis]));
  const auto positions = [&](int axis) { return node.Generate(Arange{kIndex, shape[axis]}).AlongAxis(axis, 2); };
  const Tensor member = positions(batch_axis), time = positions(time_axis);
  const Tensor length = node.Input(1).Reshaped({shape[batch_axis]}).AlongAxis(batch_axis, 2);
  const Tensor source = Where(time.Map(Fn::kLess, length), length - time - node.MakeSize(1), time);
  const Tensor width = node.MakeSize(shape[1]);
  const Tensor row = time_axis == 0 ? source * width + member : member * width + source;
  return x.Reshaped(Join({shape[0] * shape[1]}, Part(shape, 2))).Apply(Gather{0}, {row});
}

constexpr Converter kConverters[] = {
    {"LinearAttention", 27, kByDefinition},
    {"ReverseSequence", 10, ConvertReverseSequence},
    {"Scan", 8, ConvertBatchedScan, 8},
    {"Scan", 9, ConvertScan},
};

}  // namespace

absl::Span<const Converter> ScanConverters() { return kConverters; }

}  // namespace kiln::relax::onnx
