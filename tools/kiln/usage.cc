#include "tools/kiln/usage.h"

#include <filesystem>
#include <system_error>

#include "ffi/weights_pack.h"
#include "ir/node/status.h"
#include "relax/frontend/custom_op.h"
#include "relax/frontend/input_shapes.h"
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
  if (command.interprets() && (options.measures() || command.has_code_options || command.threads > 0)) {
    return Error(
        "--device interpreter takes none of --print-time, --profile, --trace, --threads, --target, --strict-math and "
        "--mixed-precision");
  }
  if (!run::IsArtifact(command.file) && !command.weights.empty()) return Error("--weights is only for an artifact");
  if (!run::IsArtifact(command.file)) return driver::CheckOptions(command.compile_options);
  if (command.interprets()) return AlreadyCompiled(command.file, "--device interpreter");
  if (command.has_code_options) return AlreadyCompiled(command.file, "--target, --strict-math and --mixed-precision");
  if (!command.compile_options.import.custom_ops.empty()) return AlreadyCompiled(command.file, "--custom-op");
  if (command.compile_options.import.chooses_outputs())
    return AlreadyCompiled(command.file, "--tap and --output-names");
  return relax::ParseInputShapes(command.compile_options.import.input_shapes).status();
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
