#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/profile/profile.h"
#include "tools/tune/tune.h"

namespace kiln::cli {

struct TuneCommand {
  std::string model;
  tune::TuneOptions options;
  bool prints_progress = false;  // As lines. A terminal shows it anyway, in one.
  bool json = false;
};

struct ProfileCommand {
  std::string operation;
  std::vector<std::string> settings, pins;
  profile::ProfileOptions options;
  int top = 10;
  bool prints_progress = false;
  bool json = false;
};

absl::StatusOr<std::string> Execute(const TuneCommand& command);
absl::StatusOr<std::string> Execute(const ProfileCommand& command);

}  // namespace kiln::cli
