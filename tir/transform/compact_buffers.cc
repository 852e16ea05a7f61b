// Shrinks each buffer that is private to a loop or a worker to the box that is accessed while it lives.
//
//   for io in range(n):                           for io in range(n):
//     B = T.alloc_buffer((n * 4,), "local")   =>    B = T.alloc_buffer((4,), "local")
//     for ii in range(4):                           for ii in range(4):
//       B[io * 4 + ii] = ...                          B[ii] = ...

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "arith/analyzer.h"
#include "ir/expr/build.h"
#include "ir/expr/dtype.h"
#include "ir/expr/expr.h"
#include "ir/expr/visit.h"
#include "tir/ir/stmt.h"
#include "tir/ir/visit.h"
#include "tir/transform/indexing.h"
#include "tir/transform/passes.h"

namespace kiln::tir {
namespace {

using arith::Range;

// A dimension without a range keeps its extent.
using Box = std::vector<std::optional<Range>>;

class Compactor {
 public:
  explicit Compactor(const PrimFunc& func)
      : analyzer_(AnalyzerFor(func)), scalars_(func.scalars.begin(), func.scalars.end()) {}

  Stmt Compact(const Stmt& body) {
    Measure(body);
    BufferMap compacted;
    for (const Buffer& buffer : buffers_) {
      if (std::optional<Box>& box = lifetimes_.at(buffer).box) compacted[buffer] = Shrink(buffer, *box);
    }
    return Relayout(body, compacted, [&](const Buffer& buffer, std::vector<Expr> indices) {
      const Box& box = *lifetimes_.at(buffer).box;
      for (size_t axis = 0; axis < box.size(); ++axis) {
        if (box[axis]) indices[axis] = indices[axis] - box[axis]->min;
      }
      return indices;
    });
  }

 private:
  struct Lifetime {
    size_t outer_loops;
    size_t earlier_definitions;
    std::optional<Box> box;  // None until the first access.
  };

  void Measure(const Stmt& stmt) {
    const auto* loop = stmt.As<For>();
    if (loop) {
      analyzer_.BindLoop(loop->var, loop->extent);
      Define(loop->var);
      loops_.push_back(loop);
    } else if (const auto* bind = stmt.As<Bind>()) {
      analyzer_.BindValue(bind->var, bind->value);
      Define(bind->var);
    } else if (const auto* store = stmt.As<Store>()) {
      Include(store->buffer, store->indices);
    } else if (const auto* allocate = stmt.As<Allocate>()) {
      const Buffer& buffer = allocate->buffer;
      const bool is_private = buffer->scope != Scope::kConstant && (buffer->scope != Scope::kGlobal || !loops_.empty());
      if (is_private && buffer->scope != Scope::kThread) {
        buffers_.push_back(buffer);
        lifetimes_[buffer] = {loops_.size(), definition_order_.size(), std::nullopt};
      }
    }
    ForEachChild(stmt, [&](const Stmt& child) { Measure(child); }, [&](const Expr& expr) { Measure(expr); });
    if (loop) loops_.pop_back();
  }

  void Measure(const Expr& root) {
    Walk(root, [&](const Expr& expr) {
      if (const auto* load = expr.As<Load>()) Include(load->buffer, load->indices);
    });
  }

  void Define(const Var& var) { definition_order_.try_emplace(var, definition_order_.size()); }

  void Include(const Buffer& buffer, const std::vector<Expr>& indices) {
    const auto found = lifetimes_.find(buffer);
    if (found == lifetimes_.end()) return;
    Lifetime& lifetime = found->second;
    absl::flat_hash_map<Var, Range> inner;
    for (size_t i = 0; i < loops_.size(); ++i) {
      // The threads of a block have one shared buffer between them, wherever it is allocated.
      const bool shares = buffer->scope == Scope::kShared && loops_[i]->kind == LoopKind::kThread &&
                          !loops_[i]->thread.starts_with("blockIdx");
      if (i >= lifetime.outer_loops || shares) inner[loops_[i]->var] = {0, loops_[i]->extent};
    }
    Box box;
    for (size_t axis = 0; axis < indices.size(); ++axis) {
      const std::optional<Range> range = Cover(indices[axis], inner, lifetime);
      box.push_back(lifetime.box ? Union((*lifetime.box)[axis], range) : range);
    }
    lifetime.box = std::move(box);
  }

  std::optional<Range> Cover(const Expr& index, const absl::flat_hash_map<Var, Range>& inner,
                             const Lifetime& lifetime) const {
    if (index.dtype() != kIndex || ReadsData(index)) return std::nullopt;
    const auto is_known_at_allocation = [&](const Var& var) {
      const auto order = definition_order_.find(var);
      return order == definition_order_.end() ? scalars_.contains(var) : order->second < lifetime.earlier_definitions;
    };
    std::optional<Range> range = analyzer_.Cover(index, inner);
    if (!range || ReadsData(range->min) || ReadsData(range->extent)) return std::nullopt;
    if (!std::ranges::all_of(FreeVars(range->min), is_known_at_allocation)) return std::nullopt;
    if (!DependsOnScalarsOnly(range->extent)) {
      const auto most = analyzer_.BoundsOf(range->extent).max;
      if (!most) return std::nullopt;
      range->extent = *most;
    }
    return range;
  }

  std::optional<Range> Union(const std::optional<Range>& a, const std::optional<Range>& b) const {
    if (!a || !b) return std::nullopt;
    if (a->min == b->min && a->extent == b->extent) return a;
    const Expr shift = analyzer_.Simplify(b->min - a->min);
    if (!DependsOnScalarsOnly(shift)) return std::nullopt;
    const Expr start = Min(0, shift);
    return Range{analyzer_.Simplify(a->min + start), analyzer_.Simplify(Max(a->extent, shift + b->extent) - start)};
  }

  bool DependsOnScalarsOnly(const Expr& expr) const {
    return std::ranges::all_of(FreeVars(expr), [&](const Var& var) { return scalars_.contains(var); });
  }

  // Drops from `box` the ranges that gain nothing.
  Buffer Shrink(const Buffer& buffer, Box& box) const {
    Shape shape = buffer->shape;
    for (size_t axis = 0; axis < box.size(); ++axis) {
      if (!box[axis]) continue;
      // A register tile takes its whole box even where that overhangs, so that its rows are whole vectors.
      const bool is_tile = buffer->scope == Scope::kLocal && box[axis]->extent.AsInt();
      const bool loses_constant_size = buffer->scope == Scope::kLocal && shape[axis].AsInt();
      if (!is_tile && (loses_constant_size || analyzer_.CanProve(shape[axis] <= box[axis]->extent))) {
        box[axis].reset();
      } else {
        shape[axis] = analyzer_.Simplify(Max(box[axis]->extent, 0));
      }
    }
    return {buffer->name, buffer->dtype, std::move(shape), buffer->scope};
  }

  arith::Analyzer analyzer_;
  absl::flat_hash_set<Var> scalars_;
  absl::flat_hash_map<Var, size_t> definition_order_;
  std::vector<const For*> loops_;
  std::vector<Buffer> buffers_;
  absl::flat_hash_map<Buffer, Lifetime> lifetimes_;
};

}  // namespace

PrimFunc CompactBuffers(const PrimFunc& func) { return WithBody(func, Compactor(func).Compact(func.body)); }

}  // namespace kiln::tir
