#pragma once

// Decides where each value of a legalised graph lives. A function or a region has a row of slots, each as large as the
// largest tensor that it ever holds, so offsets are running sums whether or not sizes are symbolic. An entry's slots
// are its arena. What is sized by a symbol that a binding defines gets a counted block instead.
//
//   a = f(x); b = g(a); c = h(b); y = k(c)   =>   a, c: slot 0; b: slot 1; y: result 0

#include <cstdint>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "ir/expr/array.h"
#include "ir/module/module.h"
#include "relax/ir/op.h"

namespace kiln::relax {

// Lays weights out one after the other, with equal ones stored once.
class WeightLayout {
 public:
  int64_t OffsetOf(const Array& array);

 private:
  absl::flat_hash_map<Op, int64_t> offsets_;
  int64_t end_ = 0;
};

// Sets the `slots` of functions and the `places` of bindings. Equal weights get one place, whichever entries use them.
absl::StatusOr<Module> PlanMemory(Module module);

// The same for one of several modules that are to share their weights.
absl::StatusOr<Module> PlanMemoryWith(WeightLayout& weights, Module module);

}  // namespace kiln::relax
