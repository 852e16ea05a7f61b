#include "relax/frontend/tflite/translate.h"

#include <algorithm>
#include <ranges>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "relax/frontend/tflite/convert/converter.h"

namespace kiln::relax::tflite {
namespace {

constexpr int kMostNesting = 16;

// Loops in loops are built several times over, so a few subgraphs could stand for a huge graph.
constexpr int64_t kSpareWork = 20'000;
constexpr int64_t kMostRepeats = 32;

int64_t WorkOf(const Subgraph& graph) {
  int64_t work = 1 + std::ssize(graph.inputs) + std::ssize(graph.outputs);
  for (const Operator& op : graph.operators) work += 1 + std::ssize(op.inputs) + std::ssize(op.outputs);
  return work;
}

absl::Status CheckType(const TensorInfo& tensor, const Value& value) {
  KILN_RETURN_IF_ERROR(WithContext(tensor.dtype.status(), "tensor `", tensor.name, "`"));
  if (value.dtype() != *tensor.dtype)
    return Error("tensor `", tensor.name, "` is declared as ", *tensor.dtype, ", but is ", value.dtype());
  if (tensor.is_complex && (value.rank() == 0 || value.shape().back().AsInt() != 2))
    return Error("tensor `", tensor.name, "` is declared as complex, but is not");
  return value.shape().size() > kMostAxes ? Error("tensor `", tensor.name, "` has too many axes") : absl::OkStatus();
}

absl::Status CheckIsTaken(const TensorInfo& tensor, Takes takes) {
  KILN_RETURN_IF_ERROR(WithContext(tensor.dtype.status(), "tensor `", tensor.name, "`"));
  if (tensor.is_complex && takes != Takes::kComplex) return Unsupported("complex numbers are not supported here");
  if (tensor.is_variable && takes != Takes::kCodesAndState)
    return Unsupported("tensor `", tensor.name, "` keeps its value from run to run, which is not supported");
  if (tensor.quantization && takes == Takes::kNothingElse && tensor.dtype->bits < 32)
    return Unsupported("it is not supported on quantised tensors, such as `", tensor.name, "`");
  return absl::OkStatus();
}

class Translator {
 public:
  Translator(const Model& model, Emitter& emitter) : model_(model), emitter_(emitter) {
    for (const Subgraph& graph : model.subgraphs) work_left_ += kMostRepeats * WorkOf(graph);
  }

  absl::StatusOr<Values> Run(const Subgraph& graph, const Values& inputs, const std::vector<int32_t>& outputs,
                             int depth) {
    work_left_ -= WorkOf(graph);
    if (depth > kMostNesting || work_left_ < 0) return Error("its branches and loops lie too deep inside each other");
    if (inputs.size() != graph.inputs.size() || std::ranges::count(inputs, Value()) > 0)
      return Error("a subgraph takes ", graph.inputs.size(), " inputs, which it is not given");
    Frame frame = {graph, depth};
    for (size_t i = 0; i < inputs.size(); ++i) KILN_RETURN_IF_ERROR(Define(frame, graph.inputs[i], inputs[i]));
    for (const Operator* op : NeededOperators(graph, outputs)) {
      emitter_.builder().SetSources({graph.NameOf(*op)});
      const absl::Status status = Convert(frame, *op);
      if (op->options.is_damaged()) return Error("the file is damaged: the options of a ", op->type, " lie outside it");
      KILN_RETURN_IF_ERROR(WithContext(status, "node `", graph.NameOf(*op), "` (", op->type, ")"));
    }
    Values results;
    for (const int32_t output : outputs) {
      KILN_ASSIGN_OR_RETURN(results.emplace_back(), Read(frame, output));
    }
    return results;
  }

 private:
  struct Frame {
    const Subgraph& graph;
    int depth;
    absl::flat_hash_map<int32_t, Value> values = {};
    absl::flat_hash_set<int32_t> variables = {};  // Those that have been used.
  };

