// A block takes a few queries through all the keys twice, a tile at a time, so no score reaches main memory:
//
//   for each tile: scores = queries * keys; update the peak and the total of each query
//   for each tile: scores = queries * keys; sums += weights(scores, peak, total) * values
//
// Computing the scores again spares rescaling the sums, whose layout is opaque on a matrix unit, and lets the weights
// be any formula. If one tile holds all the keys, they are computed once.

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "ir/expr/build.h"
#include "tir/rules/gpu/attention.h"
#include "tir/rules/gpu/loops.h"
#include "tir/rules/gpu/patterns.h"
#include "tir/rules/gpu/tile.h"
#include "tir/rules/gpu/tile_product.h"

namespace kiln::tir::gpu {
namespace {

constexpr int64_t kThreads = 128;
constexpr int64_t kGranule = 16;  // Of every extent of a tile.
constexpr int64_t kLargestHead = 256;
constexpr int64_t kScoreSkew = 8;

struct Plan {
  int64_t queries, keys;
};

// Largest first.
constexpr auto kPlans = std::to_array<Plan>({{64, 64}, {32, 64}, {16, 128}, {16, 64}, {16, 32}, {16, 16}});

int64_t Padded(const Dims& dims) { return DivideUp(Estimate(dims), kGranule) * kGranule; }

Expr Exp(const Expr& x) { return MakeCall(Intrinsic::kExp, {x}); }

// While every logit is minus infinity, their total stays 0 rather than becoming NaN.
Expr Shift(const Expr& peak) { return MakeSelect(Eq(peak, Lowest(kFloat32)), Zero(kFloat32), peak); }

class Writer {
 public:
  Writer(const Stages& stages, Attention attention, const Stage& sink, const Plan& plan, const GpuModel& gpu)
      : stages_(stages),
        attention_(std::move(attention)),
        sink_(sink),
        plan_(plan),
        gpu_(gpu),
        scores_unit_(attention_.scores.ConvertForMatrixUnit(gpu) ? gpu.matrices : MatrixUnit::kNone),
        mix_unit_(attention_.mix.ConvertForMatrixUnit(gpu) ? gpu.matrices : MatrixUnit::kNone) {}

  Stmt Launch() {
    const Shape grid = {SizeOf(attention_.mix.batch), CeilDiv(SizeOf(attention_.mix.rows), plan_.queries)};
    return Blocks(Product(grid), [&](const Expr& block) {
      const std::vector<Expr> place = UnflatIndex(block, grid);
      head_ = {Locate(stages_, attention_.mix.batch, {place[0]}).axes};
      first_query_ = place[1] * plan_.queries;
      return Block();
    });
  }

 private:
  // The threads that share a query. Each takes every so manyth key of a tile.
  int64_t team() const { return kThreads / plan_.queries; }
  int64_t keys_per_thread() const { return plan_.keys / team(); }

  std::unique_ptr<TileProduct> Multiply(const SharedTile& left, const SharedTile& right, MatrixUnit unit) const {
    return unit == MatrixUnit::kNone ? ProductInThreads(left, right, kThreads)
                                     : ProductInWarps(left, right, kThreads, unit);
  }

  static Stmt Fetch(const Fetcher& fetcher, const Fetcher::Corner& corner) {
    return Threads(kThreads, [&](const Expr& t) { return fetcher.Copy(t, corner); });
  }

  Stmt Block() const {
    const Contraction &first = attention_.scores, &second = attention_.mix;
    const Fetcher queries(stages_, "queries", head_.Of(first.left), first.rows, first.depth,
                          {plan_.queries, Padded(first.depth), kThreads});
    const Fetcher keys(stages_, "keys", head_.Of(first.right), first.columns, first.depth,
                       {plan_.keys, Padded(first.depth), kThreads});
    const Fetcher values(stages_, "values", head_.Of(second.right), second.columns, second.depth,
                         {Padded(second.columns), plan_.keys, kThreads});
    const SharedTile weights("weights", second.left.dtype(), plan_.queries, plan_.keys, /*depth_is_inner=*/true);
    const auto score = [&](const Expr& tile) {
      const std::unique_ptr<TileProduct> product = Multiply(queries.tile(), keys.tile(), scores_unit_);
      return MakeSeq(
          {Fetch(keys, {tile * plan_.keys, 0}), product->Start(), product->Accumulate(0), product->Spill(scores_)});
    };
    const std::unique_ptr<TileProduct> sums = Multiply(weights, values.tile(), mix_unit_);
    const Expr tiles = CeilDiv(SizeOf(second.depth), plan_.keys);

    return MakeSeq({
        queries.tile().Allocation(),
        keys.tile().Allocation(),
        values.tile().Allocation(),
        weights.Allocation(),
        AllocateSkewed(scores_, kScoreSkew),
        Allocate{peak_},
        Allocate{total_},
        Fetch(queries, {first_query_, 0}),
        Threads(kThreads,
                [&](const Expr& t) {
                  return MakeSeq({Store{peak_, {t}, Lowest(kFloat32)}, Store{total_, {t}, Zero(kFloat32)}});
                }),
        Serial("tile", tiles, [&](const Expr& tile) { return MakeSeq({score(tile), UpdateStatistics(tile)}); }),
        JoinStatistics(),
        sums->Start(),
        Serial("tile", tiles,
               [&](const Expr& tile) {
                 return MakeSeq({tiles.AsInt() == 1 ? Stmt() : score(tile), Fetch(values, {0, tile * plan_.keys}),
                                 Weigh(tile, weights), sums->Accumulate(0)});
               }),
        sums->Drain([&](const Expr& query, const Run& columns, const Expr& sum) {
          const Position at = head_.And(Locate(stages_, second.rows, {first_query_ + query}))
                                  .And(Locate(stages_, second.columns, columns));
          return at.Storing(sink_, ReplaceLoads(at.Of(sink_.value), attention_.last.result,
                                                [&](const Shape& /*own*/) { return sum; }));
        }),
    });
  }

