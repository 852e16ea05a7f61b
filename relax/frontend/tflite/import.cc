#include "relax/frontend/tflite/import.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "relax/frontend/input_shapes.h"
#include "relax/frontend/onnx/declare_inputs.h"
#include "relax/frontend/tensor_names.h"
#include "relax/frontend/tflite/convert/converter.h"
#include "relax/frontend/tflite/translate.h"

namespace kiln::relax {
namespace {

using tflite::Operator;
using tflite::Subgraph;
using tflite::TensorInfo;
using Indices = std::vector<int32_t>;

absl::Status CheckSupported(const Subgraph& graph, const Indices& outputs) {
  std::map<std::string, int> missing;
  for (const Operator* op : NeededOperators(graph, outputs)) {
    if (tflite::FindConverter(op->type) == nullptr) ++missing[op->type];
  }
  if (missing.empty()) return absl::OkStatus();
  const auto with_count = [](std::string* out, const auto& entry) {
    absl::StrAppend(out, entry.first, " (", entry.second, entry.second == 1 ? " node)" : " nodes)");
  };
  return tflite::Unsupported("the model uses operators that Kiln does not support: ",
                             absl::StrJoin(missing, ", ", with_count));
}

// Adds the tensors that `requests` name. A pattern finds only the results of `operators`.
absl::Status Select(const Subgraph& graph, const std::vector<std::string>& requests,
                    const std::vector<const Operator*>& operators, Indices& outputs) {
  std::vector<TensorName> names;
  absl::flat_hash_map<std::string, int32_t> indices;
  for (const TensorInfo& tensor : graph.tensors) {
    indices[tensor.name] = static_cast<int32_t>(names.size());
    names.push_back({tensor.name, "", false});
  }
  std::vector<TensorName> in_order;
  for (const Operator* op : operators) {
    for (const int32_t output : op->outputs) {
      names[output] = {names[output].tensor, graph.NameOf(*op), true};
      in_order.emplace_back(names[output]).is_computed = !graph.tensors[output].is_complex;
    }
  }
  std::ranges::remove_copy_if(names, std::back_inserter(in_order), &TensorName::is_computed);
  KILN_ASSIGN_OR_RETURN(const std::vector<std::string> chosen, SelectTensors(requests, in_order));
  absl::flat_hash_set<int32_t> present(outputs.begin(), outputs.end());
  for (const std::string& name : chosen) {
    if (present.insert(indices[name]).second) outputs.push_back(indices[name]);
  }
  return absl::OkStatus();
}

absl::StatusOr<Indices> ChooseOutputs(const Subgraph& graph, const ImportOptions& options) {
  Indices outputs;
  if (options.output_names.empty()) {
    outputs = graph.outputs;
  } else {
    std::vector<const Operator*> all;
    for (const Operator& op : graph.operators) all.push_back(&op);
    KILN_RETURN_IF_ERROR(WithContext(Select(graph, options.output_names, all, outputs), "--output-names"));
  }
  if (!options.taps.empty())
    KILN_RETURN_IF_ERROR(WithContext(Select(graph, options.taps, NeededOperators(graph, outputs), outputs), "--tap"));
  if (outputs.empty()) return Error("the model has no outputs");
  return outputs;
}

absl::StatusOr<Values> DeclareInputs(const Subgraph& graph, const std::vector<InputShape>& overrides,
                                     Builder& builder) {
  std::vector<onnx::Declaration> declarations;
  absl::flat_hash_set<int32_t> seen;
  for (const int32_t index : graph.inputs) {
    const TensorInfo& tensor = graph.tensors[index];
    if (!seen.insert(index).second) return Error("the input `", tensor.name, "` is listed twice");
    if (tensor.is_complex) return tflite::Unsupported("the input `", tensor.name, "` is complex");
    const bool is_resized = std::ranges::count(overrides, tensor.name, &InputShape::input) > 0;
    std::vector<Dimension> shape(tensor.shape.size());
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (!is_resized || !tensor.is_resizable[axis]) shape[axis].extent = tensor.shape[axis];
    }
    declarations.push_back({tensor.name, tensor.dtype, shape});
  }
  return onnx::DeclareInputs(declarations, overrides, builder);
}

std::vector<ffi::ValueInfo> Describe(const Subgraph& graph, const Indices& tensors) {
  std::vector<ffi::ValueInfo> infos;
  for (const int32_t index : tensors) {
    const TensorInfo& tensor = graph.tensors[index];
    ffi::ValueType type = ffi::ValueType::UnrankedTensor(tensor.dtype.value_or(kHandle).ToDLPack());
    type.dims.emplace();
    for (const int64_t extent : tensor.shape) type.dims->push_back({extent, ""});
    infos.push_back({tensor.name, std::move(type)});
  }
  return infos;
}

// Of the tensors that have one scale, and a name of their own.
CodeScales ScalesOf(const Subgraph& graph) {
  absl::flat_hash_map<std::string_view, int> uses;
  for (const TensorInfo& tensor : graph.tensors) ++uses[tensor.name];
  CodeScales scales;
  for (const TensorInfo& tensor : graph.tensors) {
    if (!tensor.quantization || uses[tensor.name] > 1) continue;
    const auto& [steps, zeros, axis] = *tensor.quantization;
    if (steps.size() == 1 && zeros.size() == 1 && std::isfinite(steps[0])) scales[tensor.name] = {steps[0], zeros[0]};
  }
  return scales;
}

}  // namespace

bool IsTflite(const std::string& path) { return tflite::IsTflite(path); }

absl::StatusOr<Function> ImportTflite(const std::string& path, const ImportOptions& options, Evaluator& evaluator) {
  KILN_ASSIGN_OR_RETURN(const std::vector<InputShape> overrides, ParseInputShapes(options.input_shapes));
  KILN_ASSIGN_OR_RETURN(const tflite::Model model, tflite::LoadModel(path));
  const Subgraph& graph = model.subgraphs[0];
  KILN_ASSIGN_OR_RETURN(const Indices outputs, ChooseOutputs(graph, options));
  KILN_RETURN_IF_ERROR(CheckSupported(graph, outputs));
  tflite::Emitter emitter(evaluator, onnx::ZeroRules::kRefuse);
  KILN_ASSIGN_OR_RETURN(const Values inputs, DeclareInputs(graph, overrides, emitter.builder()));
  KILN_ASSIGN_OR_RETURN(const Values values, Translate(model, inputs, outputs, emitter));
  std::vector<Result> results;
  absl::flat_hash_set<std::string> names;
  for (size_t i = 0; i < outputs.size(); ++i) {
    std::string name = graph.tensors[outputs[i]].name;
    if (graph.tensors[outputs[i]].is_complex) return tflite::Unsupported("the output `", name, "` is complex");
    while (!names.insert(name).second) absl::StrAppend(&name, "_", i);
    results.push_back({name, values[i]});
  }
  return emitter.builder().Finish(std::move(results));
}

absl::StatusOr<FileSummary> SummarizeTflite(const std::string& path) {
  KILN_ASSIGN_OR_RETURN(const tflite::Model model, tflite::LoadModel(path));
  const Subgraph& main = model.subgraphs[0];
  FileSummary summary = {Describe(main, main.inputs), Describe(main, main.outputs)};
  summary.scales = ScalesOf(main);
  for (const Subgraph& graph : model.subgraphs) {
    for (const Operator& op : graph.operators) ++summary.operator_counts[op.type];
  }
  for (const auto& [type, count] : summary.operator_counts) {
    if (tflite::FindConverter(type) == nullptr) summary.unsupported_operators.push_back(type);
  }
  return summary;
}

}  // namespace kiln::relax
