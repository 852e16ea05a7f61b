#include "tir/gpu/check_sharing.h"

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "ir/expr/visit.h"
#include "ir/node/status.h"
#include "tir/gpu/threads.h"
#include "tir/ir/visit.h"

namespace kiln::tir::gpu {
namespace {

// The variables of bound loops, and the buffers outside registers, that a value may depend on.
using Origins = absl::flat_hash_set<const void*>;

bool IsInRegisters(const Buffer& buffer) { return buffer->scope == Scope::kLocal || IsSpreadOverThreads(buffer); }

class SharingChecker {
 public:
  // What registers depend on may reach an earlier statement by way of a loop, so this goes on until it learns no more.
  absl::Status Run(const Stmt& launch) {
    do {
      has_learnt_ = false;
      KILN_RETURN_IF_ERROR(Check(launch, {}));
    } while (has_learnt_);
    return absl::OkStatus();
  }

 private:
  Origins With(Origins origins, const Expr& expr) const {
    Walk(expr, [&](const Expr& part) {
      const auto* load = part.As<Load>();
      const void* source = load != nullptr ? load->buffer.address() : part.address();
      if (load != nullptr && !IsInRegisters(load->buffer)) origins.insert(source);
      if (const auto known = origins_.find(source); known != origins_.end())
        origins.insert(known->second.begin(), known->second.end());
    });
    return origins;
  }

  void Learn(const void* holder, const Origins& more, bool may_be_used_earlier) {
    for (const void* origin : more) has_learnt_ |= origins_[holder].insert(origin).second && may_be_used_earlier;
  }

  // `control` decides whether it runs.
  absl::Status Check(const Stmt& stmt, Origins control) {
    if (const auto* store = stmt.As<Store>()) return Check(*store, control);
    if (const auto* bind = stmt.As<Bind>()) Learn(bind->var.address(), With({}, bind->value), false);
    if (const auto* allocate = stmt.As<Allocate>()) depths_[allocate->buffer] = bound_.size();
    if (const auto* branch = stmt.As<If>()) control = With(control, branch->condition);
    const auto* loop = stmt.As<For>();
    const bool is_bound = loop != nullptr && loop->kind == LoopKind::kThread && loop->extent.AsInt() != 1;
    if (loop != nullptr) control = With(control, loop->extent);
    if (is_bound) {
      Learn(loop->var.address(), {loop->var.address()}, false);
      bound_.push_back(loop);
    }
    absl::Status status;
    ForEachChild(stmt, [&](const Stmt& child) { status.Update(Check(child, control)); }, [](const Expr& /*expr*/) {});
    if (is_bound) bound_.pop_back();
    return status;
  }

  absl::Status Check(const Store& store, Origins place) {
    for (const Expr& index : store.indices) place = With(std::move(place), index);
    const Origins of_value = With({}, store.value);
    const Buffer& buffer = store.buffer;
    if (IsInRegisters(buffer)) {
      Learn(buffer.address(), place, true);
      Learn(buffer.address(), of_value, true);
    }
    for (size_t depth = 0; depth < bound_.size(); ++depth) {
      const For& loop = *bound_[depth];
      const bool is_inside = depths_[buffer] > depth;
      const auto inner = std::find_if(bound_.begin() + static_cast<ptrdiff_t>(depth) + 1, bound_.end(),
                                      [&](const For* other) { return other->thread == loop.thread; });
      const bool moves_place = place.contains(loop.var.address()), moves_value = of_value.contains(loop.var.address());
      const bool accumulates = of_value.contains(buffer.address());
      if (is_inside && buffer->scope == Scope::kShared && IsWithinBlock(loop) && (moves_place || moves_value)) {
        return Error("a block has one `", buffer->name, "`, but each iteration of `", loop.var.name(),
                     "` fills it in its own way; allocate it outside that loop, with a part for each");
      }
      if (inner != bound_.end() && std::cmp_less_equal(depths_[buffer], inner - bound_.begin()) &&
          (buffer->scope != Scope::kShared || moves_place || moves_value || (accumulates && !is_inside))) {
        return Error(
            "`", (*inner)->var.name(), "` is inside `", loop.var.name(),
            "` on the same axis, so it can only fill shared memory alike for all threads, which its store to `",
            buffer->name, "` does not");
      }
      if (!is_inside && !IsInRegisters(buffer) && !moves_place && (moves_value || accumulates)) {
        return Error("all iterations of `", loop.var.name(), "` write the same element of `", buffer->name,
                     "` at once; a reduction over threads needs rfactor");
      }
    }
    return absl::OkStatus();
  }

  std::vector<const For*> bound_;                      // Around the statement, from the outermost.
  absl::flat_hash_map<Buffer, size_t> depths_;         // How many of those are around its allocation.
  absl::flat_hash_map<const void*, Origins> origins_;  // Of variables and of buffers in registers.
  bool has_learnt_ = false;
};

}  // namespace

absl::Status CheckSharing(const Stmt& launch) { return SharingChecker().Run(launch); }

}  // namespace kiln::tir::gpu
