#pragma once

#include "absl/status/statusor.h"
#include "ir/target/target.h"

namespace kiln {

// Checks the names in the spec of a GPU, and fills in the rest. Its limits are those that all its architectures meet.
absl::StatusOr<Gpu> DescribeGpu(const TargetSpec& spec);

}  // namespace kiln
