// The parts of the runtime that the compiler hands out with artifacts.
#pragma once

#include <string_view>

namespace kiln::driver {

// The object file that defines `__tvm_ffi_main` (runtime/shim), or nothing if there is none for that triple.
std::string_view ShimFor(std::string_view triple, bool drives_gpu);

// runtime/js/kiln.mjs
std::string_view JavaScriptLoader();

// rpc/micro
std::string_view BoardServerHeader();
std::string_view BoardServerSource();

}  // namespace kiln::driver
