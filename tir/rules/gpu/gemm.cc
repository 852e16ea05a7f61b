// Each block computes one tile of the result, and fetches the tiles of the next step while it multiplies.
//
//   for step in the depth:
//     wait for the tiles of this step
//     start on those of a later one, into registers or, asynchronously, into another slot
//     sums += left tile * right tile
//   result = epilogue(sums)

#include <algorithm>
#include <memory>
#include <numeric>
#include <vector>

#include "ir/expr/build.h"
#include "tir/rules/gpu/contraction.h"
#include "tir/rules/gpu/gemm_plan.h"
#include "tir/rules/gpu/loops.h"
#include "tir/rules/gpu/patterns.h"
#include "tir/rules/gpu/tile.h"
#include "tir/rules/gpu/tile_product.h"

namespace kiln::tir::gpu {
namespace {

constexpr int64_t kAsyncSlots = 3;  // The one in use, and two that are on their way.
constexpr int64_t kMostRowTilesInGroup = 8;

// The steps of all tiles in one row, of which each block takes an equal share. No wave is then left half empty.
struct Stream {
  Stream(const Contraction& product, const GemmPlan& plan, const GpuModel& gpu)
      : tiles({SizeOf(product.batch), CeilDiv(SizeOf(product.rows), plan.rows),
               CeilDiv(SizeOf(product.columns), plan.columns)}),
        steps(*CeilDiv(SizeOf(product.depth), plan.depth).AsInt()),
        length(*Product(tiles).AsInt() * steps),
        share(DivideUp(length, plan.streams * gpu.cores)) {}

  // The blocks that work on a tile. Each leaves one part of its sums.
  Expr FirstBlockOf(const Expr& tile) const { return FloorDiv(tile * steps, share); }
  Expr PartsOf(const Expr& tile) const { return FloorDiv(tile * steps + (steps - 1), share) - FirstBlockOf(tile) + 1; }
  int64_t most_parts() const { return DivideUp(steps - 1, share) + 1; }

  Shape tiles;
  int64_t steps, length, share;
};

class Gemm {
 public:
  // `sink` stores the result of `stage`. If blocks share the depth, its only spatial axis numbers the parts.
  Gemm(const Stages& stages, const Stage& stage, const Contraction& product, const Stage& sink, const GemmPlan& plan,
       MatrixUnit unit, bool may_copy_async)
      : stages_(stages),
        stage_(stage),
        product_(product),
        sink_(sink),
        plan_(plan),
        unit_(unit),
        may_copy_async_(may_copy_async) {}

  // Blocks that run together take a few rows of tiles and a few columns, which then stay in the cache.
  Stmt Launch() const {
    const Expr row_tiles = CeilDiv(SizeOf(product_.rows), plan_.rows);
    const int64_t group = std::gcd(row_tiles.AsInt().value_or(1), kMostRowTilesInGroup);
    const Shape grid = {SizeOf(product_.batch), plan_.splits, FloorDiv(row_tiles, group),
                        CeilDiv(SizeOf(product_.columns), plan_.columns), group};
    const Expr steps = CeilDiv(CeilDiv(SizeOf(product_.depth), plan_.depth), plan_.splits);
    return Blocks(Product(grid), [&](const Expr& block) {
      const std::vector<Expr> place = UnflatIndex(block, grid);
      const Shape tile = {place[0], place[2] * group + place[4], place[3]};
      return Tile(tile, place[1], place[1] * steps, steps);
    });
  }

  Stmt Launch(const Stream& stream) const {
    return Blocks(DivideUp(stream.length, stream.share), [&](const Expr& block) {
      const Expr begin = block * stream.share, end = Min(begin + stream.share, stream.length);
      const Expr first_tile = FloorDiv(begin, stream.steps);
      return Serial("tile", CeilDiv(end, stream.steps) - first_tile, [&](const Expr& i) {
        const Expr tile = first_tile + i, start = tile * stream.steps;
        const Expr first_step = Max(begin - start, 0), end_step = Min(end - start, stream.steps);
        return Tile(UnflatIndex(tile, stream.tiles), block - stream.FirstBlockOf(tile), first_step,
                    end_step - first_step);
      });
    });
  }

