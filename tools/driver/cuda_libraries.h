#pragma once

#include <string>
#include <vector>

#include "ir/pass/pass.h"

namespace kiln::driver {

// The passes that hand operators to "cublas" and "cudnn", as runtime/cuda/libraries.h calls them. `fold` folds
// constants.
std::vector<Pass> CudaLibraryPasses(const std::vector<std::string>& libraries, const Pass& fold);

// Keeps the sums over shards on the GPUs.
Pass NcclPass();

}  // namespace kiln::driver
