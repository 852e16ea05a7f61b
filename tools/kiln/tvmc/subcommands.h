#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/kiln/tvmc/arguments.h"

namespace kiln::tvmc {

// Each has one operand, and returns what goes to stdout.
struct Subcommand {
  std::string_view name;
  std::vector<Flag> flags;
  absl::StatusOr<std::string> (*execute)(const std::string& file, const Arguments& arguments);
};

Subcommand Compile();
Subcommand Run();
Subcommand Tune();

}  // namespace kiln::tvmc
