#pragma once

// A StaticProgram as a C file and its header.

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "codegen/c/program.h"

namespace kiln::codegen {

inline constexpr std::string_view kStartOfC = "/* Written by kiln compile.";

struct SourceOptions {
  std::string prefix;                // Of all that is public. It is an identifier.
  bool has_typed_pointers = true;    // Otherwise inputs and outputs are void*.
  bool has_kernels_outside = false;  // In an object, where each takes a null context first and returns a status.

  // For rpc/micro/kiln_server.h.
  std::string fingerprint = {}, loaded_message = {}, outputs_message = {};
};

// What the header calls the inputs or the outputs by.
std::vector<std::string> MembersOf(const std::vector<StaticProgram::Tensor>& tensors);

// What the source calls a kernel by.
std::string SymbolOf(const StaticProgram& program, size_t kernel, const SourceOptions& options);

std::string PrintHeader(const StaticProgram& program, const SourceOptions& options);

// It declares what it defines, and so needs the header at no particular path.
absl::StatusOr<std::string> PrintSource(const StaticProgram& program, const SourceOptions& options);

}  // namespace kiln::codegen
