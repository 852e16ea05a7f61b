// for step in the depth, by fours:
//   a[rows, 4], b[columns, 4] = vectors from the tiles
//   sums[i, j] += a[i, k] * b[j, k]

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

#include "ir/expr/build.h"
#include "tir/rules/gpu/tile_product.h"

namespace kiln::tir::gpu {
namespace {

constexpr int64_t kStep = 4;

// One side of a thread's sums, and its registers for that factor. Neighbouring threads take neighbouring vectors of
// the tile, which lie in different banks.
class Side {
 public:
  Side(SharedTile tile, int64_t threads)
      : tile_(std::move(tile)),
        threads_(threads),
        count_(tile_.side / threads),
        lanes_(tile_.depth_is_inner ? 1 : std::gcd(count_, kStep)),
        held_(tile_.buffer->name + "_held", tile_.buffer->dtype,
              tile_.depth_is_inner ? Shape{count_, kStep} : Shape{kStep, count_}, Scope::kLocal) {}

  int64_t count() const { return count_; }
  Expr Held(const Expr& own, const Expr& k) const { return tile_.depth_is_inner ? held_[{own, k}] : held_[{k, own}]; }

  // With each element's place among the thread's own, and in the tile.
  Stmt ForEach(const Expr& place, absl::FunctionRef<Stmt(const Expr& own, const Run& in_tile)> body) const {
    return Unrolled("group", count_ / lanes_, [&](const Expr& group) {
      return Vectorized((group * threads_ + place) * lanes_, lanes_,
                        [&](const Run& run) { return body(group * lanes_ + run.lane, run); });
    });
  }

  Expr InTile(const Expr& place, const Expr& own) const {
    return (FloorDiv(own, lanes_) * threads_ + place) * lanes_ + FloorMod(own, lanes_);
  }

  Stmt Hold(const Expr& slot, const Expr& place, const Expr& depth) const {
    const auto copy = [&](const Expr& own, const Expr& in_tile, const Expr& k) -> Stmt {
      return Store{held_, Held(own, k).As<Load>()->indices, tile_.At(slot, in_tile, depth + k)};
    };
    const auto along_depth = [&](const Expr& own) {
      return Vectorized(0, kStep, [&](const Run& k) { return copy(own, InTile(place, own), k.index()); });
    };
    const auto along_side = [&](const Expr& k) {
      return ForEach(place, [&](const Expr& own, const Run& run) { return copy(own, run.index(), k); });
    };
    return MakeSeq({Allocate{held_},
                    tile_.depth_is_inner ? Unrolled("i", count_, along_depth) : Unrolled("k", kStep, along_side)});
  }

 private:
  SharedTile tile_;
  int64_t threads_, count_, lanes_;
  Buffer held_;
};

class ThreadProduct : public TileProduct {
 public:
  ThreadProduct(const SharedTile& left, const SharedTile& right, int64_t threads)
      : depth_(left.depth),
        grid_(Grid::Of(left.side, right.side, threads)),
        rows_(left, grid_.down),
        columns_(right, grid_.across),
        sums_("sums", left.buffer->dtype, {grid_.workers(), rows_.count(), columns_.count()}, Scope::kThread) {}

  Stmt Start() const override {
    return MakeSeq({Allocate{sums_}, Threads(grid_.workers(), [&](const Expr& t) {
                      return EachSum([&](const Expr& i, const Expr& j) -> Stmt {
                        return Store{sums_, {t, i, j}, Zero(sums_->dtype)};
                      });
                    })});
  }

  Stmt Accumulate(const Expr& slot) const override {
    return Threads(grid_.workers(), [&](const Expr& t) {
      return Unrolled("step", depth_ / kStep, [&](const Expr& step) {
        const Stmt products = Unrolled("k", kStep, [&](const Expr& k) {
          return EachSum([&](const Expr& i, const Expr& j) -> Stmt {
            return Store{sums_, {t, i, j}, sums_[{t, i, j}] + rows_.Held(i, k) * columns_.Held(j, k)};
          });
        });
        return MakeSeq(
            {rows_.Hold(slot, Down(t), step * kStep), columns_.Hold(slot, Across(t), step * kStep), products});
      });
    });
  }

  Stmt Drain(Consume consume) const override {
    return Threads(grid_.workers(), [&](const Expr& t) {
      return Unrolled("i", rows_.count(), [&](const Expr& i) {
        return columns_.ForEach(Across(t), [&](const Expr& j, const Run& run) {
          return consume(rows_.InTile(Down(t), i), run, sums_[{t, i, j}]);
        });
      });
    });
  }

  Stmt Spill(const Buffer& shared) const override {
    return Drain([&](const Expr& row, const Run& columns, const Expr& sum) -> Stmt {
      return Store{shared, {row, columns.index()}, sum};
    });
  }

 private:
  Expr Down(const Expr& t) const { return FloorDiv(t, grid_.across); }
  Expr Across(const Expr& t) const { return FloorMod(t, grid_.across); }

  Stmt EachSum(absl::FunctionRef<Stmt(const Expr& i, const Expr& j)> body) const {
    return Unrolled("i", rows_.count(), [&](const Expr& i) {
      return Unrolled("j", columns_.count(), [&](const Expr& j) { return body(i, j); });
    });
  }

  int64_t depth_;
  Grid grid_;
  Side rows_, columns_;
  Buffer sums_;
};

}  // namespace

Grid Grid::Of(int64_t rows, int64_t columns, int64_t workers) {
  const auto merit = [&](const Grid& grid) {
    return std::tuple(grid.workers(), -(rows / grid.down + columns / grid.across), grid.across);
  };
  Grid best;
  for (int64_t down = 1; down <= std::min(rows, workers); ++down) {
    for (int64_t across = 1; across <= std::min(columns, workers / down); ++across) {
      if (rows % down == 0 && columns % across == 0 && merit({down, across}) > merit(best)) best = {down, across};
    }
  }
  return best;
}

std::unique_ptr<TileProduct> ProductInThreads(const SharedTile& left, const SharedTile& right, int64_t threads) {
  return std::make_unique<ThreadProduct>(left, right, threads);
}

}  // namespace kiln::tir::gpu
