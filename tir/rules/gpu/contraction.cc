#include "tir/rules/gpu/contraction.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ir/expr/build.h"
#include "tir/gpu/threads.h"
#include "tir/gpu/tile_instructions.h"

namespace kiln::tir::gpu {
namespace {

constexpr int64_t kLeastSide = 5;
constexpr int64_t kLeastDepth = 4;

// The same value in `half`, if it was widened from that, or else null.
Expr Narrowed(const Expr& value, DType half) {
  if (const auto* cast = value.As<Cast>()) return cast->value.dtype() == half ? cast->value : Expr();
  if (value == Zero(value.dtype())) return Zero(half);
  const auto* choice = value.As<IfThenElse>();
  if (choice == nullptr) return {};
  const Expr if_true = Narrowed(choice->if_true, half), if_false = Narrowed(choice->if_false, half);
  return if_true && if_false ? MakeIfThenElse(choice->condition, if_true, if_false) : Expr();
}

// Whether it is computed by itself, as the row of a softmax that follows would not be.
bool IsElementwise(const Stage& follower) {
  return !follower.reduces() && follower.spatial.empty() && !MayStray(follower.value);
}

}  // namespace

std::optional<Contraction> Contraction::Of(const Stage& stage) {
  if (!stage.reduces() || stage.combine != BinaryOp::kAdd || MayStray(stage.value)) return std::nullopt;
  const auto* product = stage.value.As<Binary>();
  if (product == nullptr || product->op != BinaryOp::kMul) return std::nullopt;
  Contraction found = {.left = product->a, .right = product->b, .depth = stage.reduce};
  bool ends_with_rows = false;
  for (const Dim& dim : stage.spatial) {
    const bool moves_left = Uses(found.left, dim.axis), moves_right = Uses(found.right, dim.axis);
    (moves_left == moves_right ? found.batch : moves_left ? found.rows : found.columns).push_back(dim);
    if (moves_left != moves_right) ends_with_rows = moves_left;
  }
  // Neighbouring threads store neighbouring columns.
  if (ends_with_rows) {
    std::swap(found.left, found.right);
    std::swap(found.rows, found.columns);
  }
  return found;
}

bool Contraction::IsWorthTiles() const {
  return std::min(Estimate(rows), Estimate(columns)) >= kLeastSide && Estimate(depth) >= kLeastDepth;
}

bool Contraction::ConvertForMatrixUnit(const GpuModel& gpu) {
  if (left.dtype() != kFloat32) return false;
  if (Multiplies(gpu.matrices, kFloat32)) return true;
  for (const DType half : {kFloat16, kBFloat16}) {
    const Expr narrow_left = Narrowed(left, half), narrow_right = Narrowed(right, half);
    if (!Multiplies(gpu.matrices, half) || !narrow_left || !narrow_right) continue;
    left = narrow_left;
    right = narrow_right;
    return true;
  }
  return false;
}

Stage TakeEpilogue(Stages& stages, const Stage& stage) {
  const std::vector<size_t> readers = stages.ReadersOf(stage.result);
  if (readers.size() == 1 && !stage.is_pinned && stages.IsTemporary(stage.result)) {
    const std::optional<Stage> follower = Follow(stages.all[readers[0]], {stage});
    // It runs earlier than it stood, so it must need nothing that is still to be computed.
    const auto is_needed = [&](const Stage& earlier) {
      return !earlier.is_plain() || Reads(follower->value, earlier.result);
    };
    const auto reader = stages.all.begin() + static_cast<ptrdiff_t>(readers[0]);
    if (follower && IsElementwise(*follower) && std::none_of(stages.all.begin(), reader, is_needed)) {
      stages.all.erase(reader);
      return *follower;
    }
  }
  return {.result = stage.result, .indices = stage.indices, .value = stage.element()};
}

}  // namespace kiln::tir::gpu
