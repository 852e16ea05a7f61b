#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ffi/metadata.h"
#include "ir/module/module.h"
#include "relax/analysis/cost.h"
#include "relax/ir/function.h"

namespace kiln::driver {

// The operations and bytes that a profile divides by its times.
class CallCosts {
 public:
  CallCosts() = default;

  // Of the kernels before scheduling, which adds padding and copies that the model did not ask for.
  explicit CallCosts(const Module& legalized);

  // `calls` are those of `entry`, in order.
  void FillIn(const relax::Function& entry, std::vector<ffi::KernelCall>& calls) const;

 private:
  struct Kernel {
    std::vector<Var> scalars;
    relax::KernelCost cost;
  };

  absl::flat_hash_map<std::string, Kernel> kernels_;
};

}  // namespace kiln::driver