  Expr QueryOf(const Expr& t) const { return FloorDiv(t, team()); }
  Expr KeyOf(const Expr& t, const Expr& own) const { return own * team() + FloorMod(t, team()); }

  // `formula` at one of the keys of the thread `t`, or `outside` beyond the last query or key.
  Expr At(Expr formula, const Expr& t, const Expr& tile, const Expr& own, const Expr& outside) const {
    const auto replace = [&](const Buffer& buffer, const Expr& element) {
      formula = ReplaceLoads(formula, buffer, [&](const Shape& /*indices*/) { return element; });
    };
    replace(attention_.score, scores_[{QueryOf(t), KeyOf(t, own)}]);
    replace(attention_.peak, peak_[{t}]);
    replace(attention_.total, total_[{t}]);
    const Position at = head_.And(Locate(stages_, attention_.mix.rows, {first_query_ + QueryOf(t)}))
                            .And(Locate(stages_, attention_.mix.depth, {tile * plan_.keys + KeyOf(t, own)}));
    return MakeIfThenElse(at.is_inside, at.Of(formula), outside);
  }

  Stmt UpdateStatistics(const Expr& tile) const {
    const Buffer logits("logits", kFloat32, {keys_per_thread()}, Scope::kLocal);
    const Var earlier("earlier_peak", kFloat32), shift("shift", kFloat32);
    return Threads(kThreads, [&](const Expr& t) {
      return MakeSeq({
          Allocate{logits},
          Bind{earlier, peak_[{t}]},
          Unrolled("key", keys_per_thread(),
                   [&](const Expr& own) {
                     return MakeSeq({Store{logits, {own}, At(attention_.logit, t, tile, own, Lowest(kFloat32))},
                                     Store{peak_, {t}, Max(peak_[{t}], logits[{own}])}});
                   }),
          Bind{shift, Shift(peak_[{t}])},
          Store{total_, {t}, total_[{t}] * Exp(earlier - shift)},
          Unrolled(
              "key", keys_per_thread(),
              [&](const Expr& own) -> Stmt { return Store{total_, {t}, total_[{t}] + Exp(logits[{own}] - shift)}; }),
      });
    });
  }

  Stmt JoinStatistics() const {
    const Buffer own("own_peak", kFloat32, {kThreads}, Scope::kThread);
    return MakeSeq({
        Allocate{own},
        Threads(kThreads, [&](const Expr& t) -> Stmt { return Store{own, {t}, peak_[{t}]}; }),
        CombineAcrossThreads(peak_, BinaryOp::kMax, team(), 1, gpu_),
        // If the peak is still minus infinity, this is the NaN that the formula gives.
        Threads(kThreads,
                [&](const Expr& t) -> Stmt { return Store{total_, {t}, total_[{t}] * Exp(own[{t}] - peak_[{t}])}; }),
        CombineAcrossThreads(total_, BinaryOp::kAdd, team(), 1, gpu_),
    });
  }

  Stmt Weigh(const Expr& tile, const SharedTile& weights) const {
    const Expr& weight = attention_.mix.left;
    return Threads(kThreads, [&](const Expr& t) {
      return Unrolled("key", keys_per_thread(), [&](const Expr& own) -> Stmt {
        return Store{weights.buffer, weights.Indices(0, QueryOf(t), KeyOf(t, own)),
                     At(weight, t, tile, own, Zero(weight.dtype()))};
      });
    });
  }

  const Stages& stages_;
  Attention attention_;
  const Stage& sink_;
  Plan plan_;
  const GpuModel& gpu_;
  MatrixUnit scores_unit_, mix_unit_;
  Buffer scores_{"scores", attention_.score->dtype, {plan_.queries, plan_.keys}, Scope::kShared};
  Buffer peak_{"peak", kFloat32, {kThreads}, Scope::kThread};
  Buffer total_{"total", kFloat32, {kThreads}, Scope::kThread};
  Position head_;
  Expr first_query_;
};

// A plan suits if its blocks fill the GPU, its tile of keys is mostly used, and its sums leave registers to spare.
bool Suits(const Plan& plan, const Contraction& mix, const GpuModel& gpu) {
  const int64_t blocks = Estimate(mix.batch) * DivideUp(Estimate(mix.rows), plan.queries);
  const bool fits_registers = plan.queries * Padded(mix.columns) <= 32 * kThreads;
  return (plan.queries == kGranule || (blocks >= gpu.cores && fits_registers)) && plan.keys < 2 * Padded(mix.depth);
}

}  // namespace

Stmt ScheduleAttention(Stages& stages, const GpuModel& gpu) {
  const std::optional<Attention> attention = Attention::AtStartOf(stages);
  const auto is_head = [](const Dims& dims) { return SizeOf(dims).AsInt().value_or(INT64_MAX) <= kLargestHead; };
  if (!attention || gpu.max_threads < kThreads || !is_head(attention->scores.depth) || !is_head(attention->mix.columns))
    return {};
  Stages rest = stages;
  const auto start = rest.all.begin();
  rest.all.erase(start, start + static_cast<ptrdiff_t>(attention->stage_count));
  const Stage sink = TakeEpilogue(rest, attention->last);
  for (const Plan& plan : kPlans) {
    if (!Suits(plan, attention->mix, gpu)) continue;
    Stmt launch = Writer(rest, *attention, sink, plan, gpu).Launch();
    if (SharedBytesOf(launch) > gpu.shared_bytes) continue;
    stages = std::move(rest);
    return launch;
  }
  return {};
}

}  // namespace kiln::tir::gpu
