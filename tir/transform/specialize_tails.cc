// Gives whole tiles a version of their own, free of guards, and takes the guards of a partial tile out of its loops.
//
//   for mo in T.parallel(17):                 for mo in T.parallel(17):
//     for k in range(K):                        if 6 <= 100 - mo * 6:
//       for mi in T.unroll(6):          =>        for k in range(K): for mi in T.unroll(6): A
//         if mo * 6 + mi < 100: A               else:
//                                                 for k in range(K): for mi in T.unroll(6): if mi < 4: A
//
// A remainder that is known only at run time gets one version for each number of rows if a loop would otherwise test
// the guard repeatedly, and else keeps its guards, which become masks. A serial loop over tiles is not branched in but
// cut in two.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "arith/analyzer.h"
#include "ir/expr/build.h"
#include "ir/expr/expr.h"
#include "ir/expr/visit.h"
#include "tir/ir/stmt.h"
#include "tir/ir/visit.h"
#include "tir/transform/indexing.h"
#include "tir/transform/passes.h"
#include "tir/transform/tail.h"

namespace kiln::tir {
namespace {

// One version for each number of rows makes code that grows with the square of the tile.
constexpr size_t kMostVersions = 16;

bool HasParallelLoop(const Stmt& stmt) {
  bool found = false;
  Walk(stmt, [&](const Stmt& part) { found |= part.Is<For>() && part.As<For>()->kind == LoopKind::kParallel; });
  return found;
}

bool CanVersionWhole(const Stmt& stmt, const Tail& tail) { return tail.Covers(stmt) && !HasParallelLoop(stmt); }

class Specializer {
 public:
  explicit Specializer(const PrimFunc& func)
      : analyzer_(AnalyzerFor(func)), visible_(func.scalars.begin(), func.scalars.end()) {}

  Stmt SpecializeBody(const Stmt& original) {
    Stmt body = Visit(original);
    TailScope scope{Var(), visible_};
    while (const std::optional<Tail> tail = FindTail(body, scope, analyzer_)) {
      body = PlaceVersions(body, *tail);
      scope.handled.push_back(tail->live);
    }
    return body;
  }

 private:
  // Inner loops first: each tail is handled at the innermost loop that its `live` depends on.
  Stmt Visit(const Stmt& stmt) {
    const auto* original = stmt.As<For>();
    if (!original) return VisitChildren(stmt);
    For loop = *original;
    analyzer_.BindLoop(loop.var, loop.extent);
    visible_.insert(loop.var);
    loop.body = Visit(loop.body);
    const Stmt result = IsTileLoop(loop) ? Stmt(loop) : SpecializeLoop(loop);
    visible_.erase(loop.var);
    return result;
  }

  // A size that is bound here is as good as a scalar to the loops after it.
  Stmt VisitChildren(const Stmt& stmt) {
    std::vector<Var> bound;
    Stmt result = MapChildren(stmt, [&](const Stmt& child) {
      if (const auto* bind = child.As<Bind>(); bind != nullptr && !ReadsData(bind->value) && IsVisible(bind->value)) {
        visible_.insert(bound.emplace_back(bind->var));
      }
      return Visit(child);
    });
    for (const Var& var : bound) visible_.erase(var);
    return result;
  }

  bool IsVisible(const Expr& expr) const {
    return std::ranges::all_of(FreeVars(expr), [&](const Var& var) { return visible_.contains(var); });
  }

  Stmt SpecializeLoop(For loop) const {
    TailScope scope{loop.var, visible_};
    while (const std::optional<Tail> tail = FindTail(loop.body, scope, analyzer_)) {
      if (std::optional<Stmt> parts = CutOffTail(loop, *tail)) return *std::move(parts);
      loop.body = PlaceVersions(loop.body, *tail);
      scope.handled.push_back(tail->live);
    }
    return loop;
  }

