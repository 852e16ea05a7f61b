#include "tools/driver/compile.h"

#include <cstdint>
#include <iostream>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "codegen/link/link.h"
#include "codegen/llvm/compile.h"
#include "codegen/llvm/resolve_target.h"
#include "ffi/metadata.h"
#include "ir/node/status.h"
#include "relax/frontend/custom_op.h"
#include "relax/frontend/input_shapes.h"
#include "relax/frontend/onnx/import.h"
#include "relax/host/describe_entry.h"
#include "tools/driver/call_costs.h"
#include "tools/driver/compiling_evaluator.h"
#include "tools/driver/dumps.h"
#include "tools/driver/import.h"
#include "tools/driver/pass_runner.h"
#include "tools/driver/pipeline.h"
#include "tools/driver/shim/shim.h"
#include "tools/files/staged_files.h"

namespace kiln::driver {
namespace {

using Importer = absl::FunctionRef<absl::StatusOr<Module>(relax::Evaluator&)>;

// The shim is machine code that was built with the compiler.
bool HasShimFor(const Target& target) { return codegen::HasHostArchitecture(target); }

absl::Status StageArtifact(const codegen::ArtifactParts& parts, const std::string& path, StagedFiles& files) {
  return files.Add(path, StagedFiles::Mode::kExecutable, [&](const StagedFiles::Draft& draft) {
    return codegen::LinkArtifact(parts, draft.folder(), [&](std::string_view bytes) { return draft.Append(bytes); });
  });
}

class Compilation {
 public:
  Compilation(const CompileOptions& options, Target target, Dumps dumps)
      : target_(std::move(target)),
        dumps_(std::move(dumps)),
        pipeline_(MakePipeline(target_, options.strict_math, evaluator_)),
        passes_(options.print_ir_before, options.print_ir_after, options.disabled_passes) {
    if (options.edit_pipeline) options.edit_pipeline(pipeline_);
  }

  absl::Status CheckPassNames() { return passes_.CheckOptions(pipeline_.All()); }

  absl::Status Run(Importer import, const std::string& output_path) {
    KILN_RETURN_IF_ERROR(CheckPassNames());
    KILN_ASSIGN_OR_RETURN(Module module, passes_.Timed("import", [&] { return import(evaluator_); }));
    KILN_ASSIGN_OR_RETURN(module, Transform(std::move(module)));
    const codegen::ArtifactParts parts = passes_.Timed("generate-code", [&] { return Generate(module); });
    StagedFiles files;
    KILN_RETURN_IF_ERROR(dumps_.Stage(output_path, files));
    KILN_RETURN_IF_ERROR(passes_.Timed("link", [&] { return StageArtifact(parts, output_path, files); }));
    return files.Commit();
  }

  std::string TimeReport() const { return passes_.TimeReport(); }

 private:
  absl::StatusOr<Module> Transform(Module module) {
    KILN_ASSIGN_OR_RETURN(module, passes_.Run(pipeline_.optimize, std::move(module)));
    Dump(DumpKind::kRelax, module);
    KILN_ASSIGN_OR_RETURN(module, passes_.Run(pipeline_.legalize, std::move(module)));
    costs_ = CallCosts(module);
    KILN_ASSIGN_OR_RETURN(module, passes_.Run(pipeline_.schedule, std::move(module)));
    Dump(DumpKind::kTir, module);
    return passes_.Run(pipeline_.lower, std::move(module));
  }

  void Dump(DumpKind kind, const Module& module) {
    if (dumps_.Wants(kind)) dumps_.Set(kind, PrintModule(module, Dialects()));
  }

