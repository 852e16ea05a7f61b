// Simplifies every expression with what the loops and conditions around it say, and drops what then never runs.
//
//   for i in range(1):
//     for j in range(8):                       =>    for j in range(8):
//       if j < 8: A[(i * 8 + j) % 8] = 0               A[j] = 0

#include <optional>

#include "arith/analyzer.h"
#include "ir/expr/build.h"
#include "ir/expr/expr.h"
#include "ir/expr/visit.h"
#include "tir/ir/stmt.h"
#include "tir/ir/visit.h"
#include "tir/transform/indexing.h"
#include "tir/transform/passes.h"

namespace kiln::tir {
namespace {

class Simplifier {
 public:
  explicit Simplifier(const PrimFunc& func) : analyzer_(AnalyzerFor(func)) {}

  Stmt Apply(const Stmt& stmt) {
    if (const auto* loop = stmt.As<For>()) return Apply(*loop);
    if (const auto* branch = stmt.As<If>()) return Apply(*branch);
    const Stmt simplified = MapChildren(
        stmt, [&](const Stmt& child) { return Apply(child); },
        [&](const Expr& expr) { return analyzer_.Simplify(expr); });
    if (const auto* bind = simplified.As<Bind>()) analyzer_.BindValue(bind->var, bind->value);
    const auto* check = simplified.As<Assert>();
    return check && check->condition.AsInt() == 1 ? Seq{} : simplified;
  }

 private:
  Stmt Apply(const For& loop) {
    const Expr extent = analyzer_.Simplify(loop.extent);
    if (extent.AsInt().value_or(1) <= 0) return Seq{};
    // A loop over one block or thread still says who runs its body.
    if (extent.AsInt() == 1 && loop.kind != LoopKind::kThread) return Apply(Substitute(loop.body, {{loop.var, 0}}));
    analyzer_.BindLoop(loop.var, extent);
    const Stmt body = Apply(loop.body);
    return IsNoOp(body) ? body : For{loop.var, extent, body, loop.kind, loop.thread, loop.annotations};
  }

  Stmt Apply(const If& branch) {
    const Expr condition = analyzer_.Simplify(branch.condition);
    const Stmt then_case = ApplyAssuming(condition, branch.then_case);
    return MakeIf(condition, then_case, branch.else_case ? ApplyAssuming(Not(condition), branch.else_case) : Stmt());
  }

  Stmt ApplyAssuming(const Expr& condition, const Stmt& stmt) {
    if (condition.AsInt() == 0) return Seq{};
    // What a condition says about memory may stop being true at the next store.
    if (condition.AsInt() || ReadsData(condition)) return Apply(stmt);
    const arith::Analyzer::Assumption assumption(analyzer_, condition);
    return Apply(stmt);
  }

  arith::Analyzer analyzer_;
};

}  // namespace

PrimFunc Simplify(const PrimFunc& func) { return WithBody(func, Simplifier(func).Apply(func.body)); }

}  // namespace kiln::tir
