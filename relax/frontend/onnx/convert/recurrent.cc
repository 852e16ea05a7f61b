// RNN, GRU and LSTM. For each direction one matmul projects the inputs of all steps, and a loop does only what depends
// on the state. States are [1, batch, hidden], like the slice of a step, so that no reshape parts the loop's kernels.

#include <optional>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "ir/expr/build.h"
#include "relax/frontend/onnx/convert/converter.h"
#include "relax/frontend/onnx/convert/iteration.h"
#include "relax/frontend/onnx/convert/named_activation.h"
#include "relax/ir/control.h"
#include "relax/op/broadcast.h"
#include "relax/op/matmul.h"
#include "relax/op/movement.h"

namespace kiln::relax::onnx {
namespace {

constexpr int kX = 0, kW = 1, kR = 2, kB = 3, kLengths = 4, kFirstState = 5, kPeepholes = 7;

enum class Direction : uint8_t { kForward, kReverse, kBoth };

using States = std::vector<Tensor>;  // The hidden state comes first.

// What all three operators have, for one direction. Each tensor has its gates side by side on its last axis.
struct Layer {
  Operation& node;
  int direction;
  Expr hidden;
  std::optional<double> clip;
  absl::Span<const NamedActivation> activations;

  // This direction's part of an input, without the axis of directions.
  Tensor Own(int input) const { return node.Input(input).Widened().Sliced(0, direction, 1).WithoutAxis(0); }

  Tensor Gates(const Tensor& all, int first, int count = 1) const {
    return all.ok() ? all.Sliced(all.rank() - 1, hidden * first, hidden * count) : all;
  }

  Tensor Activate(int which, const Tensor& x) const {
    return activations[which](clip ? x.Map(Fn::kMax, -*clip).Map(Fn::kMin, *clip) : x);
  }

  Tensor Recurrence() const { return Own(kR).Transposed({1, 0}); }

  // B holds the biases of the input's projection, and then those of the state's.
  Tensor SummedBias(int gates) const { return Gates(Own(kB), 0, gates) + Gates(Own(kB), gates, gates); }
};

Tensor Project(const Tensor& x, const Tensor& weights) { return x.Apply(Matmul{}, {weights}); }

// One step's projected input, bias included. Each gate takes its own slice, which thus fuses into the gate's kernel.
using InputOfGate = absl::FunctionRef<Tensor(int gate)>;

// A cell prepares its weights before the loop, and Step gives its next states.
class RnnCell {
 public:
  static constexpr int kGates = 1, kStates = 1;
  static std::vector<std::string> DefaultActivations() { return {"Tanh"}; }

  explicit RnnCell(const Layer& layer) : layer_(layer), recurrence_(layer.Recurrence()) {}

  Tensor Bias() const { return layer_.SummedBias(kGates); }

  States Step(InputOfGate input, const States& states) const {
    return {layer_.Activate(0, input(0) + Project(states[0], recurrence_))};
  }

 private:
  const Layer& layer_;
  Tensor recurrence_;
};

class GruCell {
 public:
  static constexpr int kGates = 3, kStates = 1;
  static std::vector<std::string> DefaultActivations() { return {"Sigmoid", "Tanh"}; }

  explicit GruCell(const Layer& layer)
      : layer_(layer),
        resets_last_(layer.node.Int("linear_before_reset", 0) != 0),
        recurrence_(resets_last_ ? layer.Recurrence() : layer.Gates(layer.Recurrence(), kUpdate, 2)),
        candidate_recurrence_(layer.Gates(layer.Recurrence(), kCandidate)) {
    if (resets_last_ && layer.node.HasInput(kB)) candidate_bias_ = layer.Gates(layer.Own(kB), kGates + kCandidate);
  }

  Tensor Bias() const {
    Tensor sum = layer_.SummedBias(kGates);
    if (!resets_last_) return sum;
    return layer_.Gates(sum, kUpdate, 2).Apply(Concat{0}, {layer_.Gates(layer_.Own(kB), kCandidate)});
  }

  States Step(InputOfGate input, const States& states) const {
    const Tensor& hidden = states[0];
    const Tensor projected = Project(hidden, recurrence_);
    const auto gate = [&](int which) { return layer_.Activate(0, input(which) + layer_.Gates(projected, which)); };
    const Tensor update = gate(kUpdate), reset = gate(kReset);
    const Tensor recalled = resets_last_ ? reset * WithCandidateBias(layer_.Gates(projected, kCandidate))
                                         : Project(reset * hidden, candidate_recurrence_);
    const Tensor candidate = layer_.Activate(1, input(kCandidate) + recalled);
    return {(update.Scalar(1) - update) * candidate + update * hidden};
  }

 private:
  static constexpr int kUpdate = 0, kReset = 1, kCandidate = 2;

