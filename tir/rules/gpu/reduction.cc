// A team of threads takes each element of the result, which is a row of the input. It goes on to the later stages of
// the same row, such as those of a softmax, with the row's scalars in its registers.
//
//   threads (row, member): for k in its share: sum += A[row, k]
//   sum = that of the whole team
//   threads (row, member): for j in its share: B[row, j] = A[row, j] / sum

#include <algorithm>
#include <bit>
#include <ranges>
#include <vector>

#include "ir/expr/build.h"
#include "tir/gpu/threads.h"
#include "tir/rules/gpu/loops.h"
#include "tir/rules/gpu/patterns.h"

namespace kiln::tir::gpu {
namespace {

constexpr int64_t kLargestTeam = 256;
constexpr int64_t kThreadsPerCore = 512;  // Enough to hide the latency of memory.
constexpr int64_t kMostUnrolled = 32;
constexpr int64_t kMostPerBlock = 32768;  // A longer row is cut in parts, unless the rows fill the GPU anyway.

int64_t RoundUpToPower(int64_t count) { return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(count))); }

struct Teams {
  int64_t size = 1;
  int64_t per_block = 1;
  bool is_adjacent = true;  // Otherwise neighbouring threads have neighbouring rows.

  int64_t threads() const { return size * per_block; }
  int64_t stride() const { return is_adjacent ? 1 : per_block; }
  Expr Member(const Expr& t) const { return FloorMod(FloorDiv(t, stride()), size); }
  Expr Row(const Expr& t) const { return is_adjacent ? FloorDiv(t, size) : FloorMod(t, per_block); }
};

// Threads lie along whichever axis the input does.
bool LiesAlongRows(const Stages& stages, const Stage& stage) {
  if (stage.spatial.empty()) return false;
  return Contains(stage.value, [&](const Expr& part) {
    const auto moves = [&](const Dim& dim) { return Uses(part, dim.axis); };
    return part.Is<Load>() && std::ranges::any_of(stage.reduce, moves) &&
           stages.IsContiguous(part, stage.spatial.back());
  });
}

Teams PlanTeams(const Stages& stages, const Stage& stage, const GpuModel& gpu, Decisions& decisions) {
  const int64_t rows = Estimate(stage.spatial);
  // Where rows are few, idle threads cost nothing, and a row of unknown length may be long.
  const bool may_be_long = rows < gpu.cores && !SizeOf(stage.reduce).AsInt();
  const int64_t length = may_be_long ? kMostPerBlock : Estimate(stage.reduce);
  const int64_t to_fill_gpu = RoundUpToPower(DivideUp(gpu.cores * kThreadsPerCore, rows));
  Teams teams = {.is_adjacent = !LiesAlongRows(stages, stage)};
  if (teams.is_adjacent) {
    teams.size =
        std::min(RoundUpToPower(DivideUp(length, MostLanes(stage.value))), std::max<int64_t>(to_fill_gpu, kWarpSize));
  } else {
    teams.size = std::min({to_fill_gpu, RoundUpToPower(DivideUp(length, 16)),
                           kLargestTeam / std::min<int64_t>(RoundUpToPower(rows), 16)});
  }
  const int64_t most = ThreadsUpTo(kLargestTeam, gpu), largest = MayStray(stage.value) ? 1 : most;
  teams.size = decisions.Choose("team", std::min(teams.size, largest),
                                PowersOfTwo(1, std::min(largest, RoundUpToPower(length))));
  const int64_t threads = decisions.Choose(
      "threads", ThreadsUpTo(teams.is_adjacent || teams.size == 1 ? kLargestTeam / 2 : kLargestTeam, gpu),
      PowersOfTwo(std::max<int64_t>(teams.size, kWarpSize), most));
  teams.per_block =
      std::max({std::min(threads / teams.size, RoundUpToPower(rows)), kWarpSize / teams.size, int64_t{1}});
  return teams;
}

