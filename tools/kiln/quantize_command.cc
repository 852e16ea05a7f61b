#include "tools/kiln/quantize_command.h"

#include <filesystem>

#include "ir/node/status.h"
#include "ir/script/constants_file.h"
#include "tools/driver/compile.h"
#include "tools/files/staged_files.h"
#include "tools/kiln/report.h"
#include "tools/run/artifact_info.h"
#include "tools/run/tensor_files.h"

namespace kiln::cli {

absl::Status CheckUsage(const QuantizeCommand& command) {
  const quantize::QuantizeOptions& options = command.options;
  if (std::filesystem::path(options.output).extension() != ".py")
    return Error("--output: ", options.output, " must end in .py, since the quantised model is a script");
  KILN_RETURN_IF_ERROR(CheckDoesNotOverwrite(options.output, command.model));
  for (const std::string& path : options.samples) {
    KILN_RETURN_IF_ERROR(WithContext(run::KindOf(path).status(), "--inputs"));
    KILN_RETURN_IF_ERROR(CheckDoesNotOverwrite(script::ConstantsPath(options.output), path));
  }
  return driver::CheckOptions({.import = options.import});
}

absl::StatusOr<std::string> Execute(const QuantizeCommand& command) {
  if (run::IsArtifact(command.model)) return Error(command.model, " is a compiled artifact; pass its model instead");
  if (std::error_code unknown; std::filesystem::is_directory(command.model, unknown))
    return Error(command.model, " is a folder; quantise a language model with `kiln compile --quantize`");
  KILN_ASSIGN_OR_RETURN(const quantize::Report report, quantize::Quantize(command.model, command.options));
  return command.json ? ToJson(report) : ToText(report);
}

}  // namespace kiln::cli
