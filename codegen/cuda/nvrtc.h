#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace kiln::codegen {

struct NvrtcOutput {
  std::string cubin, ptx;
  std::string log;  // With each kernel's registers and spills.
};

// NVRTC is opened on the first call, from the first of these places: KILN_NVRTC, the runfiles, the system's libraries,
// CUDA_HOME, CONDA_PREFIX and /usr/local/cuda.
absl::StatusOr<NvrtcOutput> CompileWithNvrtc(const std::string& source, const std::string& architecture);

}  // namespace kiln::codegen
