#include "tir/analysis/verify.h"

#include <cstddef>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "ir/expr/dtype.h"
#include "ir/expr/expr.h"
#include "ir/expr/print.h"
#include "ir/expr/visit.h"
#include "ir/node/node.h"
#include "ir/node/status.h"
#include "tir/ir/stmt.h"

namespace kiln::tir {
namespace {

bool IsComparison(BinaryOp op) {
  return op == BinaryOp::kEq || op == BinaryOp::kNe || op == BinaryOp::kLt || op == BinaryOp::kLe;
}

class Verifier {
 public:
  explicit Verifier(const PrimFunc& func) : is_entry_(func.entry.has_value()) {
    Require(!is_entry_ || func.params.empty(), "an entry has no parameters");
    for (const Var& scalar : func.scalars) Define(scalar);
    for (const Buffer& param : func.params) Define(param);
    Check(func.body);
  }

  const absl::Status& status() const { return status_; }
  int line() const { return line_; }

 private:
  template <class... Pieces>
  void Require(bool holds, const Pieces&... problem) {
    if (!holds && status_.ok()) status_ = Error(problem...);
  }

  void RequireType(const Expr& expr, DType expected) {
    Require(expr.dtype() == expected, "`", expr, "` is ", expr.dtype(), " where ", expected, " is needed");
  }

  void Check(const Expr& expr, DType expected) {
    Check(expr);
    RequireType(expr, expected);
  }

  void Define(const void* entity, std::string_view name) {
    Require(defined_.insert(entity).second, "`", name, "` is defined twice");
    visible_.insert(entity);
    scope_.push_back(entity);
  }

  void Define(const Var& var) { Define(var.address(), var.name()); }

  void Define(const Buffer& buffer) {
    Require(!buffer->dtype.is_vector(), "the elements of `", buffer->name, "` are vectors");
    for (const Expr& extent : buffer->shape) Check(extent, kIndex);
    Define(buffer.address(), buffer->name);
  }

  void Use(const void* entity, std::string_view name) {
    Require(visible_.contains(entity), "`", name, "` is used where it is not defined");
  }

  void EndScope(size_t start) {
    for (; scope_.size() > start; scope_.pop_back()) visible_.erase(scope_.back());
  }

  // Returns the type of what is accessed.
  DType CheckAccess(const Buffer& buffer, const std::vector<Expr>& indices, const Expr& mask) {
    Use(buffer.address(), buffer->name);
    Require(std::cmp_equal(indices.size(), buffer.rank()), "`", buffer->name, "` has rank ", buffer.rank(),
            " but gets ", indices.size(), " indices");
    const int lanes = indices.empty() ? 1 : indices.back().dtype().lanes;
    for (const Expr& index : indices) Check(index, kIndex.WithLanes(&index == &indices.back() ? lanes : 1));
    if (mask) Check(mask, kBool.WithLanes(lanes));
    return buffer->dtype.WithLanes(lanes);
  }

  void CheckOperandTypes(const Expr& expr) {
    const DType dtype = expr.dtype();
    expr.Visit(Overloaded{
        [&](const Binary& node) {
          RequireType(node.b, node.a.dtype());
          RequireType(expr, IsComparison(node.op) ? kBool.WithLanes(node.a.dtype().lanes) : node.a.dtype());
        },
        [&](const Select& node) {
          RequireType(node.condition, kBool.WithLanes(node.condition.dtype().is_vector() ? dtype.lanes : 1));
          RequireType(node.if_true, dtype);
          RequireType(node.if_false, dtype);
        },
        [&](const IfThenElse& node) {
          RequireType(node.condition, kBool);
          RequireType(node.if_true, dtype);
          RequireType(node.if_false, dtype);
        },
        [&](const Ramp& node) {
          RequireType(node.base, dtype.element());
          RequireType(node.stride, dtype.element());
        },
        [&](const Checked& node) {
          RequireType(node.condition, kBool);
          RequireType(node.value, dtype);
          for (const Expr& detail : node.details) RequireType(detail, kInt64);
        },
        [&](const Cast& node) { RequireType(node.value, node.value.dtype().WithLanes(dtype.lanes)); },
        [&](const Broadcast& node) { RequireType(node.value, dtype.element()); },
        [&](const Call& node) {
          Require(is_entry_ || !IsEntryIntrinsic(node.intrinsic), "only an entry may call `",
                  IntrinsicName(node.intrinsic), "`");
        },
        [](const auto& /*leaf*/) {},
    });
  }

