// Makes a launch of each statement of any kernel, scheduled or not. Where no loop is bound, each iteration of the
// outer loops that are parallel or proved independent gets a thread, and all the rest runs in it.
//
//   for k in range(n):                      for block in T.thread_binding(2, "blockIdx.x"):
//     for j in range(256):            =>      for thread in T.thread_binding(128, "threadIdx.x"):
//       S[k, j] = S[k - 1, j] + ...             for k in range(n):
//                                                 S[k, block * 128 + thread] = ...

#include <algorithm>
#include <bit>
#include <ranges>
#include <string>
#include <vector>

#include "arith/analyzer.h"
#include "ir/expr/build.h"
#include "tir/analysis/ownership.h"
#include "tir/gpu/passes.h"
#include "tir/gpu/sink_allocations.h"
#include "tir/gpu/threads.h"
#include "tir/ir/visit.h"
#include "tir/transform/indexing.h"
#include "tir/transform/passes.h"

namespace kiln::tir::gpu {
namespace {

constexpr int64_t kThreads = 128;
constexpr int64_t kMostLocalBytes = 1024;

Stmt Nest(const std::vector<For>& loops, Stmt body) {
  for (For loop : std::views::reverse(loops)) {
    loop.body = body;
    body = std::move(loop);
  }
  return body;
}

// The loops of a box, numbered by one index.
struct FusedLoops {
  explicit FusedLoops(std::vector<For> fused) : loops(std::move(fused)) {
    for (const For& loop : loops) extents.push_back(Max(loop.extent, 0));
  }

  Expr extent() const { return Product(extents); }

  Stmt At(const Expr& index, const Stmt& body) const {
    const std::vector<Expr> indices = UnflatIndex(index, extents);
    VarMap values;
    for (size_t i = 0; i < loops.size(); ++i) values[loops[i].var] = indices[i];
    return Substitute(body, values);
  }

  std::vector<For> loops;
  Shape extents;
};

// Any loop may run serially. These kinds mean nothing else within a block.
Stmt WithoutOtherKinds(const Stmt& body) {
  return Rewrite(body, [](const Stmt& stmt) -> Stmt {
    const auto* loop = stmt.As<For>();
    if (stmt.Is<Prefetch>()) return Seq{};
    if (loop == nullptr || IsWithinBlock(*loop) || IsTileLoop(*loop)) return stmt;
    return Stmt(For{loop->var, loop->extent, loop->body, LoopKind::kSerial, {}, loop->annotations}, stmt.line());
  });
}

// Each launch starts afresh, so it can take nothing from another but through memory. Sizes are spelt out, and all that
// follows a variable that holds data stays with it.
std::vector<Stmt> IndependentParts(const Stmt& body) {
  std::vector<Stmt> parts, with_data;
  VarMap sizes;
  for (const Stmt& original : Statements(body)) {
    const auto* bind = original.As<Bind>();
    if (bind != nullptr && with_data.empty() && !ReadsData(bind->value)) {
      sizes[bind->var] = Substitute(bind->value, sizes);
    } else {
      (bind != nullptr || !with_data.empty() ? with_data : parts).push_back(original);
    }
  }
  const size_t separate = parts.size();
  parts.insert(parts.end(), with_data.begin(), with_data.end());
  // At once, since an allocation whose shape changes is a new buffer.
  parts = Statements(Substitute(Seq{parts}, sizes));
  if (with_data.empty() || parts.size() <= separate) return parts;
  const Stmt rest = MakeSeq({parts.begin() + static_cast<ptrdiff_t>(separate), parts.end()});
  parts.resize(separate);
  parts.push_back(rest);
  return parts;
}

class Binder {
 public:
  Binder(const PrimFunc& kernel, const GpuModel& gpu) : kernel_(kernel), gpu_(gpu), analyzer_(AnalyzerFor(kernel)) {}

  Stmt Run() {
    std::vector<Stmt> stmts;
    for (const Stmt& part : IndependentParts(kernel_.body)) {
      stmts.push_back(part.Is<Allocate>() ? part : IsBound(part) ? FuseBlocks(part) : Spread(part));
    }
    stmts.insert(stmts.begin(), workspaces_.begin(), workspaces_.end());
    return MakeSeq(stmts);
  }

 private:
  static bool IsBound(const Stmt& part) {
    bool is_bound = false;
    Walk(part, [&](const Stmt& stmt) { is_bound |= stmt.Is<For>() && stmt.As<For>()->kind == LoopKind::kThread; });
    return is_bound;
  }

  bool IsKnownToHost(const Expr& extent) const {
    const auto is_scalar = [&](const Var& var) { return std::ranges::count(kernel_.scalars, var) > 0; };
    return !ReadsData(extent) && std::ranges::all_of(FreeVars(extent), is_scalar);
  }

  // The perfectly nested loops around `body` that are `wanted` and form a box. `body` becomes what they hold.
  std::vector<For> Peel(Stmt& body, absl::FunctionRef<bool(const For&)> wanted) const {
    std::vector<For> loops;
    while (body.Is<For>() && wanted(*body.As<For>()) && IsKnownToHost(body.As<For>()->extent)) {
      body = loops.emplace_back(*body.As<For>()).body;
    }
    return loops;
  }

