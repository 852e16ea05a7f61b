#pragma once

// How a kernel for a GPU is written. It is ordinary TIR, and means what it would if every loop were serial:
//
//   for b in T.thread_binding(blocks, "blockIdx.x"):     Each statement of the kernel's body is one launch.
//     S = T.alloc_buffer((128,), scope="shared")
//     for t in T.thread_binding(128, "threadIdx.x"):     All threads do this,
//       S[t] = A[b, t]
//     for t in T.thread_binding(128, "threadIdx.x"):     and then this, after a barrier that analysis places.
//       B[b, t] = S[127 - t]
//
// A loop over threads inside another on the same axis deals its iterations out to the same threads, which is how TVM
// writes a cooperative fetch. What lies outside all loops over threads is run by all, but only the first one stores.

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "tir/ir/stmt.h"

namespace kiln::tir::gpu {

inline constexpr std::string_view kBlockAxis = "blockIdx.x";
inline constexpr std::string_view kWarpAxis = "warpIdx.x";  // The threads of a warp run its body together.
inline constexpr std::string_view kThreadAxis = "threadIdx.x";

// Annotates a loop over threads whose stores to shared memory may still be under way when it ends. They are done once
// an AwaitCopies has waited for them.
inline constexpr std::string_view kAsync = "async";

// 0 for a loop over "threadIdx.x", 1 for y, 2 for z, and nothing for any other.
std::optional<int> ThreadDimension(const For& loop);

bool IsOverBlocks(const For& loop);
bool IsOverWarps(const For& loop);
inline bool IsWithinBlock(const For& loop) { return IsOverWarps(loop) || ThreadDimension(loop); }
bool IsAsync(const For& loop);

// The threads of one block, which are numbered with x fastest.
struct BlockShape {
  // Enough for the longest loop on each axis. One whose extent is not a constant counts for nothing.
  static BlockShape Of(const Stmt& launch);

  int64_t threads() const { return extents[0] * extents[1] * extents[2]; }

  std::array<int64_t, 3> extents = {1, 1, 1};
};

// The loops over blocks in a kernel's body, once `bind-threads` has run. All else there is a Bind.
std::vector<Stmt> LaunchesOf(const PrimFunc& kernel);

// For an element `[t ^ mask, ...]` of a buffer in Scope::kThread, which another thread of the warp holds.
std::optional<int64_t> ShuffleMask(const Load& load);

// Whether an address or a check depends on data. Such code must not run on what a failed kernel left behind.
bool MayStray(const Expr& expr);
bool MayStray(const Stmt& stmt);

}  // namespace kiln::tir::gpu
