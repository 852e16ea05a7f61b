// Puts a barrier before each statement that may touch what another thread has written since the last one, or write
// what another has read. It goes by whole buffers.
//
//   for k in range(n):                      for k in range(n):
//     threads t: S[t] = A[k, t]               T.barrier()
//     threads t: sum[t] += S[0]       =>      threads t: S[t] = A[k, t]
//                                             T.barrier()
//                                             threads t: sum[t] += S[0]

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "tir/gpu/passes.h"
#include "tir/gpu/threads.h"
#include "tir/ir/visit.h"
#include "tir/transform/passes.h"

namespace kiln::tir::gpu {
namespace {

struct Use {
  enum class Kind : uint8_t { kRead, kWrite, kCopyInFlight };

  Buffer buffer;
  Kind kind;
  // The run of a loop in which each iteration is one thread's, or null. Its iterations are independent, so two uses
  // within it meet only in the same thread.
  const For* run;

  friend bool operator==(const Use&, const Use&) = default;
};

// Since the last barrier.
using Uses = std::vector<Use>;

// Returns whether any was new.
bool Merge(Uses& all, const Uses& more) {
  const size_t before = all.size();
  for (const Use& use : more) {
    if (std::ranges::count(all, use) == 0) all.push_back(use);
  }
  return all.size() > before;
}

// A copy that is in flight counts as a write only once it has been waited for.
bool Conflicts(const Use& earlier, const Use& later) {
  return earlier.buffer == later.buffer && earlier.kind != Use::Kind::kCopyInFlight &&
         (earlier.kind != Use::Kind::kRead || later.kind != Use::Kind::kRead) &&
         (earlier.run == nullptr || earlier.run != later.run);
}

class Placer {
 public:
  explicit Placer(const Stmt& launch) : shape_(BlockShape::Of(launch)) {
    Walk(launch, [&](const Stmt& stmt) {
      if (!stmt.Is<For>() || !IsWithinBlock(*stmt.As<For>())) return;
      Walk(stmt, [&](const Stmt& inner) {
        if (const auto* allocate = inner.As<Allocate>()) allocated_by_threads_.insert(allocate->buffer);
      });
    });
  }

  Stmt Run(const Stmt& body) {
    Uses pending;
    return shape_.threads() == 1 ? body : Place(body, {}, pending);
  }

 private:
  // Where a statement stands.
  struct Context {
    std::array<bool, 3> is_bound = {};
    const For* run = nullptr;
    bool is_async = false;
  };

  Context Inside(const For& loop, Context context) const {
    if (!IsWithinBlock(loop)) return context;
    context.is_async |= IsAsync(loop);
    if (const std::optional<int> dimension = ThreadDimension(loop)) context.is_bound[*dimension] = true;
    bool is_one_thread = true;
    for (int axis = 0; axis < 3; ++axis) is_one_thread &= context.is_bound[axis] || shape_.extents[axis] == 1;
    if (context.run == nullptr && is_one_thread) context.run = &loop;
    return context;
  }

  // Whether its parts may need a barrier between them.
  static bool HasCooperatingParts(const Stmt& stmt) {
    bool found = false;
    ForEachChild(
        stmt,
        [&](const Stmt& child) {
          Walk(child, [&](const Stmt& inner) {
            const auto* allocate = inner.As<Allocate>();
            found |= (inner.Is<For>() && IsWithinBlock(*inner.As<For>())) || inner.Is<Barrier>() ||
                     inner.Is<AwaitCopies>() || (allocate != nullptr && allocate->buffer->scope == Scope::kShared);
          });
        },
        [](const Expr& /*expr*/) {});
    return found;
  }

  // Only some threads fill what all have one of between them, so no other may go on to use that in the same statement.
  bool FillsAndUses(const Stmt& stmt) const {
    absl::flat_hash_set<Buffer> own;
    Walk(stmt, [&](const Stmt& part) {
      if (const auto* allocate = part.As<Allocate>()) own.insert(allocate->buffer);
    });
    bool fills = false, uses = false;
    for (const Buffer& buffer : BuffersWritten(stmt)) {
      const bool is_common = buffer->scope == Scope::kShared && allocated_by_threads_.contains(buffer);
      fills |= is_common;
      uses |= !is_common && !own.contains(buffer);
    }
    return fills && uses;
  }

