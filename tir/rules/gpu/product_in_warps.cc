// Which thread holds which element of a fragment is the hardware's business. So the sums leave by way of shared memory,
// one row of tiles from each warp at a time, and then any epilogue can store whole vectors.

#include <numeric>
#include <utility>

#include "absl/log/check.h"
#include "ir/expr/build.h"
#include "tir/gpu/tile_instructions.h"
#include "tir/ir/visit.h"
#include "tir/rules/gpu/tile_product.h"
#include "tir/schedule/schedule.h"

namespace kiln::tir::gpu {
namespace {

constexpr int64_t kDrainLanes = 4;
constexpr int64_t kDrainSkew = 8;  // The threads of a warp store pairs from eight rows at once.

class WarpProduct : public TileProduct {
 public:
  WarpProduct(SharedTile left, SharedTile right, int64_t threads, MatrixUnit unit)
      : left_(std::move(left)),
        right_(std::move(right)),
        threads_(threads),
        unit_(unit),
        side_(TileSide(unit)),
        grid_(Grid::Of(left_.side / side_, right_.side / side_, threads / kWarpSize)),
        rows_(left_.side / grid_.down),
        columns_(right_.side / grid_.across),
        sums_("sums", kFloat32, {grid_.workers(), rows_, columns_}, Scope::kFragment) {}

  Stmt Start() const override {
    const Stmt clear = Warps(grid_.workers(), [&](const Expr& warp) {
      return EachTile([&](const Expr& row, const Expr& column) {
        return Instruction(TileOp::kClear, [&](const Expr& i, const Expr& j) -> Stmt {
          return Store{sums_, {warp, row + i, column + j}, Zero(kFloat32)};
        });
      });
    });
    return MakeSeq({Allocate{sums_}, clear});
  }

  Stmt Accumulate(const Expr& slot) const override {
    const DType dtype = left_.buffer->dtype;
    const bool right_is_by_depth = unit_ != MatrixUnit::kTensorCores;
    const Buffer a("left_fragment", dtype, {rows_, side_}, Scope::kFragment);
    const Buffer b("right_fragment", dtype, right_is_by_depth ? Shape{side_, columns_} : Shape{columns_, side_},
                   Scope::kFragment);
    return Warps(grid_.workers(), [&](const Expr& warp) {
      return Unrolled("step", left_.depth / side_, [&](const Expr& step) {
        const Stmt products = EachTile([&](const Expr& row, const Expr& column) {
          return Instruction(TileOp::kMultiply, [&](const Expr& i, const Expr& j) {
            return Serial("k", side_, [&](const Expr& k) -> Stmt {
              const Expr sum = sums_[{warp, row + i, column + j}];
              const Expr right = right_is_by_depth ? b[{k, column + j}] : b[{column + j, k}];
              return Store{sums_, sum.As<Load>()->indices,
                           sum + MakeCast(kFloat32, a[{row + i, k}]) * MakeCast(kFloat32, right)};
            });
          });
        });
        return MakeSeq({LoadFragment(a, false, left_, slot, {Down(warp) * rows_, step * side_}),
                        LoadFragment(b, right_is_by_depth, right_, slot, {Across(warp) * columns_, step * side_}),
                        products});
      });
    });
  }

  Stmt Drain(Consume consume) const override {
    const Buffer staged("staged", kFloat32, {grid_.down * side_, right_.side}, Scope::kShared);
    const int64_t per_line = right_.side / kDrainLanes, vectors = grid_.down * side_ * per_line;
    const Stmt rounds = Unrolled("round", rows_ / side_, [&](const Expr& round) {
      const Stmt store = Warps(
          grid_.workers(), [&](const Expr& warp) { return StoreRow(warp, round * side_, staged, Down(warp) * side_); });
      const Stmt read = Threads(threads_, [&](const Expr& t) {
        return Unrolled("pass", DivideUp(vectors, threads_), [&](const Expr& pass) {
          const Expr vector = pass * threads_ + t, line = FloorDiv(vector, per_line);
          const Expr row = FloorDiv(line, side_) * rows_ + round * side_ + FloorMod(line, side_);
          return MakeIf(vector < vectors,
                        Vectorized(
                            FloorMod(vector, per_line) * kDrainLanes, kDrainLanes,
                            [&](const Run& run) { return consume(row, run, staged[{line, run.index()}]); }));
        });
      });
      return MakeSeq({store, read});
    });
    return MakeSeq({AllocateSkewed(staged, kDrainSkew), rounds});
  }