  // A loop over the whole tiles, and then one over the partial tile if there is one.
  std::optional<Stmt> CutOffTail(const For& loop, const Tail& tail) const {
    if (loop.kind != LoopKind::kSerial || ReadsData(loop.extent) || !CanVersionWhole(loop.body, tail))
      return std::nullopt;
    const std::optional<Countdown> live = CountdownIn(analyzer_, tail.live, loop.var);
    if (!live || live->step < tail.span) return std::nullopt;
    const Expr whole_tiles =
        analyzer_.Simplify(Max(Min(FloorDiv(live->start - tail.span, live->step) + 1, loop.extent), 0));
    const Var rest = loop.var.Fresh();
    const Stmt partial = Substitute(PartialTile(loop.body, tail), {{loop.var, whole_tiles + rest}});
    return MakeSeq({For{loop.var, whole_tiles, tail.Specialize(loop.body, tail.span)},
                    For{rest, analyzer_.Simplify(Min(loop.extent - whole_tiles, 1)), partial}});
  }

  // Versions the largest parts of `stmt` that the guards cover, so that what they do not is not copied.
  Stmt PlaceVersions(const Stmt& stmt, const Tail& tail) const {
    if (!tail.Occurs(stmt)) return stmt;
    const auto* loop = stmt.As<For>();
    if ((loop && IsTileLoop(*loop)) || CanVersionWhole(stmt, tail)) return Versions(stmt, tail);
    const auto* seq = stmt.As<Seq>();
    if (!seq) return MapChildren(stmt, [&](const Stmt& child) { return PlaceVersions(child, tail); });
    std::vector<Stmt> stmts;
    std::vector<Stmt> run;  // Neighbours share one branch.
    const auto end_run = [&] {
      if (!run.empty()) stmts.push_back(Versions(MakeSeq(std::exchange(run, {})), tail));
    };
    for (const Stmt& part : seq->stmts) {
      if (tail.Occurs(part) && CanVersionWhole(part, tail)) {
        run.push_back(part);
      } else {
        end_run();
        stmts.push_back(PlaceVersions(part, tail));
      }
    }
    end_run();
    return MakeSeq(stmts);
  }

  Stmt Versions(const Stmt& stmt, const Tail& tail) const {
    return MakeIf(analyzer_.Simplify(tail.span <= tail.live), tail.Specialize(stmt, tail.span),
                  PartialTile(stmt, tail));
  }

  // What runs when fewer positions than the span are live.
  Stmt PartialTile(const Stmt& stmt, const Tail& tail) const {
    const std::vector<int64_t> counts = PartialCounts(tail);
    const bool is_worth_a_chain = tail.is_repeated && !tail.masks_lanes && counts.size() < kMostVersions;
    if (counts.size() > 1 && !is_worth_a_chain) return stmt;
    Stmt versions = tail.Covers(stmt) ? Seq{} : tail.Specialize(stmt, 0);
    for (const int64_t count : counts) {
      versions = MakeIf(analyzer_.Simplify(count <= tail.live), tail.Specialize(stmt, count), versions);
    }
    return versions;
  }

  // How many positions may be live in a partial tile, in ascending order: 2 or 4 for `n * 14 - mo * 6`.
  std::vector<int64_t> PartialCounts(const Tail& tail) const {
    for (int64_t step = tail.span;; --step) {
      if (tail.span % step != 0) continue;
      const std::optional<int64_t> remainder = analyzer_.Simplify(FloorMod(tail.live, step)).AsInt();
      if (!remainder) continue;  // Never when the step is 1.
      std::vector<int64_t> counts;
      for (int64_t count = *remainder > 0 ? *remainder : step; count < tail.span; count += step)
        counts.push_back(count);
      return counts;
    }
  }

  arith::Analyzer analyzer_;
  absl::flat_hash_set<Var> visible_;
};

}  // namespace

PrimFunc SpecializeTails(const PrimFunc& func) { return WithBody(func, Specializer(func).SpecializeBody(func.body)); }

}  // namespace kiln::tir
