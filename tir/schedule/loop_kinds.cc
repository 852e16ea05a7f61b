// The steps that say how a loop runs. Most ask that its iterations be independent.

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "ir/node/status.h"
#include "tir/analysis/ownership.h"
#include "tir/ir/visit.h"
#include "tir/schedule/block_form.h"
#include "tir/schedule/reduction_loops.h"
#include "tir/schedule/schedule.h"
#include "tir/schedule/site.h"

namespace kiln::tir {
namespace {

constexpr int64_t kMostUnrolled = 4096;

constexpr auto kThreads =
    std::to_array<std::string_view>({"blockIdx.x", "blockIdx.y", "blockIdx.z", "threadIdx.x", "threadIdx.y",
                                     "threadIdx.z", "warpIdx.x", "vthread.x", "vthread.y", "vthread.z"});

bool IsLoopOfKind(const Stmt& stmt, LoopKind kind) { return stmt.Is<For>() && stmt.As<For>()->kind == kind; }

// Whether the lanes of `loop` all add to one element of `buffer`, which nothing else there touches.
bool CombinesLanes(const For& loop, const Site& writer, const Buffer& buffer) {
  const absl::StatusOr<Accumulation> sum = AccumulationOf(writer.block());
  const auto is_shared_by_lanes = [&](const Touch& touch) {
    return std::ranges::all_of(touch.indices, [&](const Expr& index) { return index && !Uses(index, loop.var); });
  };
  return sum.ok() && !writer.block().init && !ReadsOrWrites(Replace(loop.body, writer.stmt, {}), buffer) &&
         std::ranges::all_of(TouchesOf(buffer, loop.body), is_shared_by_lanes);
}

absl::Status CheckIndependent(const PrimFunc& func, const Site& site) {
  const For& loop = site.loop();
  const std::vector<Site> blocks = BlocksIn(loop.body);
  for (const Buffer& buffer : Dependences(site.stmt, AnalyzerAt(func, site)).CarriedBy(loop.var)) {
    const auto reduction = std::ranges::find_if(blocks, [&](const Site& inner) {
      return Writes(inner.stmt, buffer) && Drives(loop.var, inner.block(), AxisKind::kReduce);
    });
    if (reduction == blocks.end()) return Error("its iterations may share elements of `", buffer->name, "`");
    const bool is_vectorized = loop.kind == LoopKind::kVectorized;
    if (is_vectorized && CombinesLanes(loop, *reduction, buffer)) continue;
    return Error("it carries the reduction of `", reduction->block().name, "`; apply rfactor",
                 is_vectorized ? " or decompose_reduction" : "", " first");
  }
  return absl::OkStatus();
}

absl::Status CheckParallel(const PrimFunc& func, const Site& site) {
  const auto is_parallel = [](const Stmt& stmt) { return IsLoopOfKind(stmt, LoopKind::kParallel); };
  const auto is_vectorized = [](const Stmt& stmt) { return IsLoopOfKind(stmt, LoopKind::kVectorized); };
  if (std::ranges::any_of(site.path, is_parallel) || Holds(site.loop().body, is_parallel)) {
    return Error("parallel loops do not nest; fuse them");
  }
  if (std::ranges::any_of(site.path, is_vectorized)) return Error("it is inside a vectorized loop");
  return CheckIndependent(func, site);
}

absl::Status CheckVectorized(const PrimFunc& func, const Site& site) {
  const auto is_vectorized = [](const Stmt& stmt) { return IsLoopOfKind(stmt, LoopKind::kVectorized); };
  const auto has_no_lanes = [](const Stmt& s) { return s.Is<Allocate>() || IsLoopOfKind(s, LoopKind::kParallel); };
  if (!site.loop().extent.AsInt()) return Error("its extent is ", site.loop().extent, "; split it first");
  if (std::ranges::any_of(site.path, is_vectorized) || Holds(site.loop().body, is_vectorized)) {
    return Error("vectorized loops do not nest; fuse them");
  }
  if (Holds(site.loop().body, has_no_lanes)) return Error("it holds an allocation or a parallel loop");
  return CheckIndependent(func, site);
}

// Inside a loop on the same axis, a loop makes no new threads: it deals its iterations out to those that there are.
absl::Status CheckFetchesTogether(const For& outer, const For& inner) {
  if (inner.thread != outer.thread) return absl::OkStatus();
  const auto is_for_all = [&](const Buffer& b) { return b->scope == Scope::kShared || Allocates(inner.body, b); };
  if (inner.thread.starts_with("threadIdx") && inner.extent == outer.extent &&
      std::ranges::all_of(BuffersWritten(inner.body), is_for_all)) {
    return absl::OkStatus();
  }
  return Error("`", inner.var.name(), "` is inside `", outer.var.name(), "`, and both are on ", outer.thread,
               "; only threadIdx loops of equal extents that fill shared memory nest like that");
}

// Whether what `stmt` stores to `buffer`, or where or when, names one of `moving`, to which it adds what they decide.
bool StoresDependOn(const Stmt& stmt, const Buffer& buffer, std::vector<Var>& moving) {
  const auto moves = [&](const Expr& expr) {
    return std::ranges::any_of(moving, [&](const Var& var) { return Uses(expr, var); });
  };
  if (const auto* bind = stmt.As<Bind>(); bind != nullptr && moves(bind->value)) moving.push_back(bind->var);
  if (!Writes(stmt, buffer)) return false;
  const auto* block = stmt.As<Block>();
  bool depends = block != nullptr && moves(block->predicate);
  for (const Axis& axis : block != nullptr ? block->axes : std::vector<Axis>()) {
    if (moves(axis.binding)) moving.push_back(axis.var);
  }
  ForEachChild(
      stmt, [&](const Stmt& child) { depends = depends || StoresDependOn(child, buffer, moving); },
      [&](const Expr& expr) { depends = depends || (block == nullptr && moves(expr)); });
  return depends;
}

absl::Status CheckBound(const PrimFunc& func, const Site& site) {
  const For& loop = site.loop();
  for (const For& outer : site.AllLoops()) KILN_RETURN_IF_ERROR(CheckFetchesTogether(outer, loop));
  for (const For& inner : LoopsIn(loop.body)) KILN_RETURN_IF_ERROR(CheckFetchesTogether(loop, inner));
  if (loop.thread.starts_with("blockIdx") || loop.extent.AsInt() == 1) return CheckIndependent(func, site);
  // Other buffers that the loop allocates are each iteration's own, but its threads have one of these between them.
  for (const Buffer& buffer : BuffersWritten(loop.body)) {
    std::vector<Var> moving = {loop.var};
    if (buffer->scope == Scope::kShared && Allocates(loop.body, buffer) && StoresDependOn(loop.body, buffer, moving)) {
      return Error("each thread would fill the shared `", buffer->name,
                   "` with a tile of its own; bind and set the scope before compute_at, or make it local");
    }
  }
  return CheckIndependent(func, site);
}

absl::Status CheckUnrolled(const For& loop) {
  if (loop.extent.AsInt().value_or(kMostUnrolled + 1) <= kMostUnrolled) return absl::OkStatus();
  return Error("its extent is ", loop.extent, ", not a constant up to ", kMostUnrolled, "; split it first");
}

absl::Status CheckKind(const PrimFunc& func, const Var& var) {
  KILN_ASSIGN_OR_RETURN(const Site site, FindLoop(func, var));
  switch (site.loop().kind) {
    case LoopKind::kParallel: return WithContext(CheckParallel(func, site), "`", var.name(), "` cannot be parallel");
    case LoopKind::kVectorized:
      return WithContext(CheckVectorized(func, site), "`", var.name(), "` cannot be vectorized");
    case LoopKind::kUnrolled: return WithContext(CheckUnrolled(site.loop()), "`", var.name(), "` cannot be unrolled");
    case LoopKind::kThread: return WithContext(CheckBound(func, site), "`", var.name(), "` cannot be bound");
    case LoopKind::kSerial: break;
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Schedule::Parallel(const Var& loop) { return SetKind(loop, LoopKind::kParallel); }
absl::Status Schedule::Unroll(const Var& loop) { return SetKind(loop, LoopKind::kUnrolled); }
absl::Status Schedule::Vectorize(const Var& loop) { return SetKind(loop, LoopKind::kVectorized); }

absl::Status Schedule::BindToThread(const Var& loop, std::string_view thread) {
  if (std::ranges::count(kThreads, thread) == 0) {
    return Error("`", thread, "` is not a thread axis; they are ", absl::StrJoin(kThreads, ", "));
  }
  return SetKind(loop, LoopKind::kThread, thread);
}

absl::Status Schedule::SetKind(const Var& loop, LoopKind kind, std::string_view thread) {
  KILN_ASSIGN_OR_RETURN(const Site site, FindLoop(func_, loop));
  For changed = site.loop();
  if (changed.kind == kind && changed.thread == thread) return absl::OkStatus();
  if (changed.kind != LoopKind::kSerial) {
    return Error("`", loop.name(), "` is already parallel, unrolled, vectorized or bound");
  }
  changed.kind = kind;
  changed.thread = thread;
  return Commit(Replace(func_.body, site.stmt, changed), {changed});
}

absl::Status Schedule::Commit(Stmt body, const std::vector<For>& affected) {
  KILN_RETURN_IF_ERROR(CheckEmptyReductionsStart(func_, body));
  PrimFunc changed = func_;
  changed.body = std::move(body);
  for (const For& loop : affected) {
    if (loop.kind != LoopKind::kSerial) KILN_RETURN_IF_ERROR(CheckKind(changed, loop.var));
  }
  func_ = std::move(changed);
  return absl::OkStatus();
}

}  // namespace kiln::tir
