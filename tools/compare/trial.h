#pragma once

#include <cstddef>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "ir/module/module.h"
#include "relax/interpret/interpret.h"
#include "relax/ir/function.h"
#include "tools/driver/compile.h"
#include "tools/run/device.h"

namespace kiln::compare {

using Data = std::vector<relax::Datum>;

// A model, or a part of one, with its inputs.
struct Trial {
  Module kernels;  // Those of a script.
  relax::Function graph;
  Data inputs;

  Module AsModule() const;

  // With copies of those that a run writes.
  Data FreshInputs() const;

  // For each value that the graph defines, the index of its binding.
  absl::flat_hash_map<relax::Value, int> Positions() const;

  // The indices of the results, in the order in which they are computed.
  std::vector<size_t> ResultsInOrder() const;

  // The results of the optimised build.
  absl::StatusOr<Data> CompileAndRun(const driver::CompileOptions& options, int threads,
                                     const run::Device& device) const;
};

}  // namespace kiln::compare
