#include "tools/kiln/tune_command.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <iostream>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "ir/node/status.h"
#include "tools/kiln/report.h"
#include "tools/run/artifact_info.h"

namespace kiln::cli {
namespace {

constexpr char kClearLine[] = "\r\033[K";

std::string Describe(const tune::Progress& progress) {
  std::string text = absl::StrCat(progress.trials, " trials");
  if (progress.seconds_left) {
    const int64_t seconds = std::llround(std::clamp(*progress.seconds_left, 0.0, 1e9));
    absl::StrAppendFormat(&text, ", %d:%02d left", seconds / 60, seconds % 60);
  }
  return absl::StrCat(text, ": ", absl::CHexEscape(progress.activity.substr(0, 48)));
}

}  // namespace

absl::StatusOr<std::string> Execute(const TuneCommand& command) {
  if (run::IsArtifact(command.model)) return Error(command.model, " is a compiled artifact; pass its model instead");
  tune::TuneOptions options = command.options;
  const bool has_status_line = !command.prints_progress && isatty(STDERR_FILENO) != 0;
  options.on_progress = [&](const tune::Progress& progress) {
    if (has_status_line) std::cerr << kClearLine << Describe(progress);
    if (command.prints_progress) std::cerr << "progress: " + Describe(progress) + "\n";
  };
  const absl::StatusOr<tune::TuneReport> report = tune::Tune(command.model, options);
  if (has_status_line) std::cerr << kClearLine;
  KILN_RETURN_IF_ERROR(report.status());
  for (const std::string& note : report->notes) std::cerr << "note: " << note << "\n";
  return command.json ? ToJson(*report) : ToText(*report);
}

}  // namespace kiln::cli
