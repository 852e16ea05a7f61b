#pragma once

#include <string>

#include "ir/module/module.h"
#include "relax/ir/function.h"
#include "tir/ir/stmt.h"

namespace kiln::python {

// These raise a KeyError if there is none.
const tir::PrimFunc& KernelOf(const Module& module, const std::string& name);
const relax::Function& GraphOf(const Module& module, const std::string& name);

// Adds `kernel` unless it is there already, and gives the name that it has in `module`.
std::string AdoptKernel(Module& module, tir::PrimFunc kernel);

}  // namespace kiln::python
