#pragma once

// What contractions and windows share: a tile of rows by vectors that stays in registers through the reduction, and
// takes its epilogue before it is stored.

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tir/rules/cpu/stage.h"
#include "tir/schedule/schedule.h"

namespace kiln::tir::cpu {

struct TileShape {
  int64_t rows, vectors, lanes;

  int64_t columns() const { return vectors * lanes; }
};

struct TileLoops {
  Var row_tile, column_tile;  // Count the tiles.
  Var row, vector, lane;      // Run over one.

  std::vector<Var> inner() const { return {row, vector, lane}; }
};

// The element-wise stage that may become the tile's epilogue.
std::optional<Stage> ConsumerOf(const Schedule& schedule, const Stage& producer);

// The lanes of a register, or fewer when the axis cannot fill one.
int64_t LanesFor(const Stage& stage, const Dim& columns, const CpuModel& cpu);

absl::StatusOr<TileLoops> SplitIntoTiles(Schedule& schedule, const Var& rows, const Var& columns, TileShape shape);

// Unrolls all of `loops` but the last, which is vectorised.
absl::Status HoldInRegisters(Schedule& schedule, const std::vector<Var>& loops);

// How many vectors wide the target wants packed weights, which a tile's must then divide. Nothing if any width will do.
std::optional<int64_t> PanelVectors(const Stage& stage, const Dim& columns, const CpuModel& cpu);

// Packs a weight when compiling, with `tiles_per_panel` tiles side by side, which gives `column_tile` a new loop. Fails
// if the input is not a weight, or if what is read of it is not known by then.
absl::StatusOr<Buffer> PackWeight(Schedule& schedule, const Stage& stage, const Operand& input, Var& column_tile,
                                  int64_t tiles_per_panel);

// Gives the tile its accumulators and the stage's element-wise consumer, if it has one. The loops must be in order:
// the outer ones, the reduce loops, and then the tile's. With `is_padded`, a narrow last tile is computed whole.
absl::Status AccumulateInRegisters(Schedule& schedule, const Stage& stage, const TileLoops& loops, TileShape shape,
                                   bool is_padded);

}  // namespace kiln::tir::cpu
