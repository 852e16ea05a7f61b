#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "tools/tune/tune.h"

namespace kiln::cli {

struct TuneCommand {
  std::string model;
  tune::TuneOptions options;
  bool prints_progress = false;  // As lines. A terminal shows it anyway, in one.
  bool json = false;
};

absl::StatusOr<std::string> Execute(const TuneCommand& command);

}  // namespace kiln::cli
