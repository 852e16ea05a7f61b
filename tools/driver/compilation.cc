#include "tools/driver/compilation.h"

#include <algorithm>
#include <functional>
#include <iostream>
#include <iterator>
#include <utility>

#include "absl/strings/str_cat.h"
#include "codegen/gpu/compile.h"
#include "codegen/llvm/compile.h"
#include "ir/node/status.h"
#include "relax/host/describe_entry.h"
#include "tir/ir/visit.h"
#include "tools/driver/embedded/embedded.h"
#include "tools/driver/gpu_back_ends.h"
#include "tools/driver/recipe.h"

namespace kiln::driver {
namespace {

// A program can have tensors in the other GPUs' memory only from the runtime, which makes them for state.
void DeclareDevices(ffi::EntryInfo& entry, DLDeviceType gpu) {
  const DLDeviceType memory = ffi::MemoryOf(gpu);
  for (std::vector<ffi::ValueInfo>* values : {&entry.inputs, &entry.outputs}) {
    for (ffi::ValueInfo& value : *values) {
      if (ffi::LivesOnGpu(value.type) && (memory == gpu || value.in_place)) value.type.device = memory;
    }
  }
}

}  // namespace

Compilation::Compilation(const CompileOptions& options, std::vector<Target> levels, Dumps dumps, const Goal& goal)
    : goal_(goal),
      prints_progress_(options.print_progress),
      levels_(std::move(levels)),
      recipe_(WriteRecipe(options, levels_)),
      dumps_(std::move(dumps)),
      records_path_(options.tuning_records),
      passes_(options.print_ir_before, options.print_ir_after, options.disabled_passes) {
  rules_.Add(options.tunings);
  const PipelineOptions settings = {options.strict_math, MixedPrecisionOf(options).value(), goal_.separates_weights,
                                    &layout_, std::bind_front(&TunedRules::Schedule, &rules_)};
  for (const Target& level : levels_) {
    pipelines_.push_back(MakePipeline(level, evaluator_, settings));
    if (options.edit_pipeline) options.edit_pipeline(pipelines_.back());
  }
}

absl::Status Compilation::CheckPassNames() const { return passes_.CheckOptions(pipelines_.front().All()); }

absl::StatusOr<Module> Compilation::Legalize(Importer import) {
  KILN_RETURN_IF_ERROR(CheckPassNames());
  if (!records_path_.empty()) {
    KILN_ASSIGN_OR_RETURN(const std::vector<TuningRecord> records, ReadRecords(records_path_, warnings_of_records_));
    rules_.Add(records);
  }
  Announce("importing");
  KILN_ASSIGN_OR_RETURN(Module module, passes_.Timed("import", [&] { return import(evaluator_); }));
  Announce("optimising");
  KILN_ASSIGN_OR_RETURN(module, passes_.Run(pipelines_.front().optimize, std::move(module)));
  Dump(DumpKind::kRelax, module);
  Announce("fusing");
  KILN_ASSIGN_OR_RETURN(module, passes_.Run(pipelines_.front().legalize, std::move(module)));
  costs_ = CallCosts(module);
  return module;
}

absl::StatusOr<Module> Compilation::Lower(Importer import) {
  KILN_ASSIGN_OR_RETURN(Module module, Legalize(import));
  return LowerLevel(0, std::move(module));
}

absl::StatusOr<codegen::ArtifactParts> Compilation::Run(Importer import) {
  KILN_ASSIGN_OR_RETURN(Module module, Legalize(import));
  // The last level gets the module itself, so that each weight is let go as soon as it is packed.
  for (size_t index = 0; index + 1 < levels_.size(); ++index) KILN_RETURN_IF_ERROR(AddLevel(index, module));
  KILN_RETURN_IF_ERROR(AddLevel(levels_.size() - 1, std::move(module)));

  parts_.target = levels_.front();
  parts_.shim = ShimFor(parts_.target.triple, parts_.target.gpu.has_value());
  for (const auto& [offset, array] : weights_) parts_.weights.push_back({offset, array});
  if (goal_.separates_weights) {
    parts_.metadata.separate_weights = {static_cast<int64_t>(fingerprint_.value()), parts_.weights_bytes(),
                                        recipe_ + WriteTunings(rules_.Applied())};
  }
  return std::move(parts_);
}

absl::StatusOr<Module> Compilation::LowerLevel(size_t index, Module legalized) {
  Announce("scheduling");
  KILN_ASSIGN_OR_RETURN(Module module, passes_.Run(pipelines_[index].schedule, std::move(legalized)));
  Dump(DumpKind::kTir, module);
  Announce("lowering");
  return passes_.Run(pipelines_[index].lower, std::move(module));
}

absl::Status Compilation::AddLevel(size_t index, Module legalized) {
  KILN_ASSIGN_OR_RETURN(const Module module, LowerLevel(index, std::move(legalized)));
  const Target& level = levels_[index];
  Describe(level, module);

  std::vector<tir::PrimFunc> funcs;
  for (const tir::PrimFunc* func : module.All<tir::PrimFunc>()) funcs.push_back(*func);
  // All that the code took from the values of weights is in these, and so is where it looks for the rest.
  if (goal_.separates_weights || goal_.joins_other_models) {
    for (const tir::PrimFunc& func : funcs) fingerprint_.Add(func.name + '\0' + tir::Fingerprint(func));
  }
  std::string prefix = index == 0 ? "" : absl::StrCat("level", index, ".");
  if (goal_.joins_other_models) {
    prefix =
        absl::StrCat("kiln_", absl::Hex(ffi::Checksum::Of(absl::StrCat(level.ToString(), fingerprint_.value()))), ".");
  }
  if (!goal_.generates_code) return absl::OkStatus();
  Announce("generating code");
  if (level.gpu) {
    KILN_ASSIGN_OR_RETURN(funcs, passes_.Timed("generate-gpu-code", [&] { return GenerateForGpu(level, funcs); }));
  }
  Generate(level, funcs, prefix);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<tir::PrimFunc>> Compilation::GenerateForGpu(const Target& target,
                                                                       const std::vector<tir::PrimFunc>& funcs) {
  const codegen::GpuBackEnd& back_end = *GpuBackEndOf(target);
  codegen::GpuCode code = codegen::SplitAndPrint(funcs, back_end, target.gpu->model);
  KILN_RETURN_IF_ERROR(CompileModules(code, back_end, *target.gpu, dumps_.Wants(DumpKind::kAssembly)));
  dumps_.Set(DumpKind::kSource, code.Source());
  dumps_.Set(DumpKind::kAssembly, std::move(code.listing));

  parts_.metadata.device_program = ffi::EncodeDeviceProgram(code.program);
  parts_.metadata.context_functions = kKilnContextFunctions;
  return std::move(code.host);
}

void Compilation::Describe(const Target& level, const Module& lowered) {
  std::vector<ffi::EntryInfo> entries;
  for (const relax::Function* entry : lowered.All<relax::Function>()) {
    costs_.FillIn(*entry, entries.emplace_back(relax::DescribeEntry(*entry)).calls);
    if (level.gpu) DeclareDevices(entries.back(), GpuBackEndOf(level)->device);
    weights_.merge(relax::WeightsOf(*entry));
  }
  if (parts_.metadata.entries.empty()) {
    parts_.metadata = {level.ToString(), level.triple, level.required_features, std::move(entries)};
  } else {
    parts_.metadata.higher_levels.push_back({level.ToString(), level.required_features, std::move(entries)});
  }
}

void Compilation::Generate(const Target& level, const std::vector<tir::PrimFunc>& funcs,
                           const std::string& symbol_prefix) {
  const codegen::CompileOptions options = {.keep_llvm_ir = dumps_.Wants(DumpKind::kLlvm),
                                           .keep_assembly = dumps_.Wants(DumpKind::kAssembly) && !level.gpu,
                                           .symbol_prefix = symbol_prefix};
  codegen::CompiledCode code = passes_.Timed("generate-code", [&] { return codegen::Compile(funcs, level, options); });
  dumps_.Set(DumpKind::kLlvm, std::move(code.llvm_ir));
  if (options.keep_assembly) dumps_.Set(DumpKind::kAssembly, std::move(code.assembly));
  std::ranges::move(code.objects, std::back_inserter(parts_.objects));
  std::ranges::move(code.entries, std::back_inserter(parts_.entries));
}

std::vector<std::string> Compilation::TuningWarnings() const {
  std::vector<std::string> warnings = warnings_of_records_;
  std::ranges::move(rules_.Warnings(), std::back_inserter(warnings));
  return warnings;
}

void Compilation::Announce(std::string_view activity) const {
  if (prints_progress_) std::cerr << absl::StrCat("progress: ", activity, "\n");
}

void Compilation::Dump(DumpKind kind, const Module& module) {
  if (dumps_.Wants(kind)) dumps_.Set(kind, PrintModule(module, Dialects()));
}

}  // namespace kiln::driver
