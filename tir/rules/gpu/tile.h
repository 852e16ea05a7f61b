#pragma once

// The part of a factor that a block holds in shared memory, and how its threads fetch that.

#include <cstdint>
#include <string>

#include "tir/ir/stmt.h"
#include "tir/rules/gpu/loops.h"
#include "tir/rules/gpu/stage.h"

namespace kiln::tir::gpu {

// `side` rows of the left factor, or columns of the right, by `depth`. It has room for several such, in `slots`.
struct SharedTile {
  SharedTile(std::string name, DType dtype, int64_t side, int64_t depth, bool depth_is_inner, int64_t slots = 1);

  Stmt Allocation() const;
  std::vector<Expr> Indices(const Expr& slot, const Expr& along_side, const Expr& along_depth) const;
  Expr At(const Expr& slot, const Expr& along_side, const Expr& along_depth) const {
    return buffer[Indices(slot, along_side, along_depth)];
  }

  int64_t side, depth;
  bool depth_is_inner;
  Buffer buffer;
};

// A tile lies in shared memory as the factor does in main memory, so threads copy whole vectors. What is beyond the
// factor's ends is zero.
class Fetcher {
 public:
  struct Extents {
    int64_t side, depth, threads;
    int64_t slots = 1;
  };
  struct Corner {
    Expr side, depth;
  };

  // The axes of `factor` that are in neither `side` nor `depth` have their values already.
  Fetcher(const Stages& stages, std::string name, Expr factor, Dims side, Dims depth, const Extents& extents);

  const SharedTile& tile() const { return tile_; }

  // Whether it only moves whole vectors, which the hardware can do in the background.
  bool IsPlainCopy() const;

  // Each is the work of the thread `t`. Hold and then Put is Copy, by way of `registers()`.
  Stmt Copy(const Expr& t, const Corner& corner, const Expr& slot = 0) const;
  Stmt Hold(const Expr& t, const Corner& corner) const;
  Stmt Put(const Expr& t) const;
  const Buffer& registers() const { return registers_; }

 private:
  // The element's place among the thread's own, and in the tile.
  using Visit = absl::FunctionRef<Stmt(const Expr& own, const Run& side, const Run& depth)>;

  Stmt Sweep(const Expr& t, Visit visit) const;
  Expr ElementAt(const Corner& corner, const Run& side, const Run& depth) const;
  int64_t passes() const { return DivideUp(tile_.side * tile_.depth / lanes_, threads_); }

  const Stages& stages_;
  Expr factor_;
  Dims side_, depth_;
  int64_t threads_;
  SharedTile tile_;
  int64_t lanes_ = 1;
  Buffer registers_;
};

// All that a launch allocates there.
int64_t SharedBytesOf(const Stmt& launch);

}  // namespace kiln::tir::gpu
