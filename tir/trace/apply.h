#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "ir/module/module.h"

namespace kiln::tir {

// With blocks in the plain loops of its kernels, so that steps can name them.
Module WithBlocks(const Module& written);

// Schedules the TIR functions of `module` by the text of a trace, as Kiln or TVM prints it or as people write it.
// An error shows `file_name`, the line and a caret. `seed` drives the sampling steps that have no decision.
//
// The functions that it changes get the annotation `is_scheduled`, and those that served as intrinsics are removed.
// Plain loops get blocks first. `recorded`, if given, gets the steps as they ran, with every decision.
absl::StatusOr<Module> ApplyTrace(const Module& module, std::string_view text, std::string_view file_name,
                                  uint64_t seed = 0, std::string* recorded = nullptr);

}  // namespace kiln::tir
