// Lets neighbouring stores of long formulas take their steps in turn. A step waits several cycles for the one before,
// and a processor looks too few instructions ahead to find the next formula by itself.
//
//   B[0:8] = f(g(A[0:8]))             s = g(A[0:8])
//   B[8:16] = f(g(A[8:16]))    =>     t = g(A[8:16])
//                                     B[0:8] = f(s)
//                                     B[8:16] = f(t)
//
// Stores keep their order, and a load only overtakes stores to other buffers, which never overlap its own.

#include <algorithm>
#include <cstddef>
#include <vector>

#include "absl/types/span.h"
#include "ir/expr/expr.h"
#include "ir/expr/visit.h"
#include "tir/ir/stmt.h"
#include "tir/ir/visit.h"
#include "tir/transform/passes.h"

namespace kiln::tir {
namespace {

constexpr int kLeastSteps = 12;
constexpr size_t kMostFormulas = 12;  // A whole tile. Its spills cost less than the waits of smaller groups.

// An operation on vectors that evaluates all its operands.
bool IsStep(const Expr& expr) {
  return expr.dtype().is_vector() && (expr.Is<Binary>() || expr.Is<Call>() || expr.Is<Cast>() || expr.Is<Select>());
}

int CountSteps(const Expr& expr) {
  if (!IsStep(expr) && !expr.Is<Let>()) return 0;
  int count = IsStep(expr) ? 1 : 0;
  ForEachChild(expr, [&](const Expr& operand) { count += CountSteps(operand); });
  return count;
}

bool MayFail(const Stmt& stmt) {
  bool is_checked = false;
  WalkExprs(stmt, [&](const Expr& expr) { is_checked |= expr.Is<Checked>(); });
  return is_checked;
}

bool IsLongFormula(const Stmt& stmt) {
  const auto* store = stmt.As<Store>();
  return store != nullptr && CountSteps(store->value) >= kLeastSteps && !MayFail(stmt);
}

// A store, with a variable for each step on the way to its value.
class Steps {
 public:
  explicit Steps(const Store& store) : store_(store) { store_.value = Name(store.value); }

  const std::vector<Bind>& binds() const { return binds_; }
  const Store& store() const { return store_; }

 private:
  Expr Name(const Expr& expr) {
    if (const auto* let = expr.As<Let>()) {
      const Expr value = Name(let->value);
      values_[let->var] = value.Is<Variable>() ? value : Define(value);
      Expr body = Name(let->body);
      values_.erase(let->var);
      return body;
    }
    if (!IsStep(expr)) return Substitute(expr, values_);
    return Define(MapChildren(expr, [&](const Expr& operand) { return Name(operand); }));
  }

  Expr Define(const Expr& value) { return binds_.emplace_back(Var("t", value.dtype()), value).var; }

  VarMap values_;
  std::vector<Bind> binds_;
  Store store_;
};

void TakeTurns(absl::Span<const Stmt> stores, std::vector<Stmt>& out) {
  std::vector<Steps> formulas;
  size_t longest = 0;
  for (const Stmt& store : stores)
    longest = std::max(longest, formulas.emplace_back(*store.As<Store>()).binds().size());
  for (size_t step = 0; step < longest; ++step) {
    for (const Steps& formula : formulas) {
      if (step < formula.binds().size()) out.emplace_back(formula.binds()[step]);
    }
  }
  for (const Steps& formula : formulas) out.emplace_back(formula.store());
}

// Moves `stores` to `out`, in groups of even size.
void Flush(std::vector<Stmt>& stores, std::vector<Stmt>& out) {
  const size_t count = stores.size(), groups = (count + kMostFormulas - 1) / kMostFormulas;
  if (count == 1) out.push_back(stores[0]);
  for (size_t group = 0; count > 1 && group < groups; ++group) {
    const size_t first = count * group / groups, end = count * (group + 1) / groups;
    TakeTurns(absl::MakeConstSpan(stores).subspan(first, end - first), out);
  }
  stores.clear();
}

bool ReadsResultOf(const Stmt& stmt, const std::vector<Stmt>& stores) {
  const std::vector<Buffer> read = BuffersRead(stmt);
  return std::ranges::any_of(
      stores, [&](const Stmt& store) { return std::ranges::count(read, store.As<Store>()->buffer) > 0; });
}

Stmt InterleaveSeq(const Stmt& stmt) {
  const auto* seq = stmt.As<Seq>();
  if (seq == nullptr) return stmt;
  std::vector<Stmt> out, waiting;
  for (const Stmt& part : seq->stmts) {
    const bool is_formula = IsLongFormula(part);
    const bool may_overtake = part.Is<Bind>() && !ReadsData(part.As<Bind>()->value);
    if (!waiting.empty() && (is_formula ? ReadsResultOf(part, waiting) : !may_overtake)) Flush(waiting, out);
    (is_formula ? waiting : out).push_back(part);
  }
  Flush(waiting, out);
  return MakeSeq(out);
}

}  // namespace

PrimFunc Interleave(const PrimFunc& func) { return WithBody(func, Rewrite(func.body, InterleaveSeq)); }

}  // namespace kiln::tir
