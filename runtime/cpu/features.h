#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "ffi/error.h"
#include "ffi/metadata.h"

namespace kiln::runtime {

// As a triple starts: "x86_64", "aarch64" or "riscv64".
std::string_view Architecture();

// What this CPU has that not all of its architecture do, by LLVM's names.
std::vector<std::string> OptionalFeatures();

// The highest level of an artifact that runs here: 0 for its own entries, or 1 for the first of its higher levels.
//
// Refuses an artifact that was compiled for a larger context table, for another architecture, or for instructions that
// this CPU or its operating system does not offer. The error names all that is missing. A feature that
// this runtime cannot test for counts as missing.
ffi::Result<size_t> ChooseLevel(const ffi::Metadata& metadata);

}  // namespace kiln::runtime
