#pragma once

// The passes of lowering. Each keeps what a function computes, and is sketched at the top of its own file.

#include <utility>

#include "tir/ir/stmt.h"

namespace kiln::tir {

PrimFunc LowerBlocks(const PrimFunc& func);
PrimFunc CompactBuffers(const PrimFunc& func);
PrimFunc AlignStorage(const PrimFunc& func);
PrimFunc SettleOnCpu(const PrimFunc& func);
PrimFunc FlattenBuffers(const PrimFunc& func);
PrimFunc Simplify(const PrimFunc& func);
PrimFunc HoistGuards(const PrimFunc& func);
PrimFunc SpecializeTails(const PrimFunc& func);
PrimFunc TrimLoops(const PrimFunc& func);
PrimFunc HoistIndices(const PrimFunc& func);
PrimFunc Unroll(const PrimFunc& func);
PrimFunc Vectorize(const PrimFunc& func);
PrimFunc Interleave(const PrimFunc& func);
PrimFunc RemoveUnused(const PrimFunc& func);

inline PrimFunc WithBody(PrimFunc func, Stmt body) {
  func.body = std::move(body);
  return func;
}

}  // namespace kiln::tir