// Makes two stages of one whose few rows are long. Returns whether it did.
bool CutRows(Stages& stages, const GpuModel& gpu) {
  Stage& stage = stages.all.front();
  const int64_t rows = Estimate(stage.spatial);
  const std::optional<int64_t> length = SizeOf(stage.reduce).AsInt();
  if (rows >= gpu.cores || length.value_or(0) <= kMostPerBlock) return false;
  const Dim whole = stage.reduce[0];
  const int64_t extent = *whole.extent.AsInt();
  const int64_t wanted =
      std::min({extent, DivideUp(int64_t{4} * gpu.cores, rows), *length / (kMostPerBlock / 8), kMostPerBlock});
  const int64_t share = extent > wanted ? RoundUpToPower(DivideUp(extent, wanted)) : 1;
  const Dim part = {Var("part"), DivideUp(extent, share)}, within = {Var("within"), share};
  if (part.extent.AsInt() == 1) return false;

  Stage partial = stage;
  partial.spatial.insert(partial.spatial.begin(), part);
  partial.indices.insert(partial.indices.begin(), part.axis);
  Shape shape = stage.result->shape;
  shape.insert(shape.begin(), part.extent);
  partial.result = stages.NewTemporary("partial", stage.result->dtype, shape);
  partial.reduce[0] = within;
  if (share == 1) partial.reduce.erase(partial.reduce.begin());
  const Expr index = share == 1 ? Expr(part.axis) : part.axis * share + within.axis;
  partial.value = Substitute(stage.value, {{whole.axis, index}});
  if (extent % share != 0) partial.value = MakeIfThenElse(index < extent, partial.value, stage.identity);
  stage.reduce = {part};
  stage.value = partial.element();
  stages.all.insert(stages.all.begin(), partial);
  return true;
}

// The first stage and those right after it that belong to its rows, in terms of its axes.
std::vector<Stage> GatherRows(const Stages& stages) {
  std::vector<Stage> members = {stages.all.front()};
  std::vector<Stage> scalars = members;
  if (members[0].is_pinned || MayStray(members[0].value)) return members;
  const int64_t length = Estimate(members[0].reduce);
  for (const Stage& next : std::views::drop(stages.all, 1)) {
    const std::optional<Stage> follower = Follow(next, scalars);
    if (!follower || MayStray(follower->value) || (follower->reduces() && !follower->spatial.empty())) break;
    if (Estimate(Join(follower->spatial, follower->reduce)) > 4 * length) break;
    // Other threads hold the rest of such a row.
    const auto is_spread = [&](const Stage& member) {
      return !member.spatial.empty() && Reads(next.value, member.result);
    };
    if (std::ranges::any_of(std::views::drop(members, 1), is_spread)) break;
    members.push_back(*follower);
    if (follower->spatial.empty()) scalars.push_back(*follower);
  }
  return members;
}

class RowWriter {
 public:
  RowWriter(const Stages& stages, const Dims& rows, const Teams& teams, const Expr& block, const GpuModel& gpu)
      : stages_(stages), rows_(rows), teams_(teams), block_(block), gpu_(gpu) {}

  void AddScalar(const Stage& stage, bool is_stored) {
    const Buffer held(stage.result->name, stage.result->dtype, {teams_.threads()}, Scope::kThread);
    stmts_.emplace_back(Allocate{held});
    if (stage.reduces()) {
      stmts_.push_back(
          Threads(teams_.threads(), [&](const Expr& t) -> Stmt { return Store{held, {t}, stage.identity}; }));
      Sweep(stage.reduce, stage.value, [&](const Expr& t, const Position& at, const Expr& term) {
        return MakeIf(at.is_inside, Store{held, {t}, MakeBinary(stage.combine, held[{t}], term)});
      });
      stmts_.push_back(CombineAcrossThreads(held, stage.combine, teams_.size, teams_.stride(), gpu_));
    } else {
      EachThread(
          [&](const Expr& t, const Position& row) -> Stmt { return Store{held, {t}, ValueAt(stage.value, t, row)}; });
    }
    scalars_.emplace_back(stage.result, held);
    if (!is_stored) return;
    EachThread([&](const Expr& t, const Position& row) {
      return MakeIf(Eq(teams_.Member(t), 0), row.Storing(stage, held[{t}]));
    });
  }

