#pragma once

#include <string>
#include <vector>

#include "absl/types/span.h"
#include "ir/target/target.h"
#include "tir/ir/stmt.h"

namespace kiln::codegen {

struct CompileOptions {
  int threads = 0;  // 0 takes every core that the process may use. The result does not depend on it.
  bool keep_llvm_ir = false;
  bool keep_assembly = false;
  std::string symbol_prefix = {};  // Keeps the code apart from any other that it is linked with.
};

struct CompiledCode {
  std::vector<std::string> objects;  // Together they refer to nothing outside.
  std::vector<std::string> entries;  // Their symbols, by index.
  std::string llvm_ir;               // After optimisation.
  std::string assembly;
};

// Generates machine code for lowered kernels, whose names differ, and for the entries that invoke them.
//
// A lowered function has no blocks, no unrolled or vectorised loops, no transcendental intrinsics, and only buffers of
// rank 1. Anything else is a bug in lowering.
CompiledCode Compile(absl::Span<const tir::PrimFunc> funcs, const Target& target, const CompileOptions& options = {});

// For bare metal: one object that defines each kernel under its symbol. It may call the compiler's own library.
CompiledCode CompileToOneObject(absl::Span<const tir::PrimFunc> kernels, absl::Span<const std::string> symbols,
                                const Target& target, const CompileOptions& options);

}  // namespace kiln::codegen
