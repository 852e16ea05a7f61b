#pragma once

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "codegen/c/program.h"
#include "ir/module/module.h"
#include "relax/frontend/file_summary.h"

namespace kiln::driver {

// Of a module that is lowered for bare metal. `max_ram` is for the arena, the inputs and the outputs together.
absl::StatusOr<codegen::StaticProgram> MakeStaticProgram(const Module& module, const relax::CodeScales& scales,
                                                         std::optional<int64_t> max_ram);

}  // namespace kiln::driver
