#pragma once

// Turns a graph of calls whose memory is planned into the host code of an entry:
//
//   def main(x: Tensor((n, 16))):           n = input_dim(0, 0); assert n is not too large
//     a = call_tir(f, (x, const))     =>    slot = arena(n * 64); output = output(0, n, 16)
//     return call_tir(g, (a,))              f(input_data(0), weights(), slot, n); g(slot, output, n)

#include "absl/status/statusor.h"
#include "ir/module/module.h"

namespace kiln::relax {

// Adds an entry for each graph function, in order. The function stays as the entry's declaration: describe_entry.h
// derives from it all that an artifact holds besides code.
absl::StatusOr<Module> EmitHost(Module module, bool drives_gpu = false);

}  // namespace kiln::relax
