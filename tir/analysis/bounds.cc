#include "tir/analysis/bounds.h"

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "arith/analyzer.h"
#include "ir/expr/build.h"
#include "ir/expr/expr.h"
#include "ir/expr/print.h"
#include "ir/expr/visit.h"
#include "ir/node/node.h"
#include "ir/node/status.h"
#include "tir/ir/stmt.h"

namespace kiln::tir {
namespace {

enum class Iteration : uint8_t { kFirst, kLast };

// Follows one iteration of every loop, along the branches that it is sure to take.
class Follower {
 public:
  Follower(const PrimFunc& func, Iteration iteration) : iteration_(iteration) {
    for (const Var& scalar : func.scalars) analyzer_.BindSize(scalar);
    Follow(func.body);
  }

  const absl::Status& status() const { return status_; }
  int line() const { return line_; }

 private:
  void CheckAccess(const Buffer& buffer, const std::vector<Expr>& indices) {
    for (size_t axis = 0; axis < indices.size() && !is_done_; ++axis) {
      const Expr& index = indices[axis];
      const Expr& extent = buffer->shape[axis];
      // The graph's own checks keep a run away from a kernel that reads an empty tensor.
      if (index.dtype().is_vector() || extent.AsInt() == 0) continue;
      if (analyzer_.CanProve(index < 0) || analyzer_.CanProve(index >= extent)) {
        status_ = Error("axis ", axis, " of `", buffer->name, "` has ", extent, " elements, but its index reaches ",
                        analyzer_.Simplify(Substitute(index, counters_)));
        is_done_ = true;
      }
    }
  }

  template <class Arm>
  void FollowBranch(const Expr& condition, const Arm& if_true, const Arm& if_false) {
    Follow(condition);
    if (analyzer_.CanProve(condition)) {
      Follow(if_true);
    } else if (analyzer_.CanProve(Not(condition))) {
      Follow(if_false);
    }
  }

  void Follow(const Expr& expr) {
    if (is_done_ || expr.As<Let>() != nullptr) return;
    if (expr.As<Checked>() != nullptr) {
      is_done_ = true;
    } else if (const auto* choice = expr.As<IfThenElse>()) {
      FollowBranch(choice->condition, choice->if_true, choice->if_false);
    } else {
      ForEachChild(expr, [&](const Expr& operand) { Follow(operand); });
      const auto* load = expr.As<Load>();
      if (load != nullptr && !load->mask) CheckAccess(load->buffer, load->indices);
    }
  }

  // `stmt` may be null.
  void Follow(const Stmt& stmt) {
    if (!stmt) return;
    for (const Stmt& part : Statements(stmt)) {
      if (is_done_) return;
      line_ = part.line();
      part.Visit(Overloaded{
          [&](const Store& store) { FollowStore(store); },
          [&](const For& loop) { FollowLoop(loop); },
          [&](const If& branch) { FollowBranch(branch.condition, branch.then_case, branch.else_case); },
          [&](const Block& block) { FollowBlock(block); },
          [&](const Bind& bind) {
            Follow(bind.value);
            analyzer_.BindValue(bind.var, bind.value);
          },
          [&](const Assert& /*check*/) { is_done_ = true; },
          [](const auto& /*other*/) {},
      });
    }
  }

  void BindCounter(const Var& var, const Expr& value) {
    analyzer_.BindValue(var, value);
    counters_[var] = analyzer_.Simplify(Substitute(value, counters_));
  }

  void FollowStore(const Store& store) {
    Follow(store.value);
    for (const Expr& index : store.indices) Follow(index);
    if (!store.mask) CheckAccess(store.buffer, store.indices);
  }

  void FollowLoop(const For& loop) {
    Follow(loop.extent);
    if (analyzer_.CanProve(loop.extent <= 0)) return;
    const arith::Analyzer::Assumption runs(analyzer_, loop.extent > 0);
    BindCounter(loop.var, iteration_ == Iteration::kFirst ? Expr(0) : loop.extent - 1);
    Follow(loop.body);
  }

  void FollowBlock(const Block& block) {
    if (block.predicate && !analyzer_.CanProve(block.predicate)) return;
    for (const Axis& axis : block.axes) {
      Follow(axis.binding);
      BindCounter(axis.var, axis.binding);
    }
    Follow(block.init);
    Follow(block.body);
  }

  Iteration iteration_;
  arith::Analyzer analyzer_;
  VarMap counters_;       // For the message: the analyzer would leave one whose value is symbolic.
  bool is_done_ = false;  // After a fault, or after a check, which may end the run before anything else goes wrong.
  int line_ = 0;
  absl::Status status_;
};

}  // namespace

absl::Status CheckExtremeAccesses(const PrimFunc& func, int* line) {
  if (func.entry) return absl::OkStatus();
  for (const Iteration iteration : {Iteration::kFirst, Iteration::kLast}) {
    const Follower follower(func, iteration);
    if (follower.status().ok()) continue;
    if (line != nullptr) *line = follower.line();
    return WithContext(follower.status(), "in `", func.name, "`");
  }
  return absl::OkStatus();
}

}  // namespace kiln::tir
