#pragma once

#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "ir/target/target.h"

namespace kiln::codegen {

using HasFeature = absl::FunctionRef<bool(std::string_view)>;

// What Kiln knows of one instruction set. All names are LLVM's.
struct Architecture {
  std::string_view name;  // As a triple starts.
  void (*initialize_llvm)();
  std::string_view baseline_cpu;
  std::string_view example_cpus;
  std::string_view abi = {};

  // Generated code cannot do without these. The baseline CPU gets them if it lacks them.
  std::vector<std::string_view> essential_features;
  // All else that it may use. The runtime must know how to test for each.
  std::vector<std::string_view> optional_features;

  // The caches are those of the smaller processors with such vectors.
  CpuModel (*typical_model)(HasFeature has);
};

Architecture X86();
Architecture AArch64();
Architecture CortexM();
Architecture RiscV();
Architecture WebAssembly();

}  // namespace kiln::codegen
