#include "tir/ir/stmt.h"

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/log/check.h"
#include "ir/expr/build.h"

namespace kiln::tir {

template <Node T>
Stmt::Stmt(T node, int line) : Handle(std::move(node), line) {
  if constexpr (std::is_same_v<T, Store>) {
    const Store& store = *As<Store>();
    CHECK_EQ(static_cast<int>(store.indices.size()), store.buffer.rank()) << "indices of " << store.buffer->name;
    CHECK(store.value.dtype().element() == store.buffer->dtype) << store.buffer->name << " = " << store.value;
  }
}

template Stmt::Stmt(Store, int);
template Stmt::Stmt(For, int);
template Stmt::Stmt(Seq, int);
template Stmt::Stmt(If, int);
template Stmt::Stmt(Bind, int);
template Stmt::Stmt(Allocate, int);
template Stmt::Stmt(Block, int);
template Stmt::Stmt(Assert, int);
template Stmt::Stmt(Prefetch, int);
template Stmt::Stmt(Barrier, int);
template Stmt::Stmt(AwaitCopies, int);
template Stmt::Stmt(Invoke, int);
template Stmt::Stmt(CallOut, int);
template Stmt::Stmt(While, int);
template Stmt::Stmt(Effect, int);
template Stmt::Stmt(DeclareBuffer, int);

void Flag(PrimFunc& func, std::string_view key) {
  if (!HasFlag(func, key)) func.annotations.push_back({std::string(key), "True"});
}

bool HasFlag(const PrimFunc& func, std::string_view key) {
  return std::ranges::any_of(func.annotations, [&](const Annotation& a) { return a.key == key && a.value == "True"; });
}

Stmt MakeSeq(const std::vector<Stmt>& stmts) {
  std::vector<Stmt> flat;
  for (const Stmt& stmt : stmts) {
    if (const auto* seq = stmt.As<Seq>()) {
      flat.insert(flat.end(), seq->stmts.begin(), seq->stmts.end());
    } else if (stmt) {
      flat.push_back(stmt);
    }
  }
  if (flat.size() == 1) return flat[0];
  return Seq{std::move(flat)};
}

std::vector<Stmt> Statements(const Stmt& stmt) {
  if (const auto* seq = stmt.As<Seq>()) return seq->stmts;
  return {stmt};
}

bool IsNoOp(const Stmt& stmt) { return !stmt || (stmt.Is<Seq>() && stmt.As<Seq>()->stmts.empty()); }

Stmt MakeIf(const Expr& condition, const Stmt& then_case, const Stmt& else_case) {
  if (const std::optional<int64_t> known = condition.AsInt()) return MakeSeq({*known != 0 ? then_case : else_case});
  if (IsNoOp(then_case) && IsNoOp(else_case)) return Seq{};
  if (IsNoOp(then_case)) return If{Not(condition), else_case};
  return If{condition, then_case, IsNoOp(else_case) ? Stmt() : else_case};
}

}  // namespace kiln::tir
