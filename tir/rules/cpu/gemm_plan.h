#pragma once

// Chooses the tiles of a contraction from a model of registers, caches and cores.

#include <cstdint>
#include <optional>

#include "ir/target/target.h"
#include "tir/rules/cpu/register_tile.h"

namespace kiln::tir::cpu {

// out[batch, m, n] += a[batch, m, k] * b[batch, k, n], where a panel is the part of b under one column of tiles.
// Symbolic extents are given as estimates.
struct GemmShape {
  int64_t batch, m, n, k;
  int64_t lanes;
  int64_t element_bytes;
  int64_t a_bytes;                      // Of one batch. A convolution's is less than m * k elements.
  std::optional<int64_t> a_row_stride;  // In bytes, between neighbouring rows.
  int64_t even_rows;                    // How many rows at a time are spaced so, as in a line of an image. 0 for all.
  int64_t m_factor;                     // Divides m at any size.
  bool m_is_symbolic;
  bool packs_panels;           // Whether each panel is copied at run time.
  bool shares_panels = false;  // With kernels of other rows, so their width may depend on n and k alone.
  bool is_band = false;        // Then a fits the cache, and all panels are packed before the first tile.
  std::optional<int64_t> panel_vectors = std::nullopt;  // If that is given, a tile has a whole part of them.
  int64_t panel_registers = 1;   // What a step holds for each vector of b. Several, if it unpacks words of codes.
  int64_t panel_operations = 1;  // And what it takes to make that vector, with the load.
  bool adds_apart = false;       // Whether a product takes a register on its way to the sum.
};

// The tiles run in blocks of rows; in a block, panel by panel; and in a panel, row by row.
struct GemmPlan {
  TileShape tile;
  std::optional<int64_t> tiles_per_block;  // One block has all rows if there is none.
  bool blocks_take_turns = false;          // All cores share each block, since the last may be all but empty.
};

GemmPlan PlanGemm(const GemmShape& shape, const CpuModel& cpu, Decisions& decisions);

}  // namespace kiln::tir::cpu
