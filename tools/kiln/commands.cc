#include "tools/kiln/commands.h"

#include <algorithm>
#include <iostream>

#include "ir/node/status.h"
#include "relax/frontend/input_shapes.h"
#include "tools/files/temporary_folder.h"
#include "tools/kiln/interpret.h"
#include "tools/kiln/report.h"
#include "tools/run/artifact_info.h"

namespace kiln::cli {
namespace {

// The artifact stays mapped after its file is gone.
absl::StatusOr<run::Runner> CompileAndLoad(const RunCommand& command) {
  KILN_ASSIGN_OR_RETURN(const TemporaryFolder folder, TemporaryFolder::Create());
  const std::string artifact = folder.path() / driver::DefaultOutputPath("model", command.compile_options);
  KILN_RETURN_IF_ERROR(driver::CompileFile(command.file, artifact, command.compile_options));
  return run::Runner::Load(artifact, command.threads, command.entry, "", command.device);
}

void PrintNotes(const run::RunReport& report) {
  for (const std::string& note : report.notes) std::cerr << "note: " << note << "\n";
  if (report.top && report.top->nans > 0) {
    std::cerr << "note: NaN, which ranks last, makes up " << report.top->nans << " of the values ranked\n";
  }
  const auto lacks_cost = [](const run::ProfiledCall& profiled) {
    return !profiled.call.flops || !profiled.call.bytes;
  };
  if (report.profile && std::ranges::any_of(*report.profile, lacks_cost)) {
    std::cerr << "note: kernels whose sizes depend on data have no GFLOP/s or GB/s\n";
  }
}

}  // namespace

absl::StatusOr<run::RunReport> LoadAndRun(const RunCommand& command) {
  if (command.interprets()) return Interpret(command);
  if (!run::IsArtifact(command.file)) {
    KILN_ASSIGN_OR_RETURN(run::Runner runner, CompileAndLoad(command));
    return run::Run(runner, command.options);
  }
  run::RunOptions options = command.options;
  KILN_ASSIGN_OR_RETURN(options.inputs.shapes, relax::ParseInputShapes(command.compile_options.import.input_shapes));
  KILN_ASSIGN_OR_RETURN(run::Runner runner, run::Runner::Load(command.file, command.threads, command.entry,
                                                              command.weights, command.device));
  return run::Run(runner, options);
}

absl::StatusOr<std::string> Execute(const CompileCommand& command) {
  if (run::IsArtifact(command.model)) return Error(command.model, " is a compiled artifact, not a model");
  KILN_RETURN_IF_ERROR(driver::CompileFile(command.model, command.output_path(), command.options));
  return "";
}

absl::StatusOr<std::string> Execute(const RunCommand& command) {
  KILN_ASSIGN_OR_RETURN(const run::RunReport report, LoadAndRun(command));
  PrintNotes(report);
  return command.json ? ToJson(report) : ToText(report);
}

absl::StatusOr<std::string> Execute(const InspectCommand& command) {
  if (run::IsArtifact(command.file)) {
    KILN_ASSIGN_OR_RETURN(const run::ArtifactInfo artifact, run::ReadArtifactInfo(command.file));
    return command.json ? ToJson(artifact) : ToText(artifact);
  }
  KILN_ASSIGN_OR_RETURN(const driver::ModelSummary model, driver::InspectModel(command.file, command.import));
  return command.json ? ToJson(model) : ToText(model);
}

absl::StatusOr<std::string> Execute(const PackWeightsCommand& command) {
  if (run::IsArtifact(command.model))
    return Error(command.model, " is a compiled artifact; name the artifact first, and then the model");
  KILN_ASSIGN_OR_RETURN(const run::ArtifactInfo artifact, run::ReadArtifactInfo(command.artifact));
  KILN_RETURN_IF_ERROR(driver::PackWeights(artifact.metadata, command.model, command.custom_ops, command.output));
  return "";
}

}  // namespace kiln::cli
