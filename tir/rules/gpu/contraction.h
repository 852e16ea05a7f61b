#pragma once

#include <optional>

#include "ir/target/target.h"
#include "tir/rules/gpu/stage.h"

namespace kiln::tir::gpu {

// result[batch, rows, columns] = the sum over `depth` of left[batch, rows, depth] * right[batch, columns, depth]
//
// A convolution is one too: its rows are pixels, and its depth is the window and the channels.
struct Contraction {
  static std::optional<Contraction> Of(const Stage& stage);

  // Whether each factor is reused enough to repay a tile in shared memory.
  bool IsWorthTiles() const;

  // Gives the factors the type in which the GPU's matrix unit takes them, if it can.
  bool ConvertForMatrixUnit(const GpuModel& gpu);

  Expr left, right;
  Dims batch, rows, columns, depth;
};

// The only reader of the result of `stage`, in terms of its axes, if that can be applied to each element on its way to
// memory. It then leaves `stages.all`. Otherwise a stage that stores the element as it is.
Stage TakeEpilogue(Stages& stages, const Stage& stage);

}  // namespace kiln::tir::gpu