  Tensor WithCandidateBias(const Tensor& x) const { return candidate_bias_ ? x + *candidate_bias_ : x; }

  const Layer& layer_;
  bool resets_last_;
  Tensor recurrence_, candidate_recurrence_;
  std::optional<Tensor> candidate_bias_;  // If the reset gate scales it, so that it cannot join the input's.
};

class LstmCell {
 public:
  static constexpr int kGates = 4, kStates = 2;
  static std::vector<std::string> DefaultActivations() { return {"Sigmoid", "Tanh", "Tanh"}; }

  explicit LstmCell(const Layer& layer)
      : layer_(layer), couples_gates_(layer.node.Flag("input_forget")), recurrence_(layer.Recurrence()) {
    if (layer.node.HasInput(kPeepholes)) peepholes_ = layer.Own(kPeepholes);
  }

  Tensor Bias() const { return layer_.SummedBias(kGates); }

  States Step(InputOfGate input, const States& states) const {
    const Tensor projected = Project(states[0], recurrence_);
    const auto sum = [&](int which) { return input(which) + layer_.Gates(projected, which); };
    const auto gate = [&](int which, const Tensor& cell) {
      return layer_.Activate(0, peepholes_ ? sum(which) + layer_.Gates(*peepholes_, which) * cell : sum(which));
    };
    const Tensor admit = gate(kInput, states[1]);
    const Tensor keep = couples_gates_ ? admit.Scalar(1) - admit : gate(kForget, states[1]);
    const Tensor cell = keep * states[1] + admit * layer_.Activate(1, sum(kCandidate));
    return {gate(kOutput, cell) * layer_.activations[2](cell), cell};
  }

 private:
  static constexpr int kInput = 0, kOutput = 1, kForget = 2, kCandidate = 3;

