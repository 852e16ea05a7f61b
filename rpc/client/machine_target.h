#pragma once

#include <string>
#include <string_view>

#include "rpc/wire/messages.h"

namespace kiln::rpc {

// A --target that runs on `machine`, and uses what its CPU has. `kind` is "llvm", or a GPU's.
std::string TargetFor(const wire::Machine& machine, std::string_view kind = "llvm");

}  // namespace kiln::rpc
