#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "ffi/value_type.h"
#include "tools/run/value.h"

namespace kiln::quantize {

using Sample = std::vector<run::Value>;

// Reads one file at a time, and returns the number of samples. A file has several if its arrays have one more leading
// axis than the inputs, or a multiple of their fixed batch.
absl::StatusOr<int64_t> ForEachSample(const std::vector<std::string>& paths, absl::Span<const ffi::ValueInfo> inputs,
                                      absl::FunctionRef<absl::Status(const Sample&)> visit);

}  // namespace kiln::quantize
