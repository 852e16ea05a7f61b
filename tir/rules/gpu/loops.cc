#include "tir/rules/gpu/loops.h"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "ffi/device_program.h"
#include "ir/expr/build.h"
#include "tir/gpu/threads.h"

namespace kiln::tir::gpu {
namespace {

// How many values a thread combines from shared memory between two barriers.
constexpr int64_t kMostPerRound = 16;

For Loop(std::string name, const Expr& extent, Body body, LoopKind kind, std::string_view thread = {}) {
  const Var index(std::move(name));
  return {index, extent, body(index), kind, std::string(thread)};
}

}  // namespace

Stmt Blocks(const Expr& count, Body body) { return Loop("block", count, body, LoopKind::kThread, kBlockAxis); }
Stmt Warps(int64_t count, Body body) { return Loop("warp", count, body, LoopKind::kThread, kWarpAxis); }
Stmt Threads(int64_t count, Body body) { return Loop("thread", count, body, LoopKind::kThread, kThreadAxis); }

Stmt AsyncThreads(int64_t count, Body body) {
  For loop = *Threads(count, body).As<For>();
  loop.annotations.push_back({std::string(kAsync), "True"});
  return loop;
}

Stmt Serial(std::string name, const Expr& extent, Body body) {
  return extent.AsInt() == 1 ? body(0) : Loop(std::move(name), extent, body, LoopKind::kSerial);
}

Stmt Unrolled(std::string name, int64_t extent, Body body) {
  return extent == 1 ? body(0) : Loop(std::move(name), extent, body, LoopKind::kUnrolled);
}

Stmt Vectorized(const Expr& first, int64_t lanes, absl::FunctionRef<Stmt(const Run&)> body) {
  if (lanes == 1) return body({first});
  return Loop("lane", lanes, [&](const Expr& lane) { return body({first, lane, lanes}); }, LoopKind::kVectorized);
}

Stmt AllocateSkewed(const Buffer& buffer, int64_t unit) {
  return Allocate{buffer, {{std::ssize(buffer->shape) - 2, 2 * unit, unit}}};
}

Position Position::And(const Position& other) const {
  Position both = {axes, kiln::And(is_inside, other.is_inside)};
  both.axes.insert(other.axes.begin(), other.axes.end());
  return both;
}

Stmt Position::Storing(const Stage& stage, const Expr& value) const {
  return MakeIf(is_inside, Store{stage.result, Substitute(stage.indices, axes), value});
}

Position Locate(const Stages& stages, const Dims& dims, const Run& run) {
  if (dims.empty()) return {{}, run.index() < 1};
  Shape extents = ExtentsOf(dims);
  const bool is_whole = run.lanes > 1 && stages.Divides(run.lanes, extents.back());
  if (is_whole) extents.back() = FloorDiv(extents.back(), run.lanes);
  std::vector<Expr> indices = UnflatIndex(is_whole ? FloorDiv(run.first, run.lanes) : run.index(), extents);
  if (is_whole) indices.back() = indices.back() * run.lanes + run.lane;
  Position position = {{}, (is_whole ? run.first : run.index()) < SizeOf(dims)};
  for (size_t i = 0; i < dims.size(); ++i) position.axes[dims[i].axis] = indices[i];
  return position;
}

int64_t LanesAlong(const Stages& stages, const Dims& dims, int64_t most) {
  if (dims.empty()) return 1;
  while (most > 1 && !stages.Divides(most, dims.back().extent)) most /= 2;
  return most;
}

int64_t MostLanes(const Expr& value) {
  int widest = std::max(value.dtype().bytes(), 2);
  Walk(value, [&](const Expr& part) { widest = part.Is<Load>() ? std::max(widest, part.dtype().bytes()) : widest; });
  return static_cast<int64_t>(ffi::kDeviceVectorBytes) / widest;
}

int64_t ThreadsUpTo(int64_t wanted, const GpuModel& gpu) {
  return std::min<int64_t>(wanted, std::bit_floor(static_cast<unsigned>(gpu.max_threads)));
}

std::set<int64_t> PowersOfTwo(int64_t least, int64_t most) {
  std::set<int64_t> powers;
  for (int64_t power = least; power <= most; power *= 2) powers.insert(power);
  return powers;
}

Stmt CombineAcrossThreads(const Buffer& partial, BinaryOp op, int64_t lanes, int64_t stride, const GpuModel& gpu) {
  const int64_t threads = *partial->shape[0].AsInt();
  std::vector<Stmt> stmts;
  const auto each_thread = [&](const Buffer& to, absl::FunctionRef<Expr(const Expr&)> value) {
    stmts.push_back(Threads(threads, [&](const Expr& t) -> Stmt { return Store{to, {t}, value(t)}; }));
  };
  const auto allocate = [&](const char* name, Scope scope) {
    return stmts.emplace_back(Allocate{Buffer(name, partial->dtype, {threads}, scope)}).As<Allocate>()->buffer;
  };
  for (Buffer other; lanes > 1 && gpu.has_shuffles && stride < kWarpSize; lanes /= 2, stride *= 2) {
    if (!other) other = allocate("other", Scope::kThread);
    each_thread(other, [&](const Expr& t) { return partial[{MakeBinary(BinaryOp::kXor, t, stride)}]; });
    each_thread(partial, [&](const Expr& t) { return MakeBinary(op, partial[{t}], other[{t}]); });
  }
  while (lanes > 1) {
    const int64_t count = std::min(lanes, kMostPerRound);
    const Buffer shared = allocate("partials", Scope::kShared);
    each_thread(shared, [&](const Expr& t) { return partial[{t}]; });
    each_thread(partial, [&](const Expr& t) {
      const Expr first = FloorDiv(t, stride * count) * (stride * count) + FloorMod(t, stride);
      Expr total = shared[{first}];
      for (int64_t i = 1; i < count; ++i) total = MakeBinary(op, total, shared[{first + i * stride}]);
      return total;
    });
    lanes /= count;
    stride *= count;
  }
  return MakeSeq(stmts);
}

}  // namespace kiln::tir::gpu
