#include "tools/kiln/usage.h"

#include <cmath>
#include <filesystem>
#include <system_error>

#include "ffi/weights_pack.h"
#include "ir/node/status.h"
#include "relax/frontend/custom_op.h"
#include "relax/frontend/input_shapes.h"
#include "rpc/client/session.h"
#include "tools/files/staged_files.h"
#include "tools/run/artifact_info.h"
#include "tools/run/tensor_files.h"

namespace kiln::cli {
namespace {

namespace fs = std::filesystem;

absl::Status AlreadyCompiled(const std::string& artifact, std::string_view options) {
  return Error(artifact, " is already compiled, so ", options, " cannot apply; pass the model instead");
}

// The suffix protects the outputs, and the files that no argument names, such as those in a folder of inputs.
absl::Status CheckTracePath(const fs::path& path) {
  if (path.empty()) return absl::OkStatus();
  if (path.extension() != ".json") return Error("--trace: ", path.string(), " must end in .json");
  std::error_code unknown;
  const fs::path destination = fs::canonical(path, unknown);
  if (destination.empty() || destination.extension() == ".json") return absl::OkStatus();
  return Error("--trace: ", path.string(), " would overwrite ", destination.string(), ", which does not end in .json");
}

absl::Status CheckRemote(const rpc::Destination& remote, const run::Device& device) {
  if (remote.tracker.empty() != remote.key.empty()) return Error("--rpc-tracker and --rpc-key go together");
  if (!remote.secret_file.empty() && remote.address.empty() && remote.tracker.empty()) {
    return Error("--rpc-secret-file needs --rpc or --rpc-tracker");
  }
  if (!(remote.wait_seconds >= 0)) return Error("--rpc-wait takes a number of seconds");
  if (!remote.is_given()) {
    return std::isinf(remote.wait_seconds) ? absl::OkStatus() : Error("--rpc-wait needs --rpc or --rpc-tracker");
  }
  if (device.name == "interpreter" || device.is_emulator()) {
    return Error("--device ", device.name, " runs only on this machine");
  }
  const ffi::MaybeError error = rpc::CheckSpelling(remote);
  return error ? Error(error->message) : absl::OkStatus();
}

absl::Status CheckTuning(const tune::TuneOptions& options) {
  KILN_RETURN_IF_ERROR(WithContext(run::KindOf(options.inputs.path).status(), "--inputs"));
  KILN_RETURN_IF_ERROR(CheckRemote(options.bench.remote, options.bench.device));
  if (const run::Device& device = options.bench.device; device.is_emulator() || device.name == "interpreter") {
    return Error("--device ", device.name, " says nothing of speed");
  }
  if (!(options.seconds.value_or(1) > 0 && options.timeout_seconds > 0)) {
    return Error("--time-budget and --timeout take a positive number of seconds");
  }
  KILN_RETURN_IF_ERROR(driver::CheckOptions(options.compile));
  return driver::CheckIsLoadable(options.compile);
}

}  // namespace

absl::Status CheckUsage(const CompileCommand& command) {
  return driver::CheckOptions(command.options, command.output_path());
}

absl::Status CheckUsage(const PackWeightsCommand& command) {
  for (const std::string& read : {command.artifact, command.model})
    KILN_RETURN_IF_ERROR(CheckDoesNotOverwrite(command.output, read));
  if (fs::path(command.output).extension() != ffi::kPackSuffix)
    return Error("--output: ", command.output, " must end in ", ffi::kPackSuffix);
  return relax::ParseCustomOps(command.custom_ops).status();
}

absl::Status CheckUsage(const RunCommand& command) {
  const run::RunOptions& options = command.options;
  KILN_RETURN_IF_ERROR(WithContext(run::KindOf(options.inputs.path).status(), "--inputs"));
  KILN_RETURN_IF_ERROR(WithContext(run::KindOf(options.outputs).status(), "--outputs"));
  for (const std::string& read : {options.inputs.path, command.file, command.weights}) {
    KILN_RETURN_IF_ERROR(CheckDoesNotOverwrite(options.outputs, read));
    KILN_RETURN_IF_ERROR(CheckDoesNotOverwrite(options.trace, read));
  }
  KILN_RETURN_IF_ERROR(CheckTracePath(options.trace));
  KILN_RETURN_IF_ERROR(CheckRemote(command.remote, command.device));
  if (command.interprets() && (options.measures() || command.has_code_options || command.threads > 0)) {
    return Error(
        "--device interpreter takes none of --print-time, --profile, --trace, --threads, --target, --strict-math and "
        "--mixed-precision");
  }
  if (!run::IsArtifact(command.file) && !command.weights.empty()) return Error("--weights is only for an artifact");
  if (!run::IsArtifact(command.file)) {
    KILN_RETURN_IF_ERROR(driver::CheckOptions(command.compile_options));
    if (command.remote.serial.empty()) return driver::CheckIsLoadable(command.compile_options);
    if (!command.has_target || !driver::CheckIsLoadable(command.compile_options).ok()) return absl::OkStatus();
    return Error("--rpc-serial takes the --target of the board's firmware, such as c");
  }
  if (!command.compile_options.tuning_records.empty()) return AlreadyCompiled(command.file, "--tuning-records");
  if (command.interprets()) return AlreadyCompiled(command.file, "--device interpreter");
  if (command.has_code_options) return AlreadyCompiled(command.file, "--target, --strict-math and --mixed-precision");
  if (!command.compile_options.import.custom_ops.empty()) return AlreadyCompiled(command.file, "--custom-op");
  if (command.compile_options.import.chooses_outputs())
    return AlreadyCompiled(command.file, "--tap and --output-names");
  return relax::ParseInputShapes(command.compile_options.import.input_shapes).status();
}

absl::Status CheckUsage(const TuneCommand& command) { return CheckTuning(command.options); }

absl::Status CheckUsage(const ProfileCommand& command) {
  const profile::ProfileOptions& options = command.options;
  KILN_RETURN_IF_ERROR(profile::MakeOperation(command.operation, command.settings).status());
  KILN_RETURN_IF_ERROR(profile::ParsePins(command.pins).status());
  if (!options.script.empty() && fs::path(options.script).extension() != ".py") {
    return Error("--save-script: ", options.script, " must end in .py");
  }
  if (!options.script.empty() && options.script == options.tuning.records)
    return Error("--save-script and --output name the same file");
  KILN_RETURN_IF_ERROR(CheckDoesNotOverwrite(options.script, options.tuning.records));
  for (const double peak : {options.peak_gflops.value_or(1), options.peak_gbps.value_or(1)}) {
    if (!std::isnormal(peak) || peak < 0) return Error("--peak-gflops and --peak-gbps take a positive number");
  }
  return CheckTuning(options.tuning);
}

absl::Status CheckUsage(const InspectCommand& command) {
  if (run::IsArtifact(command.file)) {
    if (!command.import.input_shapes.empty()) return AlreadyCompiled(command.file, "--input-shapes");
    if (command.import.chooses_outputs()) return AlreadyCompiled(command.file, "--tap and --output-names");
    if (!command.import.custom_ops.empty()) return AlreadyCompiled(command.file, "--custom-op");
  }
  KILN_RETURN_IF_ERROR(relax::ParseCustomOps(command.import.custom_ops).status());
  return relax::ParseInputShapes(command.import.input_shapes).status();
}

}  // namespace kiln::cli
