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

class StatusLine {
 public:
  StatusLine(bool as_lines, tune::TuneOptions& options) : is_shown_(!as_lines && isatty(STDERR_FILENO) != 0) {
    options.on_progress = [this, as_lines](const tune::Progress& progress) {
      if (is_shown_) std::cerr << kClearLine << Describe(progress);
      if (as_lines) std::cerr << "progress: " + Describe(progress) + "\n";
    };
  }

  template <class Report>
  absl::StatusOr<Report> EndWith(absl::StatusOr<Report> report) const {
    if (is_shown_) std::cerr << kClearLine;
    for (size_t i = 0; report.ok() && i < report->notes.size(); ++i) std::cerr << "note: " << report->notes[i] << "\n";
    return report;
  }

 private:
  bool is_shown_;
};

}  // namespace

absl::StatusOr<std::string> Execute(const TuneCommand& command) {
  if (run::IsArtifact(command.model)) return Error(command.model, " is a compiled artifact; pass its model instead");
  tune::TuneOptions options = command.options;
  const StatusLine status(command.prints_progress, options);
  KILN_ASSIGN_OR_RETURN(const tune::TuneReport report, status.EndWith(tune::Tune(command.model, options)));
  return command.json ? ToJson(report) : ToText(report);
}

absl::StatusOr<std::string> Execute(const ProfileCommand& command) {
  profile::ProfileOptions options = command.options;
  KILN_ASSIGN_OR_RETURN(const profile::Operation operation,
                        profile::MakeOperation(command.operation, command.settings));
  KILN_ASSIGN_OR_RETURN(options.tuning.pins, profile::ParsePins(command.pins));
  const StatusLine status(command.prints_progress, options.tuning);
  KILN_ASSIGN_OR_RETURN(const profile::Report report, status.EndWith(profile::Profile(operation, options)));
  return command.json ? ToJson(report) : ToText(report, command.top);
}

}  // namespace kiln::cli
