#pragma once

// What a device can do at best, from kernels that are compiled for it like any others.

#include <cstdint>

#include "absl/status/statusor.h"
#include "ir/expr/dtype.h"
#include "tools/tune/workshop.h"

namespace kiln::profile {

// In independent multiply-adds on registers, and so without a matrix unit.
absl::StatusOr<double> MeasurePeakGflops(const tune::Workshop& workshop, DType dtype);

// In a copy that reads and writes so many bytes in all, which decides the cache that it measures.
absl::StatusOr<double> MeasurePeakGbps(const tune::Workshop& workshop, int64_t bytes);

}  // namespace kiln::profile