 private:
  struct Fetchers {
    Fetcher left, right;
  };

  Fetchers MakeFetchers(const Position& outer, int64_t slots) const {
    return {{stages_,
             "left",
             outer.Of(product_.left),
             product_.rows,
             product_.depth,
             {plan_.rows, plan_.depth, plan_.threads, slots}},
            {stages_,
             "right",
             outer.Of(product_.right),
             product_.columns,
             product_.depth,
             {plan_.columns, plan_.depth, plan_.threads, slots}}};
  }

  // Some steps of the tile (batch, row, column), which give one part of its sums.
  Stmt Tile(const Shape& tile, const Expr& part, const Expr& first_step, const Expr& steps) const {
    const Position outer = {
        Locate(stages_, product_.batch, {tile[0]}).And(Locate(stages_, sink_.spatial, {part})).axes};
    const Expr row = tile[1] * plan_.rows, column = tile[2] * plan_.columns;
    const Fetchers trial = MakeFetchers(outer, 1);
    const bool is_async = may_copy_async_ && trial.left.IsPlainCopy() && trial.right.IsPlainCopy();
    const auto [left, right] = MakeFetchers(outer, is_async ? kAsyncSlots : 1);
    const std::unique_ptr<TileProduct> sums = unit_ == MatrixUnit::kNone
                                                  ? ProductInThreads(left.tile(), right.tile(), plan_.threads)
                                                  : ProductInWarps(left.tile(), right.tile(), plan_.threads, unit_);
    const auto depth_at = [&](const Expr& step) { return (first_step + step) * plan_.depth; };
    const auto copy = [&](const Expr& step) {
      return AsyncThreads(plan_.threads, [&](const Expr& t) {
        const Expr slot = FloorMod(step, kAsyncSlots);
        return MakeIf(step < steps, MakeSeq({left.Copy(t, {row, depth_at(step)}, slot),
                                             right.Copy(t, {column, depth_at(step)}, slot)}));
      });
    };
    const auto hold = [&](const Expr& step) {
      return Threads(plan_.threads, [&](const Expr& t) {
        return MakeIf(step < steps,
                      MakeSeq({left.Hold(t, {row, depth_at(step)}), right.Hold(t, {column, depth_at(step)})}));
      });
    };
    const auto async_step = [&](const Expr& step) {
      return MakeSeq({AwaitCopies{kAsyncSlots - 2}, copy(step + (kAsyncSlots - 1)),
                      sums->Accumulate(FloorMod(step, kAsyncSlots))});
    };
    const auto plain_step = [&](const Expr& step) {
      const Stmt put = Threads(plan_.threads, [&](const Expr& t) { return MakeSeq({left.Put(t), right.Put(t)}); });
      return MakeSeq({put, hold(step + 1), sums->Accumulate(0)});
    };
    const Stmt loop = is_async
                          ? MakeSeq({copy(0), AwaitCopies{kAsyncSlots - 2}, copy(1), Serial("step", steps, async_step)})
                          : MakeSeq({Allocate{left.registers()}, Allocate{right.registers()}, hold(0),
                                     Serial("step", steps, plain_step)});
    const Stmt drain = sums->Drain([&](const Expr& i, const Run& j, const Expr& sum) {
      const Position at =
          outer.And(Locate(stages_, product_.rows, {row + i})).And(Locate(stages_, product_.columns, j.After(column)));
      return at.Storing(sink_, ReplaceLoads(at.Of(sink_.value), stage_.result,
                                            [&](const std::vector<Expr>& /*own*/) { return sum; }));
    });
    return MakeSeq({left.tile().Allocation(), right.tile().Allocation(), sums->Start(), loop, drain});
  }

