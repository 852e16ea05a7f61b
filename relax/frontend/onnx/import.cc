#include "relax/frontend/onnx/import.h"

#include <utility>

#include "absl/strings/str_join.h"
#include "ir/node/status.h"
#include "relax/frontend/onnx/census.h"
#include "relax/frontend/onnx/choose_outputs.h"
#include "relax/frontend/onnx/declare_inputs.h"
#include "relax/frontend/onnx/model/standard.h"
#include "relax/frontend/onnx/model/unsupported.h"
#include "relax/frontend/onnx/translate.h"

namespace kiln::relax {
namespace {

absl::Status CheckSupported(const onnx::Model& model, const onnx::Census& census) {
  if (model.opset > onnx::kLatestOpset) {
    return onnx::Unsupported("the model uses opset ", model.opset, ", but the newest that Kiln knows is ",
                             onnx::kLatestOpset);
  }
  if (census.unsupported.empty()) return absl::OkStatus();
  const auto with_count = [](std::string* out, const auto& entry) {
    absl::StrAppend(out, entry.first, " (", entry.second, entry.second == 1 ? " node)" : " nodes)");
  };
  return onnx::Unsupported("the model uses operators that Kiln does not support: ",
                           absl::StrJoin(census.unsupported, ", ", with_count));
}

// A misspelt name would leave the operator that was meant as it is.
absl::Status CheckUsed(const std::vector<CustomOp>& custom_ops, const onnx::Model& model) {
  if (custom_ops.empty()) return absl::OkStatus();
  const onnx::Census census = onnx::TakeCensus(model, onnx::ConverterTable(absl::Span<const CustomOp>()));
  for (const CustomOp& op : custom_ops) {
    const std::string name = onnx::GraphNode{.domain = op.domain, .op_type = op.name}.QualifiedType();
    if (!census.all.contains(name)) return Error("--custom-op: the model has no operator ", name);
  }
  return absl::OkStatus();
}

// Exporters often declare shapes that are stale, so only the element type and the kind are held against a result.
absl::StatusOr<std::vector<Result>> NameResults(const std::vector<onnx::Declaration>& declared, const Values& values) {
  std::vector<Result> results;
  for (size_t i = 0; i < declared.size(); ++i) {
    const onnx::Declaration& output = declared[i];
    if (!values[i]) return Error("an output has no name");
    if (output.dtype.ok() && *output.dtype != values[i].dtype()) {
      return Error("the output `", output.name, "` is declared as ", *output.dtype, ", but is ", values[i].dtype());
    }
    const ValueType& type = values[i].value_type();
    if (output.dtype.ok() &&
        (output.is_sequence != (type.kind == ValueKind::kSequence) || output.is_optional != type.is_optional)) {
      const onnx::OperandType kind{*output.dtype, {}, output.is_sequence, output.is_optional};
      return Error("the output `", output.name, "` is declared as ", kind.Describe(), ", but is ", type);
    }
    results.push_back({output.name, values[i]});
  }
  return results;
}

std::vector<ffi::ValueInfo> ToValueInfos(const std::vector<onnx::Declaration>& declarations) {
  std::vector<ffi::ValueInfo> infos;
  for (const onnx::Declaration& declared : declarations) {
    ffi::ValueType type = ffi::ValueType::UnrankedTensor(declared.dtype.value_or(kHandle).ToDLPack());
    if (declared.shape) {
      type.dims.emplace();
      for (const Dimension& dimension : *declared.shape) type.dims->push_back({dimension.extent, dimension.name});
    }
    if (declared.is_sequence) type = ffi::ValueType::Sequence(std::move(type));
    if (declared.is_optional) type = ffi::ValueType::Optional(std::move(type));
    infos.push_back({declared.name, std::move(type)});
  }
  return infos;
}

}  // namespace

absl::StatusOr<Function> ImportOnnx(const std::string& path, const ImportOptions& options, Evaluator& evaluator,
                                    const std::vector<CustomOp>& custom_ops) {
  KILN_ASSIGN_OR_RETURN(const std::vector<InputShape> overrides, ParseInputShapes(options.input_shapes));
  KILN_ASSIGN_OR_RETURN(onnx::Model model, onnx::LoadModel(path));
  KILN_RETURN_IF_ERROR(CheckUsed(custom_ops, model));
  KILN_RETURN_IF_ERROR(onnx::ChooseOutputs(options, model.graph));
  const onnx::ConverterTable converters(custom_ops);
  const onnx::Census census = onnx::TakeCensus(model, converters);
  KILN_RETURN_IF_ERROR(CheckSupported(model, census));
  onnx::Emitter emitter(evaluator, census.HasContractions() ? onnx::ZeroRules::kRefuse : onnx::ZeroRules::kFollow);
  KILN_ASSIGN_OR_RETURN(const Values inputs, onnx::DeclareInputs(model.graph.inputs, overrides, emitter.builder()));
  KILN_ASSIGN_OR_RETURN(const Values outputs, onnx::Translate(model, inputs, converters, emitter));
  KILN_ASSIGN_OR_RETURN(std::vector<Result> results, NameResults(model.graph.outputs, outputs));
  return emitter.builder().Finish(std::move(results));
}

absl::StatusOr<FileSummary> SummarizeOnnx(const std::string& path, const std::vector<CustomOp>& custom_ops) {
  KILN_ASSIGN_OR_RETURN(const onnx::Model model, onnx::LoadModel(path));
  const onnx::Census census = onnx::TakeCensus(model, onnx::ConverterTable(custom_ops));
  FileSummary summary{ToValueInfos(model.graph.inputs), ToValueInfos(model.graph.outputs), census.all};
  for (const auto& [name, count] : census.unsupported) summary.unsupported_operators.push_back(name);
  return summary;
}

}  // namespace kiln::relax
