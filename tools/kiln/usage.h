// The wrong usage that parsing the arguments does not find: malformed values, and options that contradict each other.
#pragma once

#include "absl/status/status.h"
#include "tools/kiln/commands.h"

namespace kiln::cli {

absl::Status CheckUsage(const CompileCommand& command);
absl::Status CheckUsage(const RunCommand& command);
absl::Status CheckUsage(const TuneCommand& command);
absl::Status CheckUsage(const ProfileCommand& command);
absl::Status CheckUsage(const InspectCommand& command);
absl::Status CheckUsage(const PackWeightsCommand& command);

}  // namespace kiln::cli
