#include "tools/kiln/compare_command.h"

#include <cmath>
#include <iostream>
#include <string>

#include "absl/strings/strip.h"
#include "ir/node/status.h"
#include "tools/kiln/report.h"
#include "tools/run/artifact_info.h"
#include "tools/run/tensor_files.h"

namespace kiln::cli {

absl::Status CheckUsage(const CompareCommand& command) {
  KILN_RETURN_IF_ERROR(WithContext(run::KindOf(command.options.inputs.path).status(), "--inputs"));
  KILN_RETURN_IF_ERROR(WithContext(run::KindOf(command.options.references).status(), "--references"));
  if (std::isnan(command.options.tolerance.value_or(0))) return Error("--tolerance: NaN is not a number");
  KILN_RETURN_IF_ERROR(driver::CheckOptions(command.options.compile));
  return driver::CheckIsLoadable(command.options.compile);
}

absl::StatusOr<std::string> Execute(const CompareCommand& command) {
  if (run::IsArtifact(command.model)) return Error(command.model, " is a compiled artifact; pass its model instead");
  KILN_ASSIGN_OR_RETURN(const compare::Report report, compare::Compare(command.model, command.options));
  std::string notes;
  for (const std::string& note : report.notes) absl::StrAppend(&notes, "note: ", note, "\n");
  std::string text = command.json ? ToJson(report) : ToText(report);
  if (!report.fault) {
    std::cerr << notes;
    return text;
  }
  std::cout << text << std::flush;
  return Error(absl::StripSuffix(absl::StrCat(ToText(*report.fault), "\n", notes), "\n"));
}

}  // namespace kiln::cli