  void Check(const Expr& expr) {
    if (const auto* variable = expr.As<Variable>()) {
      Use(expr.address(), variable->name);
    } else if (const auto* load = expr.As<Load>()) {
      RequireType(expr, CheckAccess(load->buffer, load->indices, load->mask));
    } else if (const auto* let = expr.As<Let>()) {
      // An expression may be shared, so a Let may recur. It must only not hide a variable.
      Check(let->value, let->var.dtype());
      Require(visible_.insert(let->var.address()).second, "`", let->var.name(), "` is defined twice");
      Check(let->body, let->dtype);
      visible_.erase(let->var.address());
    } else {
      ForEachChild(expr, [&](const Expr& operand) { Check(operand); });
      CheckOperandTypes(expr);
    }
  }

  // `stmt` may be null. What it defines ends with it.
  void Check(const Stmt& stmt) {
    if (!stmt) return;
    const size_t start = scope_.size();
    for (const Stmt& part : Statements(stmt)) {
      if (status_.ok()) line_ = part.line();
      part.Visit([this](const auto& node) { this->CheckNode(node); });
    }
    EndScope(start);
  }

  void CheckNode(const Store& store) { Check(store.value, CheckAccess(store.buffer, store.indices, store.mask)); }

  void CheckNode(const For& loop) {
    Check(loop.extent, kIndex);
    RequireType(loop.var, kIndex);
    const bool is_parallel = loop.kind == LoopKind::kParallel;
    Require(!is_parallel || !in_parallel_, "the parallel loop `", loop.var.name(), "` is inside another");
    Require((loop.kind != LoopKind::kUnrolled && loop.kind != LoopKind::kVectorized) || loop.extent.AsInt(),
            "the loop `", loop.var.name(), "` needs a constant extent, not `", loop.extent, "`");
    const size_t start = scope_.size();
    const bool was_in_parallel = std::exchange(in_parallel_, in_parallel_ || is_parallel);
    Define(loop.var);
    Check(loop.body);
    in_parallel_ = was_in_parallel;
    EndScope(start);
  }

  void CheckNode(const Seq& seq) { Check(Stmt(seq)); }

  void CheckNode(const If& branch) {
    Check(branch.condition, kBool);
    Check(branch.then_case);
    Check(branch.else_case);
  }

  void CheckNode(const Bind& bind) {
    Check(bind.value, bind.var.dtype());
    Define(bind.var);
  }

  void CheckNode(const Allocate& allocate) { Define(allocate.buffer); }

  void CheckNode(const Block& block) {
    if (block.predicate) Check(block.predicate, kBool);
    for (const Axis& axis : block.axes) {
      Check(axis.extent, kIndex);
      Check(axis.binding, axis.var.dtype());
    }
    const size_t start = scope_.size();
    for (const Axis& axis : block.axes) Define(axis.var);
    Check(block.init);
    Check(block.body);
    EndScope(start);
  }

  void CheckNode(const Assert& check) {
    Check(check.condition, kBool);
    for (const Expr& detail : check.details) Check(detail, kInt64);
  }

  void CheckNode(const Prefetch& prefetch) { CheckAccess(prefetch.buffer, prefetch.indices, {}); }

  void CheckNode(const Barrier& /*barrier*/) {}
  void CheckNode(const AwaitCopies& wait) { Require(wait.in_flight >= 0, "a count of copies is negative"); }

  void CheckNode(const Invoke& invoke) {
    Require(is_entry_, "only an entry may invoke `", invoke.callee, "`");
    for (const Expr& arg : invoke.args) Check(arg);
  }

  void CheckNode(const CallOut& call) {
    Require(is_entry_, "only an entry may call out to `", call.callee, "`");
    for (const Buffer& tensor : call.tensors) Use(tensor.address(), tensor->name);
    for (const Expr& scalar : call.scalars) Check(scalar, kInt64);
  }

  void CheckNode(const While& loop) {
    Require(is_entry_, "only an entry may have a while loop");
    Check(loop.condition, kBool);
    Check(loop.body);
  }

  void CheckNode(const Effect& effect) {
    Require(is_entry_, "only an entry may evaluate `", effect.value, "` for its effect");
    Check(effect.value);
  }

  void CheckNode(const DeclareBuffer& declare) {
    Require(is_entry_, "only an entry may declare `", declare.buffer->name, "` at a handle");
    Check(declare.data, kHandle);
    Define(declare.buffer);
  }

  bool is_entry_;
  int line_ = 0;  // Of the latest statement, until one is at fault.
  bool in_parallel_ = false;
  absl::flat_hash_set<const void*> defined_;
  absl::flat_hash_set<const void*> visible_;
  std::vector<const void*> scope_;  // What is visible, in order of definition.
  absl::Status status_;
};

}  // namespace

absl::Status Verify(const PrimFunc& func, int* line) {
  const Verifier verifier(func);
  if (line != nullptr) *line = verifier.line();
  return WithContext(verifier.status(), "in `", func.name, "`");
}

}  // namespace kiln::tir
