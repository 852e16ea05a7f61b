#include "tir/transform/lower.h"

#include <array>
#include <string_view>

#include "absl/types/span.h"
#include "ir/node/status.h"
#include "tir/ir/stmt.h"
#include "tir/ir/visit.h"
#include "tir/math/expand_math.h"
#include "tir/transform/passes.h"

namespace kiln::tir {
namespace {

bool IsBlock(const Stmt& stmt) { return stmt.Is<Block>(); }
bool IsAligned(const Stmt& stmt) { return stmt.Is<Allocate>() && !stmt.As<Allocate>()->alignments.empty(); }
bool IsThreadLoop(const Stmt& stmt) { return stmt.Is<For>() && stmt.As<For>()->kind == LoopKind::kThread; }

constexpr auto kPasses = std::to_array<KernelPass>({
    {"lower-blocks", LowerBlocks, "blocks", IsBlock},
    {"compact-buffers", CompactBuffers},
    {"align-storage", AlignStorage, "buffers with alignments", IsAligned},
    {"settle-on-cpu", SettleOnCpu, "loops bound to threads", IsThreadLoop},
    // Early, so that `m // W` and `m % W` join into `m` before anything is substituted for it.
    {"flatten-buffers", FlattenBuffers},
    {"simplify", Simplify},
    {"hoist-guards", HoistGuards},
    {"specialize-tails", SpecializeTails},
    {"trim-loops", TrimLoops},
    // Leaves less to copy, and to simplify in every copy.
    {"hoist-indices", HoistIndices},
    // Before vectorising, so that a vector that is wholly inside or outside a tail is known to be and gets no mask.
    {"unroll", Unroll},
    {"simplify-unrolled", Simplify},
    {"hoist-unrolled-indices", HoistIndices},
    {"vectorize", Vectorize},
    {"expand-math", ExpandMath},
    {.name = "interleave", .run = Interleave, .is_optional = true},
    {"remove-unused", RemoveUnused},
});

}  // namespace

absl::Span<const KernelPass> LoweringPasses() { return kPasses; }

absl::Status CheckReadyFor(std::string_view pass, const PrimFunc& func) {
  for (const KernelPass& earlier : kPasses) {
    if (earlier.name == pass) break;
    if (earlier.is_removed == nullptr) continue;
    bool is_left = false;
    Walk(func.body, [&](const Stmt& stmt) { is_left |= earlier.is_removed(stmt); });
    if (is_left) return Error("must come after `", earlier.name, "`: `", func.name, "` still has ", earlier.removes);
  }
  return absl::OkStatus();
}

PrimFunc Lower(const PrimFunc& func) {
  PrimFunc lowered = func;
  for (const KernelPass& pass : kPasses) lowered = pass.run(lowered);
  return lowered;
}

}  // namespace kiln::tir