  void AddRow(const Stage& stage) {
    Sweep(stage.spatial, stage.value,
          [&](const Expr& /*t*/, const Position& at, const Expr& value) { return at.Storing(stage, value); });
  }

  Stmt Finish() const { return MakeSeq(stmts_); }

 private:
  using Visit = absl::FunctionRef<Stmt(const Expr& t, const Position& at, const Expr& value)>;

  Expr ValueAt(Expr value, const Expr& t, const Position& position) const {
    for (const auto& [result, held] : scalars_) {
      value = ReplaceLoads(value, result, [&](const std::vector<Expr>& /*row*/) { return held[{t}]; });
    }
    return position.Of(value);
  }

  void EachThread(absl::FunctionRef<Stmt(const Expr& t, const Position& row)> body) {
    stmts_.push_back(Threads(teams_.threads(), [&](const Expr& t) {
      const Position row = Locate(stages_, rows_, {block_ * teams_.per_block + teams_.Row(t)});
      return MakeIf(row.is_inside, body(t, {row.axes}));
    }));
  }

  void Sweep(const Dims& dims, const Expr& value, Visit visit) {
    EachThread([&](const Expr& t, const Position& row) {
      const auto at = [&](const Position& position) { return visit(t, position, ValueAt(value, t, position)); };
      if (teams_.size == 1) return SweepAlone(dims, row, at);
      const int64_t lanes = teams_.is_adjacent ? LanesAlong(stages_, dims, MostLanes(value)) : 1;
      return Steps(CeilDiv(SizeOf(dims), teams_.size * lanes), kMostUnrolled / 4, [&](const Expr& step) {
        return Vectorized((step * teams_.size + teams_.Member(t)) * lanes, lanes,
                          [&](const Run& run) { return at(row.And(Locate(stages_, dims, run))); });
      });
    });
  }

  // With a loop for each axis, a window needs no division.
  static Stmt SweepAlone(const Dims& dims, const Position& outer, absl::FunctionRef<Stmt(const Position&)> body) {
    if (dims.empty()) return body(outer);
    return Steps(dims[0].extent, Estimate(dims) <= kMostUnrolled ? kMostUnrolled : 0, [&](const Expr& index) {
      return SweepAlone({dims.begin() + 1, dims.end()}, outer.And({{{dims[0].axis, index}}}), body);
    });
  }

  static Stmt Steps(const Expr& count, int64_t most_unrolled, Body body) {
    const bool is_short = count.AsInt().value_or(INT64_MAX) <= most_unrolled;
    return is_short ? Unrolled("step", *count.AsInt(), body) : Serial("step", count, body);
  }

  const Stages& stages_;
  Dims rows_;
  Teams teams_;
  Expr block_;
  const GpuModel& gpu_;
  std::vector<std::pair<Buffer, Buffer>>
      scalars_;  // Each result that is one number per row, and where threads hold it.
  std::vector<Stmt> stmts_;
};

}  // namespace

Stmt ScheduleReduction(Stages& stages, const GpuModel& gpu, Decisions& decisions) {
  decisions.Begin("reduction");
  const bool is_cut = CutRows(stages, gpu);
  const std::vector<Stage> members = is_cut ? std::vector{stages.all.front()} : GatherRows(stages);
  const auto start = stages.all.begin();
  stages.all.erase(start, start + std::ssize(members));

  const Dims& rows = members[0].spatial;
  const Teams teams = PlanTeams(stages, members[0], gpu, decisions);
  return Blocks(CeilDiv(SizeOf(rows), teams.per_block), [&](const Expr& block) {
    RowWriter writer(stages, rows, teams, block, gpu);
    for (const Stage& member : members) {
      const bool is_stored =
          member.is_pinned || !stages.IsTemporary(member.result) || !stages.ReadersOf(member.result).empty();
      member.reduces() || member.spatial.empty() ? writer.AddScalar(member, is_stored) : writer.AddRow(member);
    }
    return writer.Finish();
  });
}

}  // namespace kiln::tir::gpu