  const Stages& stages_;
  const Stage& stage_;
  const Contraction& product_;
  const Stage& sink_;
  GemmPlan plan_;
  MatrixUnit unit_;
  bool may_copy_async_;
};

// Leaves behind a stage that adds up the parts.
Stage SinkOfParts(Stages& stages, const Stage& stage, int64_t splits) {
  const Dim part = {Var("part"), splits};
  Stage sink = {.indices = stage.indices, .spatial = {part}, .value = stage.element()};
  Shape shape = stage.result->shape;
  shape.insert(shape.begin(), part.extent);
  sink.indices.insert(sink.indices.begin(), part.axis);
  sink.result = stages.NewTemporary("partial", stage.result->dtype, shape);
  Stage total = stage;
  total.reduce = {part};
  total.value = sink.element();
  stages.all.insert(stages.all.begin(), total);
  return sink;
}

// The same, where tiles differ in how many parts they have.
Stage SinkOfStream(Stages& stages, const Stage& stage, const Contraction& product, const GemmPlan& plan,
                   const Stream& stream) {
  Stage sink = SinkOfParts(stages, stage, stream.most_parts());
  const auto flat = [](const Dims& dims) {
    Expr index = 0;
    for (const Dim& dim : dims) index = index * dim.extent + dim.axis;
    return index;
  };
  const Expr tile = FlatIndex(
      {flat(product.batch), FloorDiv(flat(product.rows), plan.rows), FloorDiv(flat(product.columns), plan.columns)},
      stream.tiles);
  Stage& total = stages.all.front();
  total.value = MakeIfThenElse(total.reduce[0].axis < stream.PartsOf(tile), total.value, total.identity);
  return sink;
}

}  // namespace

Stmt ScheduleContraction(Stages& stages, const GpuModel& gpu, Decisions& decisions) {
  const Stage stage = stages.all.front();
  std::optional<Contraction> product = Contraction::Of(stage);
  if (!product || !product->IsWorthTiles()) return {};
  const MatrixUnit unit = product->ConvertForMatrixUnit(gpu) ? gpu.matrices : MatrixUnit::kNone;
  const bool is_static = SizeOf(Join(stage.spatial, stage.reduce)).AsInt().has_value();
  const GemmShape shape = {Estimate(product->batch),
                           Estimate(product->rows),
                           Estimate(product->columns),
                           Estimate(product->depth),
                           product->left.dtype().bytes(),
                           unit,
                           is_static};
  std::vector<GemmPlan> plans = PlanGemm(shape, gpu);
  if (plans.empty()) return {};
  std::vector<std::vector<int64_t>> options;
  for (const GemmPlan& plan : plans)
    options.push_back({plan.streams, plan.rows, plan.columns, plan.depth, plan.splits});
  decisions.Begin("contraction");
  const auto chosen = plans.begin() + decisions.Pick({"streams", "rows", "columns", "depth", "splits"}, options);
  std::rotate(plans.begin(), chosen, chosen + 1);
  for (const GemmPlan& plan : plans) {
    Stages rest = stages;
    rest.all.erase(rest.all.begin());
    const std::optional<Stream> stream = plan.streams > 0 ? std::optional(Stream(*product, plan, gpu)) : std::nullopt;
    const Stage sink = stream            ? SinkOfStream(rest, stage, *product, plan, *stream)
                       : plan.splits > 1 ? SinkOfParts(rest, stage, plan.splits)
                                         : TakeEpilogue(rest, stage);
    const Gemm gemm(rest, stage, *product, sink, plan, unit, gpu.has_async_copies);
    Stmt launch = stream ? gemm.Launch(*stream) : gemm.Launch();
    if (SharedBytesOf(launch) > gpu.shared_bytes) continue;
    stages = std::move(rest);
    return launch;
  }
  return {};
}

}  // namespace kiln::tir::gpu
