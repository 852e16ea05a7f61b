#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "tir/ir/stmt.h"

namespace kiln::codegen {

// With serial loops, and all its own memory on the stack. Fails if that memory has no fixed size.
absl::StatusOr<tir::PrimFunc> WithoutRuntime(const tir::PrimFunc& kernel);

// Whether it checks an index or a value. It then returns 1 on a bad one, and else 0.
bool MayFail(const tir::PrimFunc& kernel);

// A static C function. Fails if the kernel has vectors.
absl::StatusOr<std::string> PrintInC(const tir::PrimFunc& kernel, const std::string& symbol);

}  // namespace kiln::codegen
