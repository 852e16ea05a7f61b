// Between NumPy's files and the tensors of a run.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ffi/error.h"
#include "runtime/cpu/buffer.h"
#include "runtime/kiln_runtime.h"
#include "tools/kiln_run/options.h"

namespace kiln::runner {

struct Input {
  DLDataType dtype = {};
  std::vector<int64_t> shape;
  runtime::Buffer elements;

  DLTensor view() { return {elements.data(), {kDLCPU, 0}, static_cast<int32_t>(shape.size()), dtype, shape.data()}; }
};

// Reads those that are given, and makes up the rest if the options allow.
ffi::Result<std::vector<Input>> GatherInputs(const KilnEntryInfo& entry, const Options& options);

// The results of the session's last run. The file that was there stays unless all is written.
ffi::MaybeError WriteOutputs(const KilnSession* session, const std::string& path);

}  // namespace kiln::runner
