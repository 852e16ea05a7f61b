#pragma once

// The instructions of a GPU's matrix unit. A warp runs each on whole square tiles, which it holds in Scope::kFragment.
// In TIR, one is the loops that it stands for, with an annotation that `tensorize` gives them:
//
//   clear            F[i, j] = 0
//   load             F[i, j] = S[i, j]          S is in shared memory.
//   load_transposed  F[i, j] = S[j, i]
//   multiply         C[i, j] += A[i, k] * B[k, j]      Tensor cores take B[j, k].
//   store            M[i, j] = F[i, j]
//
// The last two axes of a fragment are cut into tiles. If it is allocated outside the loop over warps, its first axis
// numbers them.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "arith/analyzer.h"
#include "ir/target/target.h"
#include "tir/ir/stmt.h"
#include "tir/schedule/schedule.h"

namespace kiln::tir::gpu {

enum class TileOp : uint8_t { kClear, kLoad, kLoadTransposed, kMultiply, kStore };

int TileSide(MatrixUnit unit);

// Of the factors. Sums are float32.
bool Multiplies(MatrixUnit unit, DType dtype);

// `dtype` is that of the factors, which `clear` and `store` never see.
const TensorIntrinsic& TileIntrinsic(MatrixUnit unit, TileOp op, DType dtype);

// By names such as "tensor_core_multiply_float16" and "simdgroup_store". Null if there is none.
const TensorIntrinsic* FindTileIntrinsic(std::string_view name);

// A tensorized loop of a kernel whose buffers are flattened.
struct TileInstruction {
  struct Fragment {
    Buffer buffer;
    std::vector<Expr> tile;  // Its indices, of which the last two count tiles.
  };
  struct Rows {
    Buffer buffer;
    Expr offset, stride;
  };

  static bool Marks(const For& loop);

  // Fails unless the loops do just what an instruction of `unit` does.
  static absl::StatusOr<TileInstruction> Of(const For& loop, MatrixUnit unit, const arith::Analyzer& analyzer);

  TileOp op;
  std::vector<Fragment> fragments;  // The one that it writes is first.
  Rows memory = {};                 // Of a load or a store.
};

}  // namespace kiln::tir::gpu
