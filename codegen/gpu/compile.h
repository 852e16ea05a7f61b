#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "codegen/gpu/back_end.h"
#include "ffi/device_program.h"
#include "ir/target/target.h"
#include "tir/ir/stmt.h"

namespace kiln::codegen {

struct GpuCode {
  // The entries as they were, and in place of each kernel a function that takes the same arguments and launches it.
  std::vector<tir::PrimFunc> host;

  ffi::DeviceProgram program;
  std::string listing;

  // Of all modules.
  std::string Source() const;
};

// Splits lowered functions between the host and the GPU, and prints the source of the GPU's part. The kernels have
// passed CheckLaunches.
GpuCode SplitAndPrint(absl::Span<const tir::PrimFunc> funcs, const GpuBackEnd& back_end, const GpuModel& gpu);

// Gives each module its other images.
absl::Status CompileModules(GpuCode& code, const GpuBackEnd& back_end, const Gpu& gpu, bool wants_listing);

}  // namespace kiln::codegen
