#include "tir/gpu/threads.h"

#include <algorithm>

#include "ir/expr/visit.h"
#include "ir/target/target.h"
#include "tir/ir/visit.h"

namespace kiln::tir::gpu {
namespace {

constexpr int64_t kLargestExtent = 1 << 20;  // Far beyond any limit, and three of them multiply without overflow.

bool IsStray(const Expr& expr) {
  const auto* load = expr.As<Load>();
  const auto* let = expr.As<Let>();
  return expr.Is<Checked>() || (load != nullptr && std::ranges::any_of(load->indices, ReadsData)) ||
         (let != nullptr && let->var.dtype() == kIndex && ReadsData(let->value));
}

}  // namespace

std::optional<int> ThreadDimension(const For& loop) {
  constexpr auto kAxes = std::to_array<std::string_view>({"threadIdx.x", "threadIdx.y", "threadIdx.z"});
  const auto* axis = std::ranges::find(kAxes, loop.thread);
  return loop.kind == LoopKind::kThread && axis != kAxes.end() ? std::optional<int>(axis - kAxes.begin())
                                                               : std::nullopt;
}

bool IsOverBlocks(const For& loop) { return loop.kind == LoopKind::kThread && loop.thread.starts_with("blockIdx"); }
bool IsOverWarps(const For& loop) { return loop.kind == LoopKind::kThread && loop.thread == kWarpAxis; }
bool IsAsync(const For& loop) { return std::ranges::count(loop.annotations, kAsync, &Annotation::key) > 0; }

BlockShape BlockShape::Of(const Stmt& launch) {
  BlockShape shape;
  int64_t warps = 0;
  Walk(launch, [&](const Stmt& stmt) {
    const auto* loop = stmt.As<For>();
    if (loop == nullptr || !IsWithinBlock(*loop)) return;
    int64_t& longest = IsOverWarps(*loop) ? warps : shape.extents[*ThreadDimension(*loop)];
    longest = std::max(longest, std::min(loop->extent.AsInt().value_or(0), kLargestExtent));
  });
  const int64_t rows = shape.extents[1] * shape.extents[2];
  shape.extents[0] = std::max(shape.extents[0], (warps * kWarpSize + rows - 1) / rows);
  return shape;
}

std::vector<Stmt> LaunchesOf(const PrimFunc& kernel) {
  std::vector<Stmt> launches = Statements(kernel.body);
  std::erase_if(launches, [](const Stmt& stmt) { return !stmt.Is<For>(); });
  return launches;
}

std::optional<int64_t> ShuffleMask(const Load& load) {
  if (load.buffer->scope != Scope::kThread || load.indices.empty()) return std::nullopt;
  const auto* other = load.indices[0].As<Binary>();
  return other != nullptr && other->op == BinaryOp::kXor ? other->b.AsInt() : std::nullopt;
}

bool MayStray(const Expr& expr) { return Contains(expr, IsStray); }

bool MayStray(const Stmt& stmt) {
  bool found = false;
  WalkExprs(stmt, [&](const Expr& expr) { found |= IsStray(expr); });
  Walk(stmt, [&](const Stmt& part) {
    part.Visit(Overloaded{
        [&](const Store& store) { found |= std::ranges::any_of(store.indices, ReadsData); },
        [&](const For& loop) { found |= ReadsData(loop.extent); },
        [&](const Bind& bind) { found |= bind.var.dtype().is_integer() && ReadsData(bind.value); },
        [&](const Assert& /*check*/) { found = true; },
        [](const auto& /*other*/) {},
    });
  });
  return found;
}

}  // namespace kiln::tir::gpu
