#include "tools/driver/opt.h"

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "codegen/llvm/resolve_target.h"
#include "ir/node/status.h"
#include "ir/script/constants_file.h"
#include "ir/script/parse.h"
#include "relax/frontend/custom_op.h"
#include "relax/frontend/tflite/import.h"
#include "tir/trace/apply.h"
#include "tools/driver/compiling_evaluator.h"
#include "tools/driver/import.h"
#include "tools/driver/pass_runner.h"
#include "tools/driver/pipeline.h"
#include "tools/files/staged_files.h"

namespace kiln::driver {
namespace {

constexpr std::string_view kTrace = "trace";

absl::StatusOr<std::vector<Pass>> Stages(const CompileOptions& options, relax::Evaluator& evaluator) {
  KILN_ASSIGN_OR_RETURN(const Target target, codegen::ResolveTarget(options.target));
  KILN_ASSIGN_OR_RETURN(const std::optional<DType> half, MixedPrecisionOf(options));
  return MakePipeline(target, evaluator, {.strict_math = options.strict_math, .mixed_precision = half}).All();
}

// The passes that the options name, under the instruments that they ask for.
class Transformation {
 public:
  explicit Transformation(const OptOptions& options)
      : options_(options),
        runner_(options.compile.print_ir_before, options.compile.print_ir_after, options.compile.disabled_passes) {}

  absl::StatusOr<std::vector<Pass>> Choose(const std::string& trace) {
    KILN_ASSIGN_OR_RETURN(std::vector<Pass> known, Stages(options_.compile, evaluator_));
    std::vector<std::string> names = options_.passes;
    const bool places_trace = absl::c_linear_search(names, kTrace);
    if (!options_.trace_path.empty()) {
      known.push_back({std::string(kTrace), [this, trace](const Module& module) {
                         return tir::ApplyTrace(module, trace, options_.trace_path, options_.seed, &recorded_);
                       }});
      if (!places_trace) names.emplace(names.begin(), kTrace);
    } else if (places_trace) {
      return Error("`trace` is among the passes, but no trace is given");
    }
    KILN_RETURN_IF_ERROR(runner_.CheckOptions(known));
    std::vector<Pass> chosen;
    for (const std::string& name : names) {
      KILN_ASSIGN_OR_RETURN(chosen.emplace_back(), FindPass(known, name));
    }
    return chosen;
  }

  absl::StatusOr<Module> Run(Module module, const std::string& trace) {
    KILN_ASSIGN_OR_RETURN(const std::vector<Pass> passes, Choose(trace));
    KILN_RETURN_IF_ERROR(VerifyModule(module, Dialects()));
    for (const Pass& pass : passes) {
      KILN_ASSIGN_OR_RETURN(module, runner_.Run(pass, std::move(module)));
    }
    if (options_.compile.print_pass_times) std::cerr << runner_.TimeReport();
    return module;
  }

  const std::string& recorded() const { return recorded_; }

 private:
  const OptOptions& options_;
  std::string recorded_;
  CompilingEvaluator evaluator_;
  PassRunner runner_;
};

absl::StatusOr<std::string> ReadTrace(const std::string& path) {
  if (path.empty()) return "";
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) return Error("cannot read ", path, ": it is a folder");
  const std::ifstream file(path, std::ios::binary);
  if (!file) return Error("cannot read ", path, ": ", std::strerror(errno));
  std::ostringstream text;
  text << file.rdbuf();
  return std::move(text).str();
}

absl::StatusOr<Module> Load(const std::string& path, const relax::ImportOptions& options) {
  if (std::filesystem::path(path).extension() != ".onnx" && !relax::IsTflite(path)) {
    if (!options.custom_ops.empty()) return Error("--custom-op is for ONNX models, but ", path, " is a script");
    if (!options.input_shapes.empty()) return Error("--input-shapes is for ONNX models, but ", path, " is a script");
    return script::LoadModule(path, Dialects());
  }
  CompilingEvaluator evaluator;
  return ImportModel(path, options, evaluator);
}

}  // namespace

absl::Status CheckOptions(const OptOptions& options) {
  KILN_RETURN_IF_ERROR(relax::ParseCustomOps(options.compile.import.custom_ops).status());
  return Transformation(options).Choose("").status();
}

absl::StatusOr<std::string> ListPasses(const OptOptions& options) {
  CompilingEvaluator evaluator;
  KILN_ASSIGN_OR_RETURN(const std::vector<Pass> stages, Stages(options.compile, evaluator));
  std::string list;
  for (const Pass& stage : stages) {
    absl::StrAppend(&list, stage.name, "\n");
    for (const Pass& pass : stage.steps) absl::StrAppend(&list, "  ", pass.name, "\n");
  }
  return list;
}

absl::StatusOr<Module> TransformModule(Module module, const OptOptions& options, const std::string& trace) {
  return Transformation(options).Run(std::move(module), trace);
}

absl::StatusOr<OptResult> TransformFile(const std::string& script_path, const std::string& output_path,
                                        const OptOptions& options) {
  KILN_ASSIGN_OR_RETURN(const std::string trace, ReadTrace(options.trace_path));
  KILN_ASSIGN_OR_RETURN(Module module, Load(script_path, options.compile.import));
  Transformation transformation(options);
  KILN_ASSIGN_OR_RETURN(module, transformation.Run(std::move(module), trace));
  std::string text = PrintModule(module, Dialects());
  const std::vector<Array> constants = ModuleConstants(module, Dialects());

  StagedFiles files;
  if (!options.record_path.empty()) KILN_RETURN_IF_ERROR(files.Add(options.record_path, transformation.recorded()));
  if (output_path.empty()) {
    KILN_RETURN_IF_ERROR(files.Commit());
    return OptResult{std::move(text), std::ssize(constants)};
  }
  KILN_RETURN_IF_ERROR(files.Add(output_path, text));
  if (!constants.empty()) {
    const std::string constants_path = script::ConstantsPath(output_path);
    for (const std::string& read : {script_path, script::ConstantsPath(script_path), options.trace_path}) {
      KILN_RETURN_IF_ERROR(CheckDoesNotOverwrite(constants_path, read));
    }
    KILN_RETURN_IF_ERROR(files.Add(constants_path, script::EncodeConstants(constants)));
  }
  KILN_RETURN_IF_ERROR(files.Commit());
  return OptResult{};
}

}  // namespace kiln::driver