  codegen::ArtifactParts Generate(const Module& module) {
    std::vector<tir::PrimFunc> funcs;
    for (const tir::PrimFunc* func : module.All<tir::PrimFunc>()) funcs.push_back(*func);
    codegen::CompiledCode code = codegen::Compile(
        funcs, target_,
        {.keep_llvm_ir = dumps_.Wants(DumpKind::kLlvm), .keep_assembly = dumps_.Wants(DumpKind::kAssembly)});
    dumps_.Set(DumpKind::kLlvm, std::move(code.llvm_ir));
    dumps_.Set(DumpKind::kAssembly, std::move(code.assembly));

    codegen::ArtifactParts parts;
    parts.objects = std::move(code.objects);
    if (HasShimFor(target_)) parts.shim = ShimObject();
    parts.metadata = {target_.ToString(), target_.triple, target_.required_features, {}};
    std::map<int64_t, Array> weights;
    for (const relax::Function* entry : module.All<relax::Function>()) {
      costs_.FillIn(*entry, parts.metadata.entries.emplace_back(relax::DescribeEntry(*entry)).calls);
      weights.merge(relax::WeightsOf(*entry));
    }
    for (const auto& [offset, array] : weights) parts.weights.push_back({offset, array});
    return parts;
  }

  Target target_;
  Dumps dumps_;
  CompilingEvaluator evaluator_;
  Pipeline pipeline_;
  PassRunner passes_;
  CallCosts costs_;
};

absl::Status Compile(Importer import, const std::string& output_path, const CompileOptions& options) {
  KILN_ASSIGN_OR_RETURN(Target target, codegen::ResolveTarget(options.target));
  KILN_ASSIGN_OR_RETURN(Dumps dumps, Dumps::Of(options.dump_code));
  Compilation compilation(options, std::move(target), std::move(dumps));
  KILN_RETURN_IF_ERROR(compilation.Run(import, output_path));
  if (options.print_pass_times) std::cerr << compilation.TimeReport();
  return absl::OkStatus();
}

absl::StatusOr<ModelSummary> InspectScript(const std::string& path, const relax::ImportOptions& options) {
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

absl::Status CheckOptions(const CompileOptions& options) {
  KILN_RETURN_IF_ERROR(relax::ParseInputShapes(options.import.input_shapes).status());
  KILN_RETURN_IF_ERROR(relax::ParseCustomOps(options.import.custom_ops).status());
  KILN_ASSIGN_OR_RETURN(Target target, codegen::ResolveTarget(options.target));
  KILN_ASSIGN_OR_RETURN(Dumps dumps, Dumps::Of(options.dump_code));
  return Compilation(options, std::move(target), std::move(dumps)).CheckPassNames();
}

bool ExportsTvmFfiEntry(const CompileOptions& options) {
  const absl::StatusOr<Target> target = codegen::ResolveTarget(options.target);
  return target.ok() && HasShimFor(*target);
}

absl::Status CompileFile(const std::string& model_path, const std::string& output_path, const CompileOptions& options) {
  KILN_RETURN_IF_ERROR(CheckDoesNotOverwrite(output_path, model_path));
  KILN_ASSIGN_OR_RETURN(const Dumps dumps, Dumps::Of(options.dump_code));
  for (const std::string& path : dumps.Paths(output_path))
    KILN_RETURN_IF_ERROR(CheckDoesNotOverwrite(path, model_path));
  const auto import = [&](relax::Evaluator& evaluator) { return ImportModel(model_path, options.import, evaluator); };
  return Compile(import, output_path, options);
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

absl::StatusOr<ModelSummary> InspectModel(const std::string& model_path, const relax::ImportOptions& options) {
  if (IsScript(model_path)) return InspectScript(model_path, options);
  KILN_ASSIGN_OR_RETURN(const std::vector<relax::CustomOp> custom_ops, relax::ParseCustomOps(options.custom_ops));
  KILN_ASSIGN_OR_RETURN(relax::OnnxSummary summary, relax::SummarizeOnnx(model_path, custom_ops));
  CompilingEvaluator evaluator;
  return ModelSummary{std::move(summary.inputs), std::move(summary.outputs), std::move(summary.operator_counts),
                      std::move(summary.unsupported_operators), ImportModel(model_path, options, evaluator).status()};
}

}  // namespace kiln::driver
