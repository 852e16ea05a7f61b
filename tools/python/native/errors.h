#pragma once

// Turns the errors of the compiler and the runtime into Python's exceptions.

#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ffi/error.h"
#include "runtime/kiln_runtime.h"

namespace kiln::python {

// `type` is a class of kiln.errors, or else a built-in one.
[[noreturn]] void Raise(const char* type, std::string_view message);
[[noreturn]] void Raise(const ffi::Error& error);

void RaiseIfFailed(KilnStatus status);
void RaiseIfFailed(const absl::Status& status, const char* type = "CompileError");

template <class T>
T ValueOrRaise(absl::StatusOr<T> result, const char* type = "CompileError") {
  RaiseIfFailed(result.status(), type);
  return *std::move(result);
}

}  // namespace kiln::python
