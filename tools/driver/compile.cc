#include "tools/driver/compile.h"

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "codegen/link/link.h"
#include "codegen/llvm/resolve_target.h"
#include "ir/node/status.h"
#include "relax/frontend/custom_op.h"
#include "relax/frontend/input_shapes.h"
#include "relax/frontend/llm/import.h"
#include "relax/frontend/onnx/import.h"
#include "relax/frontend/tflite/import.h"
#include "relax/host/describe_entry.h"
#include "tools/driver/bare_metal.h"
#include "tools/driver/compilation.h"
#include "tools/driver/gpu_back_ends.h"
#include "tools/driver/import.h"
#include "tools/driver/output.h"
#include "tools/driver/recipe.h"
#include "tools/files/staged_files.h"

namespace kiln::driver {
namespace {

using AnyOutput = std::variant<Output, BareMetalOutput>;

absl::StatusOr<AnyOutput> OutputOf(const std::string& path, const CompileOptions& options, const Target& target) {
  if (target.is_bare_metal()) return BareMetalOutput::Of(path, options, target);
  return Output::Of(path, options, target);
}

// The import tells what is wrong with a file.
relax::CodeScales ScalesIn(const std::string& model_path) {
  if (!relax::IsTflite(model_path)) return {};
  return relax::SummarizeTflite(model_path).value_or(relax::FileSummary()).scales;
}

// `import` may fill `attachments`.
absl::Status Compile(Importer import, const std::string& output_path, const CompileOptions& options,
                     const std::string& model_path = "", const std::vector<ffi::Attachment>& attachments = {}) {
  KILN_ASSIGN_OR_RETURN(std::vector<Target> levels, LevelsOf(options));
  KILN_ASSIGN_OR_RETURN(Dumps dumps, Dumps::Of(options.dump_code, levels.front()));
  KILN_ASSIGN_OR_RETURN(const AnyOutput output, OutputOf(output_path, options, levels.front()));
  KILN_ASSIGN_OR_RETURN(std::vector<std::string> paths,
                        std::visit([](const auto& any) { return any.Paths(); }, output));
  std::ranges::move(dumps.Paths(output_path), std::back_inserter(paths));
  for (const std::string& path : paths) {
    for (const std::string& read : {model_path, options.tuning_records})
      KILN_RETURN_IF_ERROR(CheckDoesNotOverwrite(path, read));
  }

  const auto* library = std::get_if<Output>(&output);
  Compilation compilation(options, std::move(levels), std::move(dumps),
                          {.separates_weights = library != nullptr && library->separates_weights(),
                           .joins_other_models = library != nullptr && library->is_static()});
  StagedFiles files;
  if (library != nullptr) {
    KILN_ASSIGN_OR_RETURN(codegen::ArtifactParts parts, compilation.Run(import));
    parts.metadata.attachments = attachments;
    compilation.Announce("linking");
    KILN_RETURN_IF_ERROR(compilation.passes().Timed("link", [&] { return library->Stage(parts, files); }));
  } else {
    KILN_RETURN_IF_ERROR(std::get<BareMetalOutput>(output).Stage(compilation, import, ScalesIn(model_path), files));
  }
  KILN_RETURN_IF_ERROR(compilation.dumps().Stage(output_path, files));
  KILN_RETURN_IF_ERROR(files.Commit());
  if (!options.tuning_records.empty()) {
    for (const std::string& warning : compilation.TuningWarnings()) std::cerr << "warning: " << warning << "\n";
  }
  if (options.print_pass_times) std::cerr << compilation.passes().TimeReport();
  return absl::OkStatus();
}

// A folder's name may have dots, as in Qwen2.5-0.5B.
std::string NameOf(const std::string& model_path) {
  if (!IsFolder(model_path)) return std::filesystem::path(model_path).stem();
  return (std::filesystem::absolute(model_path) / "").lexically_normal().parent_path().filename();
}

// "(x: float32[n]) -> (y: float32[n])" for each entry.
std::string Signatures(const ffi::Metadata& metadata) {
  const auto value = [](std::string* out, const ffi::ValueInfo& info) {
    absl::StrAppend(out, info.name, ": ", ffi::TypeName(info.type));
  };
  return absl::StrJoin(metadata.entries, "; ", [&](std::string* out, const ffi::EntryInfo& entry) {
    absl::StrAppend(out, "(", absl::StrJoin(entry.inputs, ", ", value), ") -> (",
                    absl::StrJoin(entry.outputs, ", ", value), ")");
  });
}

absl::Status CheckFits(const ffi::Metadata& model, const ffi::Metadata& artifact) {
  if (Signatures(model) != Signatures(artifact)) {
    return Error("it is ", Signatures(model), ", but the artifact is ", Signatures(artifact));
  }
  if (model.attachments != artifact.attachments)
    return Error("its settings or its tokenizer differ; compile it instead");
  const ffi::SeparateWeights& made = *model.separate_weights;
  const ffi::SeparateWeights& wanted = *artifact.separate_weights;
  if (made.code_fingerprint == wanted.code_fingerprint && made.bytes == wanted.bytes) return absl::OkStatus();
  return Error(
      "it needs other code. Its graph differs, or a scalar or integer constant of one element, or which of its weights "
      "are equal; or "
      "another version of Kiln compiled the artifact. Compile this model instead");
}

absl::StatusOr<ModelSummary> InspectModule(const std::string& path, const relax::ImportOptions& options) {
  CompilingEvaluator evaluator;
  KILN_ASSIGN_OR_RETURN(const Module module, ImportModel(path, options, evaluator));
  const relax::Function& entry = *module.All<relax::Function>()[0];
  ffi::EntryInfo signature = relax::DescribeSignature(entry);
  ModelSummary summary{std::move(signature.inputs), std::move(signature.outputs)};
  ForEachBinding(entry,
                 [&](const relax::Binding& binding) { ++summary.operator_counts[std::string(binding.op.name())]; });
  return summary;
}

}  // namespace

absl::StatusOr<std::vector<Target>> LevelsOf(const CompileOptions& options) {
  KILN_RETURN_IF_ERROR(MixedPrecisionOf(options).status());
  return codegen::ResolveLevels(options.target,
                                options.runs_here ? codegen::Host::kThisMachine : codegen::Host::kUsual);
}

absl::StatusOr<std::optional<DType>> MixedPrecisionOf(const CompileOptions& options) {
  if (options.mixed_precision.empty()) return std::nullopt;
  for (const DType half : {kFloat16, kBFloat16}) {
    if (options.mixed_precision == half.name()) return half;
  }
  return Error("mixed precision takes float16 or bfloat16, not `", options.mixed_precision, "`");
}

absl::Status CheckOptions(const CompileOptions& options) {
  KILN_RETURN_IF_ERROR(relax::ParseInputShapes(options.import.input_shapes).status());
  KILN_RETURN_IF_ERROR(relax::ParseCustomOps(options.import.custom_ops).status());
  KILN_RETURN_IF_ERROR(relax::CheckLanguageOptions(options.import.language));
  KILN_ASSIGN_OR_RETURN(std::vector<Target> levels, LevelsOf(options));
  KILN_ASSIGN_OR_RETURN(Dumps dumps, Dumps::Of(options.dump_code, levels.front()));
  return Compilation(options, std::move(levels), std::move(dumps), {}).CheckPassNames();
}

absl::Status CheckOptions(const CompileOptions& options, const std::string& output_path) {
  KILN_RETURN_IF_ERROR(CheckOptions(options));
  return OutputOf(output_path, options, LevelsOf(options)->front()).status();
}

absl::Status CheckIsLoadable(const CompileOptions& options) {
  KILN_ASSIGN_OR_RETURN(const std::vector<Target> levels, LevelsOf(options));
  if (!levels.front().is_bare_metal()) return absl::OkStatus();
  return Error("code for bare metal runs only in a board's firmware, which `kiln run --rpc-serial` reaches");
}

std::string DefaultOutputPath(const std::string& model_path, const CompileOptions& options) {
  const std::string stem = NameOf(model_path);
  if (!options.format.empty()) return stem + "." + (options.format == "mlf" ? "tar" : options.format);
  const absl::StatusOr<std::vector<Target>> levels = LevelsOf(options);
  if (levels.ok() && levels->front().is_bare_metal()) return stem + ".c";
  return absl::StrCat(stem, levels.ok() ? codegen::LibraryFormatOf(levels->front()).suffix : "");
}

std::string DescribeBackEnds() {
  const auto name = [](std::string* out, const codegen::LibraryFormat& format) { out->append(format.name); };
  const auto kind = [](std::string* out, const codegen::GpuBackEnd& gpu) { out->append(gpu.kind); };
  const absl::StatusOr<Target> host = codegen::ResolveTarget("llvm");
  return absl::StrCat("back end: llvm ", codegen::LlvmVersion(),
                      "\narchitectures: ", absl::StrJoin(codegen::ArchitectureNames(), " "),
                      "\nGPUs: ", absl::StrJoin(GpuBackEnds(), " ", kind),
                      "\nlibrary formats: ", absl::StrJoin(codegen::LibraryFormats(), " ", name),
                      "\nthis machine: ", host.ok() ? host->ToStringWithCaches() : "unknown");
}

absl::Status CompileFile(const std::string& model_path, const std::string& output_path, const CompileOptions& options) {
  std::vector<ffi::Attachment> attachments;
  const auto import = [&](relax::Evaluator& evaluator) {
    return ImportModel(model_path, options.import, evaluator, &attachments);
  };
  return Compile(import, output_path, options, model_path, attachments);
}

absl::Status CompileModule(Module module, const std::string& output_path, const CompileOptions& options) {
  if (module.All<relax::Function>().empty()) return Error("the module has no graph function to be an entry");
  KILN_RETURN_IF_ERROR(VerifyModule(module, Dialects()));
  const auto hand_over = [&](relax::Evaluator& /*evaluator*/) { return std::move(module); };
  return Compile(hand_over, output_path, options);
}

absl::Status CompileFunction(relax::Function function, const std::string& output_path, const CompileOptions& options) {
  Module module;
  module.Put(std::move(function));
  return CompileModule(std::move(module), output_path, options);
}

absl::Status PackWeights(const ffi::Metadata& artifact, const std::string& model_path,
                         const std::vector<std::string>& custom_ops, const std::string& output_path) {
  if (!artifact.separate_weights)
    return Error("the artifact holds its own weights; compile it with --separate-weights");
  KILN_ASSIGN_OR_RETURN(CompileOptions options, ReadRecipe(artifact.separate_weights->recipe));
  options.import.custom_ops = custom_ops;
  KILN_ASSIGN_OR_RETURN(std::vector<Target> levels, LevelsOf(options));
  std::vector<ffi::Attachment> attachments;
  const auto import = [&](relax::Evaluator& evaluator) {
    return ImportModel(model_path, options.import, evaluator, &attachments);
  };
  Compilation compilation(options, std::move(levels), {}, {.generates_code = false, .separates_weights = true});
  KILN_ASSIGN_OR_RETURN(codegen::ArtifactParts parts, compilation.Run(import));
  parts.metadata.attachments = std::move(attachments);
  KILN_RETURN_IF_ERROR(WithContext(CheckFits(parts.metadata, artifact), model_path, " does not fit the artifact"));
  StagedFiles files;
  KILN_RETURN_IF_ERROR(StagePack(parts, output_path, files));
  return files.Commit();
}

absl::StatusOr<ModelSummary> InspectModel(const std::string& model_path, const relax::ImportOptions& options) {
  if (IsScript(model_path) || IsFolder(model_path)) return InspectModule(model_path, options);
  KILN_ASSIGN_OR_RETURN(const std::vector<relax::CustomOp> custom_ops, relax::ParseCustomOps(options.custom_ops));
  KILN_ASSIGN_OR_RETURN(relax::FileSummary summary, relax::IsTflite(model_path)
                                                        ? relax::SummarizeTflite(model_path)
                                                        : relax::SummarizeOnnx(model_path, custom_ops));
  CompilingEvaluator evaluator;
  return ModelSummary{std::move(summary.inputs),          std::move(summary.outputs),
                      std::move(summary.operator_counts), std::move(summary.unsupported_operators),
                      std::move(summary.scales),          ImportModel(model_path, options, evaluator).status()};
}

}  // namespace kiln::driver