  Stmt FuseBlocks(Stmt body) {
    const FusedLoops blocks(Peel(body, IsOverBlocks));
    const Var block("block");
    BufferMap locals;
    Walk(body, [&](const Stmt& stmt) {
      const auto* allocate = stmt.As<Allocate>();
      if (allocate == nullptr) return;
      const Buffer& buffer = allocate->buffer;
      if (buffer->scope != Scope::kGlobal && buffer->scope != Scope::kWorker) return;
      locals[buffer] = Buffer(buffer->name, buffer->dtype, buffer->shape, Scope::kLocal);
    });
    return For{block, analyzer_.Simplify(blocks.extent()),
               blocks.At(block, WithoutOtherKinds(ReplaceBuffers(body, locals))), LoopKind::kThread,
               std::string(kBlockAxis)};
  }

  Stmt Spread(Stmt body) {
    std::vector<For> rest = Peel(body, [](const For& /*loop*/) { return true; });
    const FusedLoops spread(TakeIndependent(rest, body));
    const Expr count = analyzer_.Simplify(spread.extent());
    const int64_t most = std::min<int64_t>(kThreads, gpu_.max_threads);
    const int64_t threads = std::clamp<int64_t>(count.AsInt().value_or(most), 1, most);
    const Var block("block"), thread("thread");
    const Expr index = block * threads + thread;
    body = spread.At(index, WithScratch(WithoutOtherKinds(Nest(rest, body)), spread, index));
    body = For{thread, threads, MakeIf(index < count, body), LoopKind::kThread, std::string(kThreadAxis)};
    return For{block, CeilDiv(count, threads), body, LoopKind::kThread, std::string(kBlockAxis)};
  }

  // Removes from `loops` those that can run outside all the others, in any order.
  std::vector<For> TakeIndependent(std::vector<For>& loops, const Stmt& body) const {
    std::vector<For> taken;
    for (size_t i = 0; i < loops.size();) {
      std::vector<For> others = loops;
      others.erase(others.begin() + static_cast<ptrdiff_t>(i));
      const bool is_declared = i == 0 && loops[i].kind == LoopKind::kParallel;
      const auto is_proved = [&] {
        const Stmt nest = Nest({loops[i]}, Nest(others, body));
        return Dependences(nest, Knowing(analyzer_, taken)).CarriedBy(loops[i].var).empty();
      };
      if (!is_declared && !is_proved()) {
        ++i;
        continue;
      }
      taken.push_back(loops[i]);
      loops = std::move(others);
    }
    return taken;
  }

  // What is too large for a thread's registers gets a row of a workspace.
  Stmt WithScratch(const Stmt& body, const FusedLoops& spread, const Expr& index) {
    absl::flat_hash_map<Var, arith::Range> ranges;
    for (const For& loop : spread.loops) ranges[loop.var] = {0, loop.extent};
    Walk(body, [&](const Stmt& stmt) {
      if (const auto* loop = stmt.As<For>()) ranges[loop->var] = {0, loop->extent};
    });
    BufferMap locals, rows;
    const Stmt without_large = Rewrite(body, [&](const Stmt& stmt) -> Stmt {
      if (!stmt.Is<Allocate>()) return stmt;
      const Buffer& buffer = stmt.As<Allocate>()->buffer;
      Shape shape = {analyzer_.Simplify(spread.extent())};
      for (const Expr& extent : buffer->shape) {
        const std::optional<arith::Range> cover = analyzer_.Cover(extent, ranges);
        shape.push_back(analyzer_.Simplify(Max(cover ? cover->min + cover->extent - 1 : extent, 0)));
      }
      const bool is_small =
          Product(buffer->shape).AsInt().value_or(INT64_MAX) <= kMostLocalBytes / buffer->dtype.bytes();
      if (is_small || !std::ranges::all_of(shape, [&](const Expr& extent) { return IsKnownToHost(extent); })) {
        locals[buffer] = Buffer(buffer->name, buffer->dtype, buffer->shape, Scope::kLocal);
        return stmt;
      }
      workspaces_.emplace_back(Allocate{rows[buffer] = Buffer(buffer->name, buffer->dtype, shape)});
      return Seq{};
    });
    return Relayout(ReplaceBuffers(without_large, locals), rows, [&](const Buffer& /*old*/, std::vector<Expr> indices) {
      indices.insert(indices.begin(), index);
      return indices;
    });
  }

  const PrimFunc& kernel_;
  const GpuModel& gpu_;
  arith::Analyzer analyzer_;
  std::vector<Stmt> workspaces_;
};

}  // namespace

PrimFunc BindThreads(const PrimFunc& kernel, const GpuModel& gpu) {
  const PrimFunc plain = AlignStorage(CompactBuffers(SinkAllocations(LowerBlocks(kernel))));
  return WithBody(plain, Binder(plain, gpu).Run());
}

}  // namespace kiln::tir::gpu
