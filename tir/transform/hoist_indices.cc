// Computes each quotient, remainder, minimum and maximum of indices once, as soon as its operands are known. A back end
// cannot be relied on for this: its own division may trap, so it dare not move one out of a loop that may not run.
//
//   for m in range(M):                     for m in range(M):
//     for k in range(K):             =>      quotient = m // w
//       ... A[m // w * K + k]                for k in range(K):
//                                              ... A[quotient * K + k]

#include <algorithm>
#include <cstddef>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ir/expr/dtype.h"
#include "ir/expr/expr.h"
#include "ir/expr/visit.h"
#include "tir/ir/stmt.h"
#include "tir/ir/visit.h"
#include "tir/transform/indexing.h"
#include "tir/transform/passes.h"

namespace kiln::tir {
namespace {

// What to call the value of `expr`, if it is worth a variable.
std::optional<std::string_view> NameFor(const Expr& expr) {
  const auto* binary = expr.As<Binary>();
  if (!binary || binary->dtype != kIndex) return std::nullopt;
  if (binary->op == BinaryOp::kFloorDiv || binary->op == BinaryOp::kDiv) return "quotient";
  if (binary->op == BinaryOp::kFloorMod || binary->op == BinaryOp::kMod) return "remainder";
  if (binary->op == BinaryOp::kMin || binary->op == BinaryOp::kMax) return "clamped";
  return std::nullopt;
}

class Hoister {
 public:
  Stmt HoistIn(const PrimFunc& func) {
    for (const Var& scalar : func.scalars) variables_[scalar] = {scalar, 0};
    levels_.emplace_back();
    return CloseLevel(Visit(func.body));
  }

 private:
  static constexpr size_t kImmovable = std::numeric_limits<size_t>::max();

  struct Placed {
    Expr expr;
    size_t depth;  // The outermost level at which it can be computed.
  };

  // The place just after a variable is defined, and what has been hoisted there.
  struct Level {
    std::vector<Stmt> binds;
    absl::flat_hash_map<Expr, Var> names;
  };

  void OpenLevel(const Var& var) {
    variables_[var] = {var, levels_.size()};
    levels_.emplace_back();
  }

  Stmt CloseLevel(const Stmt& rest) {
    std::vector<Stmt> stmts = std::move(levels_.back().binds);
    levels_.pop_back();
    stmts.push_back(rest);
    return MakeSeq(stmts);
  }

  Stmt Visit(const Stmt& stmt) {
    if (const auto* seq = stmt.As<Seq>()) return VisitSeq(seq->stmts);
    // What depends on the variable of a tile stays as it is, to be folded or vectorised.
    if (const auto* loop = stmt.As<For>(); loop && !IsTileLoop(*loop)) {
      const Expr extent = Visit(loop->extent).expr;
      OpenLevel(loop->var);
      return For{loop->var, extent, CloseLevel(Visit(loop->body)), loop->kind, loop->thread, loop->annotations};
    }
    return MapChildren(
        stmt, [&](const Stmt& child) { return Visit(child); }, [&](const Expr& expr) { return Visit(expr).expr; });
  }

  Stmt VisitSeq(const std::vector<Stmt>& original) {
    std::vector<Stmt> stmts;
    stmts.reserve(original.size());
    for (const Stmt& stmt : original) {
      stmts.push_back(Visit(stmt));
      if (!stmt.Is<Bind>()) continue;
      const auto* bind = stmts.back().As<Bind>();
      OpenLevel(bind->var);
      if (bind->value.Is<Variable>()) variables_[bind->var] = Visit(bind->value);  // One name is enough.
    }
    for (size_t i = stmts.size(); i-- > 0;) {
      if (original[i].Is<Bind>()) stmts[i] = MakeSeq({stmts[i], CloseLevel({})});
    }
    return MakeSeq(stmts);
  }

  Placed Visit(const Expr& expr) {
    if (expr.Is<Variable>()) {
      const auto found = variables_.find(Var::Of(expr));
      return found == variables_.end() ? Placed{expr, kImmovable} : found->second;
    }
    size_t depth = expr.Is<Binary>() || expr.Is<IntImm>() ? 0 : kImmovable;
    const Expr rebuilt = MapChildren(expr, [&](const Expr& child) {
      Placed operand = Visit(child);
      depth = std::max(depth, operand.depth);
      return std::move(operand.expr);
    });
    const std::optional<std::string_view> name = NameFor(rebuilt);
    if (!name || depth == kImmovable) return {rebuilt, depth};
    Level& level = levels_[depth];
    const auto [named, is_new] = level.names.try_emplace(rebuilt, std::string(*name));
    if (is_new) level.binds.push_back(Bind{named->second, rebuilt});
    return variables_[named->second] = {named->second, depth};
  }

  std::vector<Level> levels_;
  absl::flat_hash_map<Var, Placed> variables_;
};

}  // namespace

// An entry has no loops to gain from it.
PrimFunc HoistIndices(const PrimFunc& func) { return func.entry ? func : WithBody(func, Hoister().HoistIn(func)); }

}  // namespace kiln::tir
