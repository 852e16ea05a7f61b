// The options that decide an artifact's code, as it records them so that other weights can be packed for it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "ir/target/target.h"
#include "tools/driver/compile.h"

namespace kiln::driver {

// `levels` are what the options' target came to on this machine.
std::string WriteRecipe(const CompileOptions& options, const std::vector<Target>& levels);
// The rest of a recipe, since tuned kernels may lay out their weights in their own way.
std::string WriteTunings(const std::vector<TuningRecord>& applied);

absl::StatusOr<CompileOptions> ReadRecipe(std::string_view recipe);

}  // namespace kiln::driver