  Uses UsesOf(const Stmt& stmt, const Context& context) const {
    Uses uses;
    for (const Access& access : Accesses(stmt)) {
      const Scope scope = access.buffer->scope;
      if (scope != Scope::kShared && scope != Scope::kGlobal) continue;
      const bool is_copy = access.is_write && context.is_async && scope == Scope::kShared;
      const Use::Kind kind = is_copy           ? Use::Kind::kCopyInFlight
                             : access.is_write ? Use::Kind::kWrite
                                               : Use::Kind::kRead;
      // Each iteration would have its own, but the threads have one between them.
      Merge(uses, {{access.buffer, kind, allocated_by_threads_.contains(access.buffer) ? nullptr : context.run}});
    }
    return uses;
  }

  static void Synchronize(Uses& pending) {
    std::erase_if(pending, [](const Use& use) { return use.kind != Use::Kind::kCopyInFlight; });
  }

  // A barrier, if one must come before `uses`, which are then pending.
  static Stmt Admit(const Uses& uses, Uses& pending) {
    const bool must_wait = std::ranges::any_of(uses, [&](const Use& later) {
      return std::ranges::any_of(pending, [&](const Use& earlier) { return Conflicts(earlier, later); });
    });
    if (must_wait) Synchronize(pending);
    Merge(pending, uses);
    return must_wait ? Stmt(Barrier{}) : Stmt();
  }

  Stmt Place(const Stmt& stmt, const Context& context, Uses& pending) {
    if (const auto* seq = stmt.As<Seq>()) {
      std::vector<Stmt> stmts;
      for (const Stmt& part : seq->stmts) stmts.push_back(Place(part, context, pending));
      return MakeSeq(stmts);
    }
    if (stmt.Is<Barrier>()) Synchronize(pending);
    if (const auto* wait = stmt.As<AwaitCopies>()) Land(*wait, pending);
    const auto* loop = stmt.As<For>();
    const bool is_one_threads = context.run != nullptr || (loop != nullptr && IsWithinBlock(*loop));
    const bool has_parts = loop != nullptr || stmt.Is<If>();
    // Outside loops over threads, all may read what the first stores, even within one statement.
    if (!has_parts || (is_one_threads && !HasCooperatingParts(stmt) && !FillsAndUses(stmt))) {
      return MakeSeq({Admit(UsesOf(stmt, loop != nullptr ? Inside(*loop, context) : context), pending), stmt});
    }
    const Expr head = loop != nullptr ? loop->extent : stmt.As<If>()->condition;
    const Stmt barrier = Admit(UsesOf(If{head, Seq{}}, context), pending);
    return MakeSeq(
        {barrier, loop != nullptr ? Place(*loop, context, pending) : Place(*stmt.As<If>(), context, pending)});
  }

  static void Land(const AwaitCopies& wait, Uses& pending) {
    Uses landed;
    for (const Use& use : pending) {
      if (use.kind == Use::Kind::kCopyInFlight) landed.push_back({use.buffer, Use::Kind::kWrite, nullptr});
    }
    if (wait.in_flight == 0)
      std::erase_if(pending, [](const Use& use) { return use.kind == Use::Kind::kCopyInFlight; });
    Merge(pending, landed);
  }

  Stmt Place(const If& branch, const Context& context, Uses& pending) {
    Uses otherwise = pending;
    const Stmt then_case = Place(branch.then_case, context, pending);
    const Stmt else_case = branch.else_case ? Place(branch.else_case, context, otherwise) : Stmt();
    Merge(pending, otherwise);
    return If{branch.condition, then_case, else_case};
  }

  // An iteration starts with what the one before left pending, in which the inner loops were other runs.
  Stmt Place(const For& loop, const Context& context, Uses& pending) {
    For placed = loop;
    Uses at_start = pending;
    while (true) {
      Uses at_end = at_start;
      placed.body = Place(loop.body, Inside(loop, context), at_end);
      for (Use& use : at_end) use.run = use.run == context.run ? use.run : nullptr;
      if (!IsWithinBlock(loop) && Merge(at_start, at_end)) continue;
      if (loop.extent.AsInt() > 0) pending.clear();
      Merge(pending, at_end);
      return placed;
    }
  }

  BlockShape shape_;
  absl::flat_hash_set<Buffer> allocated_by_threads_;
};

}  // namespace

PrimFunc PlaceBarriers(const PrimFunc& kernel) {
  std::vector<Stmt> stmts = Statements(kernel.body);
  for (Stmt& stmt : stmts) {
    if (!stmt.Is<For>()) continue;
    For launch = *stmt.As<For>();
    launch.body = Placer(stmt).Run(launch.body);
    stmt = launch;
  }
  return WithBody(kernel, MakeSeq(stmts));
}

}  // namespace kiln::tir::gpu
