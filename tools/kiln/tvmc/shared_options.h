// The options that several subcommands have.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "rpc/client/destination.h"
#include "tools/driver/compile.h"
#include "tools/kiln/tvmc/arguments.h"

namespace kiln::tvmc {

// Adds those for the model and its target, which CompileOptionsOf reads.
std::vector<Flag> WithModelFlags(const std::vector<Flag>& others);
absl::StatusOr<driver::CompileOptions> CompileOptionsOf(const Arguments& arguments);

// Of --rpc-tracker and --rpc-key.
rpc::Destination DestinationOf(const Arguments& arguments);

}  // namespace kiln::tvmc
