#include "tools/driver/import.h"

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "ir/node/status.h"
#include "ir/script/parse.h"
#include "relax/frontend/custom_op.h"
#include "relax/frontend/llm/import.h"
#include "relax/frontend/onnx/import.h"
#include "relax/frontend/script/entries.h"
#include "relax/frontend/tflite/import.h"
#include "relax/transform/kernels.h"
#include "relax/transform/specialize.h"
#include "tools/driver/pipeline.h"

namespace kiln::driver {
namespace {

absl::StatusOr<Module> LoadScript(const std::string& path, const relax::ImportOptions& options) {
  KILN_ASSIGN_OR_RETURN(const Module script, script::LoadModule(path, Dialects()));
  absl::StatusOr<Module> module = relax::ImportScript(script, options);
  KILN_RETURN_IF_ERROR(WithContext(module.ok() ? VerifyModule(*module, Dialects()) : module.status(), path));
  return module;
}

// Scripts may give their kernels the same names.
void AdoptKernels(relax::Function& function, const Module& script, relax::KernelTable& kernels) {
  for (relax::Binding& binding : function.bindings) {
    for (relax::Function& region : binding.regions) AdoptKernels(region, script, kernels);
    if (const auto* call = binding.op.As<relax::CallTir>()) {
      binding.op = relax::CallTir{kernels.Add(*script.Find<tir::PrimFunc>(call->kernel)), call->scalars, call->outputs};
    }
  }
}

absl::StatusOr<relax::Function> LoadOperator(const std::string& path, relax::KernelTable& kernels) {
  KILN_ASSIGN_OR_RETURN(const Module script, LoadScript(path, {}));
  const std::vector<const relax::Function*> entries = script.All<relax::Function>();
  relax::Function function = *entries.front();
  if (entries.size() > 1 && function.name != "main") {
    return Error(path, " has ", entries.size(), " entries; name the one that is the operator `main`");
  }
  for (const relax::Value& parameter : function.params) {
    if (parameter.is_state()) return Error(path, ": `", parameter->name, "` is state, which an operator cannot take");
  }
  AdoptKernels(function, script, kernels);
  return function;
}

absl::StatusOr<Module> LoadOnnx(const std::string& path, const relax::ImportOptions& options,
                                relax::Evaluator& evaluator) {
  KILN_ASSIGN_OR_RETURN(std::vector<relax::CustomOp> custom_ops, relax::ParseCustomOps(options.custom_ops));
  Module module;
  module.Put(relax::Function{"main"});  // So that no kernel takes the name.
  relax::KernelTable kernels(module);
  for (relax::CustomOp& op : custom_ops) {
    KILN_ASSIGN_OR_RETURN(op.function, LoadOperator(op.path, kernels));
  }
  KILN_ASSIGN_OR_RETURN(relax::Function function, relax::ImportOnnx(path, options, evaluator, custom_ops));
  module.Put(std::move(function));
  if (custom_ops.empty()) return module;
  // A kernel is scheduled best for the sizes that the model fixes.
  relax::RemoveUncalledKernels(module);
  return relax::Specialize(std::move(module), "main", {});
}

absl::StatusOr<Module> LoadFolder(const std::string& path, const relax::ImportOptions& options,
                                  std::vector<ffi::Attachment>* attachments) {
  if (!options.input_shapes.empty() || options.chooses_outputs() || !options.custom_ops.empty())
    return Error(path, " is a folder, and a language model cannot be reshaped, cut, tapped or compared node by node");
  KILN_ASSIGN_OR_RETURN(relax::LanguageModel model, relax::ImportLanguageModel(path, options.language));
  if (attachments != nullptr) *attachments = std::move(model.attachments);
  return std::move(model.module);
}

}  // namespace

bool IsFolder(const std::string& model_path) {
  std::error_code ignored;
  return std::filesystem::is_directory(model_path, ignored);
}

bool IsScript(const std::string& model_path) { return std::filesystem::path(model_path).extension() == ".py"; }

absl::StatusOr<Module> ImportModel(const std::string& model_path, const relax::ImportOptions& options,
                                   relax::Evaluator& evaluator, std::vector<ffi::Attachment>* attachments) {
  if (IsFolder(model_path)) return LoadFolder(model_path, options, attachments);
  if (options.language != relax::LanguageOptions())
    return Error("--quantize, --cache-type and --shard are for the folder of a language model, but ", model_path,
                 " is no folder");
  if (!IsScript(model_path) && !relax::IsTflite(model_path)) return LoadOnnx(model_path, options, evaluator);
  if (!options.custom_ops.empty()) {
    return Error("--custom-op is for ONNX models, but ", model_path, " is a ",
                 IsScript(model_path) ? "script" : "TFLite model");
  }
  if (IsScript(model_path)) return LoadScript(model_path, options);
  KILN_ASSIGN_OR_RETURN(relax::Function function, relax::ImportTflite(model_path, options, evaluator));
  Module module;
  module.Put(std::move(function));
  return module;
}

}  // namespace kiln::driver
