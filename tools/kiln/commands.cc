#include "tools/kiln/commands.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <iostream>
#include <memory>

#include "ir/node/status.h"
#include "relax/frontend/input_shapes.h"
#include "rpc/client/machine_target.h"
#include "rpc/client/session.h"
#include "tools/files/temporary_folder.h"
#include "tools/kiln/interpret.h"
#include "tools/kiln/report.h"
#include "tools/run/artifact_info.h"

namespace kiln::cli {
namespace {

using Remote = std::shared_ptr<rpc::Session>;

// A queue may be long, so the commonest mistake is not left until after it.
absl::Status CheckFilesExist(const RunCommand& command) {
  for (const std::string& path : {command.file, command.options.inputs.path, command.weights}) {
    if (!path.empty() && access(path.c_str(), R_OK) != 0)
      return Error("cannot read ", path, ": ", std::strerror(errno));
  }
  return absl::OkStatus();
}

// Null for this machine.
absl::StatusOr<Remote> Reach(const rpc::Destination& destination) {
  if (!destination.is_given()) return Remote();
  const auto tell = [] {
    // Elsewhere, an error must be the first line.
    if (isatty(STDERR_FILENO) != 0) std::cerr << "note: waiting behind other clients\n";
  };
  return run::ToStatusOr(rpc::Session::Open(destination, {.on_queued = tell}));
}

// The artifact stays mapped after its file is gone.
absl::StatusOr<run::Runner> CompileAndLoad(const RunCommand& command) {
  driver::CompileOptions options = command.compile_options;
  // A device is held while compiling only if that depends on what it is.
  const bool follows_device = command.remote.is_given() && !command.has_target;
  Remote remote;
  if (follows_device) {
    KILN_ASSIGN_OR_RETURN(remote, Reach(command.remote));
    options.target = rpc::TargetFor(remote->welcome().machine, command.device.UsualTarget());
  }
  KILN_ASSIGN_OR_RETURN(const TemporaryFolder folder, TemporaryFolder::Create());
  const std::string artifact = folder.path() / driver::DefaultOutputPath("model", options);
  KILN_RETURN_IF_ERROR(driver::CompileFile(command.file, artifact, options));
  if (!follows_device) {
    KILN_ASSIGN_OR_RETURN(remote, Reach(command.remote));
  }
  return run::Runner::Load(artifact, command.threads, command.entry, "", command.device, remote);
}

// A model is compiled only to learn what the firmware must hold.
absl::StatusOr<run::Runner> AttachToBoard(const RunCommand& command) {
  KILN_ASSIGN_OR_RETURN(const TemporaryFolder folder, TemporaryFolder::Create());
  std::string archive = command.file;
  if (!run::IsArtifact(command.file)) {
    driver::CompileOptions options = command.compile_options;
    if (!command.has_target) options.target = "c";
    options.format = "mlf";
    archive = folder.path() / "model.tar";
    KILN_RETURN_IF_ERROR(driver::CompileFile(command.file, archive, options));
  }
  KILN_ASSIGN_OR_RETURN(const Remote board, Reach(command.remote));
  return run::Runner::Attach(archive, board);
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
  if (command.remote.is_given()) KILN_RETURN_IF_ERROR(CheckFilesExist(command));
  if (const bool has_board = !command.remote.serial.empty(); has_board || !run::IsArtifact(command.file)) {
    KILN_ASSIGN_OR_RETURN(run::Runner runner, has_board ? AttachToBoard(command) : CompileAndLoad(command));
    return run::Run(runner, command.options);
  }
  run::RunOptions options = command.options;
  KILN_ASSIGN_OR_RETURN(options.inputs.shapes, relax::ParseInputShapes(command.compile_options.import.input_shapes));
  KILN_ASSIGN_OR_RETURN(const Remote remote, Reach(command.remote));
  KILN_ASSIGN_OR_RETURN(run::Runner runner, run::Runner::Load(command.file, command.threads, command.entry,
                                                              command.weights, command.device, remote));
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