  static absl::Status Define(Frame& frame, int32_t index, const Value& value) {
    const TensorInfo& tensor = frame.graph.tensors[index];
    KILN_RETURN_IF_ERROR(CheckType(tensor, value));
    return frame.values.emplace(index, value).second ? absl::OkStatus()
                                                     : Error("tensor `", tensor.name, "` is written twice");
  }

  absl::StatusOr<Value> Read(Frame& frame, int32_t index) {
    if (const auto known = frame.values.find(index); known != frame.values.end()) return known->second;
    const TensorInfo& tensor = frame.graph.tensors[index];
    KILN_RETURN_IF_ERROR(WithContext(tensor.dtype.status(), "tensor `", tensor.name, "`"));
    if (!tensor.data) return Error("tensor `", tensor.name, "` has no data, and nothing writes it before it is read");
    return frame.values[index] = emitter_.EmitConstant(*tensor.data);
  }

  absl::Status Convert(Frame& frame, const Operator& op) {
    const Converter* converter = FindConverter(op.type);
    if (converter == nullptr) return Unsupported("the operator is not supported");
    if (converter->kind_of_options != 0 && op.options.is_present() && op.kind_of_options != converter->kind_of_options)
      return Error("its options are those of another operator");
    Values inputs;
    for (const int32_t index : op.inputs) {
      inputs.emplace_back();
      if (index == kAbsent) continue;
      KILN_RETURN_IF_ERROR(CheckIsTaken(frame.graph.tensors[index], converter->takes));
      if (const TensorInfo& tensor = frame.graph.tensors[index]; tensor.is_variable) {
        if (frame.depth == 0 && frame.variables.insert(index).second) continue;
        return Unsupported("the variable `", tensor.name,
                           "` may be used more than once in a run, which is not supported");
      }
      KILN_ASSIGN_OR_RETURN(inputs.back(), Read(frame, index));
    }
    for (const int32_t index : op.outputs)
      KILN_RETURN_IF_ERROR(CheckIsTaken(frame.graph.tensors[index], converter->takes));

    const auto call = [&](int32_t index, const Values& arguments) -> absl::StatusOr<Values> {
      if (index < 0 || index >= std::ssize(model_.subgraphs)) return Error("there is no subgraph ", index);
      const std::vector<std::string> sources = emitter_.builder().sources();
      const Subgraph& callee = model_.subgraphs[index];
      absl::StatusOr<Values> results = Run(callee, arguments, callee.outputs, frame.depth + 1);
      emitter_.builder().SetSources(sources);
      return results;
    };
    const Operation node(emitter_, frame.graph, op, std::move(inputs), call);
    for (int index = 0; index < converter->inputs; ++index) KILN_RETURN_IF_ERROR(node.Input(index).status());
    const std::vector<Tensor> outputs = converter->convert(node).tensors();
    for (const Tensor& output : outputs) KILN_RETURN_IF_ERROR(output.status());
    if (outputs.size() != op.outputs.size())
      return Error("it has ", op.outputs.size(), " outputs, not ", outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) KILN_RETURN_IF_ERROR(Define(frame, op.outputs[i], outputs[i].value()));
    return absl::OkStatus();
  }

  const Model& model_;
  Emitter& emitter_;
  int64_t work_left_ = kSpareWork;
};

}  // namespace

std::vector<const Operator*> NeededOperators(const Subgraph& graph, const std::vector<int32_t>& outputs) {
  absl::flat_hash_set<int32_t> needed(outputs.begin(), outputs.end());
  std::vector<const Operator*> operators;
  for (const Operator& op : std::views::reverse(graph.operators)) {
    const auto is_needed = [&](int32_t output) { return needed.contains(output); };
    if (std::ranges::none_of(op.outputs, is_needed)) continue;
    needed.insert(op.inputs.begin(), op.inputs.end());
    operators.push_back(&op);
  }
  std::ranges::reverse(operators);
  return operators;
}

absl::StatusOr<Values> Translate(const Model& model, const Values& inputs, const std::vector<int32_t>& outputs,
                                 Emitter& emitter) {
  return Translator(model, emitter).Run(model.subgraphs[0], inputs, outputs, 0);
}

}  // namespace kiln::relax::tflite
