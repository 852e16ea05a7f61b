#pragma once

#include <dlpack/dlpack.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace kiln::emulator {

// As much as any GPU has.
inline constexpr int64_t kSharedBytes = int64_t{227} * 1024;

// Makes C++ for the CPU of a module's source, which stays as it is but for its `asm` statements and its one include.
// It defines `void launch_NAME(void** arguments)` for each of `kernels`, which runs one thread, and
// `parameters_NAME`, which counts them.
absl::StatusOr<std::string> Translate(DLDeviceType device, std::string_view source,
                                      const std::vector<std::string>& kernels);

}  // namespace kiln::emulator