  const Layer& layer_;
  bool couples_gates_;
  Tensor recurrence_;
  std::optional<Tensor> peepholes_;
};

// The inputs of all directions, with time first whatever the node's layout.
struct Batch {
  Tensor x;                       // [steps, batch, input]
  States initial;                 // [directions, batch, hidden]
  std::optional<Tensor> lengths;  // [batch, 1]
};

absl::StatusOr<Batch> ReadBatch(Operation& node, int directions, const Expr& hidden, int gates, int states) {
  const bool is_batch_first = node.Flag("layout");
  const auto swapped = [&](const Tensor& x) { return is_batch_first ? x.Transposed({1, 0, 2}) : x; };
  Batch batch{swapped(node.Input(kX).Widened())};
  KILN_RETURN_IF_ERROR(batch.x.status());
  const Expr steps = batch.x.shape()[0], members = batch.x.shape()[1];
  const std::pair<int, Shape> weights[] = {{kW, {directions, hidden * gates, batch.x.shape()[2]}},
                                           {kR, {directions, hidden * gates, hidden}},
                                           {kB, {directions, hidden * (2 * gates)}},
                                           {kPeepholes, {directions, hidden * 3}}};
  for (const auto& [input, shape] : weights) {
    if (node.HasInput(input)) KILN_RETURN_IF_ERROR(node.RequireShape(input, shape));
  }
  const Shape state = {directions, members, hidden};
  for (int input = kFirstState; input < kFirstState + states; ++input) {
    if (node.HasInput(input)) {
      KILN_RETURN_IF_ERROR(node.RequireShape(input, is_batch_first ? Shape{members, directions, hidden} : state));
    }
    batch.initial.push_back(node.HasInput(input) ? swapped(node.Input(input).Widened()).Reshaped(state)
                                                 : batch.x.Scalar(0).Apply(BroadcastTo{state}));
  }
  if (node.HasInput(kLengths)) {
    KILN_RETURN_IF_ERROR(RequireLengths(node, kLengths, members, steps));
    batch.lengths = node.Input(kLengths).As(kIndex).Reshaped({members, 1});
  }
  return batch;
}

// The hidden states of all steps as [steps, 1, batch, hidden] if the node wants them, and then the last states. Beyond
// its length, a member of the batch keeps its states and gives zeros.
template <class Cell>
absl::StatusOr<std::vector<Tensor>> EmitDirection(const Layer& layer, const Batch& batch, bool is_reversed) {
  Operation& node = layer.node;
  const Cell cell(layer);
  Tensor inputs = Project(batch.x, layer.Own(kW).Transposed({1, 0}));
  if (node.HasInput(kB)) inputs = inputs + cell.Bias();
  const Expr& steps = batch.x.shape()[0];
  const Tensor zero = batch.x.Scalar(0);

  const auto step = [&](const Var& index, const Values& carried) -> absl::StatusOr<Iteration> {
    const Expr time = is_reversed ? steps - 1 - index : Expr(index);
    const States before = TensorsOf(node, carried);
    States after = cell.Step([&](int gate) { return StepOf(layer.Gates(inputs, gate), 0, time); }, before);
    Tensor output = after[0];
    if (batch.lengths) {
      const Tensor is_running = node.MakeSize(time).Map(Fn::kLess, *batch.lengths);
      output = Where(is_running, output, zero);
      for (size_t i = 0; i < after.size(); ++i) after[i] = Where(is_running, after[i], before[i]);
    }
    Iteration iteration;
    KILN_ASSIGN_OR_RETURN(iteration.carried, ValuesOf(after));
    KILN_ASSIGN_OR_RETURN(iteration.stacked, node.HasOutput(0) ? ValuesOf({output}) : Values());
    return iteration;
  };
  States initial;
  for (const Tensor& all : batch.initial) initial.push_back(all.Sliced(0, layer.direction, 1));
  KILN_ASSIGN_OR_RETURN(const Values carried, ValuesOf(initial));
  KILN_ASSIGN_OR_RETURN(const LoopResults loop,
                        node.emitter().EmitLoop({.trip_count = steps, .carried = carried}, step));

  std::vector<Tensor> outputs = TensorsOf(node, loop.stacked);
  if (is_reversed && node.HasOutput(0)) outputs[0] = outputs[0].Reversed(0);
  for (const Tensor& last : TensorsOf(node, loop.carried)) {
    // As in ONNX Runtime, a member without steps has no last state either.
    outputs.push_back(batch.lengths ? Where(batch.lengths->Map(Fn::kEqual, 0.0), zero, last) : last);
  }
  return outputs;
}

// Joins what EmitDirection gave for each direction, in the node's layout and type.
Outputs JoinDirections(Operation& node, const std::vector<std::vector<Tensor>>& directions) {
  std::vector<Tensor> outputs;
  if (!node.HasOutput(0)) outputs.emplace_back(node.emitter(), Value());
  for (size_t i = 0; i < directions[0].size(); ++i) {
    const bool has_steps = outputs.empty();
    Tensor joined = directions[0][i];
    if (directions.size() == 2) joined = joined.Apply(Concat{has_steps ? 1 : 0}, {directions[1][i]});
    if (node.Flag("layout")) joined = joined.Transposed(has_steps ? std::vector{2, 0, 1, 3} : std::vector{1, 0, 2});
    outputs.push_back(joined.As(node.Input(kX).dtype()));
  }
  return outputs;
}

template <class Cell>
Outputs ConvertRecurrent(Operation& node) {
  KILN_ASSIGN_OR_RETURN(const Direction direction,
                        node.Choice<Direction>("direction", {{"forward", Direction::kForward},
                                                             {"reverse", Direction::kReverse},
                                                             {"bidirectional", Direction::kBoth}}));
  const int directions = direction == Direction::kBoth ? 2 : 1;
  for (const int input : {kX, kR}) {
    const TensorType type = node.Input(input).value().type();
    if (type.rank() != 3) return Error(input == kX ? "X" : "R", " must have rank 3, but is ", type);
  }
  Expr hidden = node.Input(kR).shape()[2];
  if (const auto* size = node.Find<int64_t>("hidden_size")) {
    KILN_RETURN_IF_ERROR(node.Require(Eq(hidden, *size), "hidden_size is {}, but R is made for {}", {*size, hidden}));
    hidden = *size;
  }
  std::optional<double> clip;
  if (const auto* given = node.Find<float>("clip")) clip = *given;
  if (clip && !(*clip > 0)) return Error("clip must be positive, but is ", *clip);
  KILN_ASSIGN_OR_RETURN(const std::vector<NamedActivation> activations,
                        ReadActivations(node, directions, Cell::DefaultActivations()));
  KILN_ASSIGN_OR_RETURN(const Batch batch, ReadBatch(node, directions, hidden, Cell::kGates, Cell::kStates));

  std::vector<std::vector<Tensor>> outputs;
  const size_t each = activations.size() / directions;
  for (int i = 0; i < directions; ++i) {
    const Layer layer{node, i, hidden, clip, absl::MakeSpan(activations).subspan(i * each, each)};
    KILN_ASSIGN_OR_RETURN(outputs.emplace_back(),
                          EmitDirection<Cell>(layer, batch, direction == Direction::kReverse || i == 1));
  }
  return JoinDirections(node, outputs);
}

constexpr Converter kConverters[] = {
    {"GRU", 7, ConvertRecurrent<GruCell>},
    {"LSTM", 7, ConvertRecurrent<LstmCell>},
    {"RNN", 7, ConvertRecurrent<RnnCell>},
};

}  // namespace

absl::Span<const Converter> RecurrentConverters() { return kConverters; }

}  // namespace kiln::relax::onnx
