#pragma once

#include <cstddef>

#include "ffi/error.h"
#include "ffi/metadata.h"

namespace kiln::runtime {

// The highest level of an artifact that runs here: 0 for its own entries, or 1 for the first of its higher levels.
//
// Refuses an artifact that was compiled for a larger context table, for another architecture, or for instructions that
// this CPU or its operating system does not offer. The error names all that is missing. A feature that
// this runtime cannot test for counts as missing.
ffi::Result<size_t> ChooseLevel(const ffi::Metadata& metadata);

}  // namespace kiln::runtime