  Stmt Spill(const Buffer& shared) const override {
    return Warps(grid_.workers(), [&](const Expr& warp) {
      return Unrolled("row", rows_ / side_, [&](const Expr& row) {
        return StoreRow(warp, row * side_, shared, Down(warp) * rows_ + row * side_);
      });
    });
  }

 private:
  using Element = absl::FunctionRef<Stmt(const Expr& i, const Expr& j)>;

  Expr Down(const Expr& warp) const { return FloorDiv(warp, grid_.across); }
  Expr Across(const Expr& warp) const { return FloorMod(warp, grid_.across); }

  // With the corner of each tile of a warp's sums.
  Stmt EachTile(Element body) const {
    return Unrolled("row", rows_ / side_, [&](const Expr& row) {
      return Unrolled("column", columns_ / side_,
                      [&](const Expr& column) { return body(row * side_, column * side_); });
    });
  }

  // Writes the loops over one tile, and has `tensorize` hold them against the instruction.
  Stmt Instruction(TileOp op, Element element) const {
    const Stmt nest = Serial(
        "i", side_, [&](const Expr& i) { return Serial("j", side_, [&](const Expr& j) { return element(i, j); }); });
    PrimFunc alone{"tile", BuffersRead(nest), FreeVars(nest), Block{"tile", {}, true, {}, nest}};
    if (op != TileOp::kMultiply) alone.params.push_back(BuffersWritten(nest)[0]);
    Schedule schedule(alone);
    CHECK_OK(schedule.Tensorize("tile", TileIntrinsic(unit_, op, left_.buffer->dtype)));
    return schedule.func().body.As<Block>()->body;
  }

  Stmt LoadFragment(const Buffer& fragment, bool is_by_depth, const SharedTile& tile, const Expr& slot,
                    const Fetcher::Corner& corner) const {
    const TileOp op = is_by_depth == tile.depth_is_inner ? TileOp::kLoadTransposed : TileOp::kLoad;
    const Stmt loads = Unrolled("tile", *fragment->shape[is_by_depth ? 1 : 0].AsInt() / side_, [&](const Expr& index) {
      return Instruction(op, [&](const Expr& i, const Expr& j) -> Stmt {
        const Expr side = index * side_ + (is_by_depth ? j : i), depth = is_by_depth ? i : j;
        return Store{fragment, is_by_depth ? Shape{depth, side} : Shape{side, depth},
                     tile.At(slot, corner.side + side, corner.depth + depth)};
      });
    });
    return MakeSeq({Allocate{fragment}, loads});
  }

  Stmt StoreRow(const Expr& warp, const Expr& row, const Buffer& to, const Expr& to_row) const {
    return Unrolled("column", columns_ / side_, [&](const Expr& tile) {
      return Instruction(TileOp::kStore, [&](const Expr& i, const Expr& j) -> Stmt {
        const Expr column = tile * side_ + j;
        return Store{to, {to_row + i, Across(warp) * columns_ + column}, sums_[{warp, row + i, column}]};
      });
    });
  }

  SharedTile left_, right_;
  int64_t threads_;
  MatrixUnit unit_;
  int64_t side_;
  Grid grid_;
  int64_t rows_, columns_;  // Of one warp.
  Buffer sums_;
};

}  // namespace

std::unique_ptr<TileProduct> ProductInWarps(const SharedTile& left, const SharedTile& right, int64_t threads,
                                            MatrixUnit unit) {
  return std::make_unique<WarpProduct>(left, right, threads, unit);
}

}  // namespace kiln::tir::gpu
