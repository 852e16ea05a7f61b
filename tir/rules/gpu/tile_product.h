#pragma once

#include <cstdint>
#include <memory>

#include "absl/functional/function_ref.h"
#include "ir/target/target.h"
#include "tir/rules/gpu/loops.h"
#include "tir/rules/gpu/tile.h"

namespace kiln::tir::gpu {

// The product of two tiles in shared memory, whose sums a block keeps in registers.
class TileProduct {
 public:
  using Consume = absl::FunctionRef<Stmt(const Expr& row, const Run& columns, const Expr& sum)>;

  virtual ~TileProduct() = default;

  // Allocates the sums, as zeros.
  virtual Stmt Start() const = 0;
  virtual Stmt Accumulate(const Expr& slot) const = 0;

  // Hands each sum to one thread, so that neighbouring threads get neighbouring columns.
  virtual Stmt Drain(Consume consume) const = 0;

  // Stores the sums in `shared`, a matrix.
  virtual Stmt Spill(const Buffer& shared) const = 0;
};

// Each thread multiplies a few rows by a few columns.
std::unique_ptr<TileProduct> ProductInThreads(const SharedTile& left, const SharedTile& right, int64_t threads);

// Each warp does, in tiles, on the matrix unit. All extents are multiples of its tile.
std::unique_ptr<TileProduct> ProductInWarps(const SharedTile& left, const SharedTile& right, int64_t threads,
                                            MatrixUnit unit);

// A division of rows by columns among as many workers as it can use, up to `workers`, with parts as square as can be.
struct Grid {
  static Grid Of(int64_t rows, int64_t columns, int64_t workers);

  int64_t workers() const { return down * across; }

  int64_t down = 1, across = 1;
};

}  // namespace kiln::tir::gpu
