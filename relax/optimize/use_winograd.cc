#include "relax/optimize/use_winograd.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "ir/expr/visit.h"
#include "relax/op/conv.h"
#include "relax/op/winograd.h"
#include "relax/optimize/emit.h"
#include "relax/optimize/steps.h"

namespace kiln::relax {
namespace {

using Tile = std::vector<int64_t>;

constexpr int kMostAxes = 2;  // Each multiplies the error, and the code of the transforms.
constexpr int64_t kLeastChannels = 8;
constexpr int64_t kTypicalSide = 256;  // Of the input, which later layers have divided.

// Times are in multiply-adds, and typical of any processor with vectors.
constexpr double kFetchWeight = 20;     // From main memory, which partly overlaps the arithmetic.
constexpr double kTransformPoint = 12;  // With its store and its load.
constexpr double kLeastSaving = 0.85;

int64_t Typical(const Expr& side) {
  VarMap sizes;
  for (const Var& symbol : FreeVars(side)) sizes[symbol] = kTypicalSide;
  return std::max<int64_t>(Substitute(side, sizes).AsInt().value_or(kTypicalSide), 1);
}

// A symbolic batch counts as one, for which larger weights hurt most.
double Time(const Shape& output, const std::vector<int64_t>& weights, const std::optional<Tile>& tile) {
  auto rows = static_cast<double>(output[0].AsInt().value_or(1));
  double points = 1;
  for (size_t axis = 0; axis + 2 < weights.size(); ++axis) {
    const int64_t side = tile ? (*tile)[axis] : 1;
    rows *= std::ceil(static_cast<double>(Typical(output[axis + 1])) / static_cast<double>(side));
    points *= static_cast<double>(weights[axis + 2] + side - 1);
  }
  const auto out = static_cast<double>(weights[0]);
  const auto in = static_cast<double>(weights[1]);
  const double per_weight = std::max(rows, kFetchWeight) + std::min(rows, kFetchWeight) / 3;
  return points * (in * out * per_weight + (tile ? rows * (in + out) * kTransformPoint : 0));
}

std::optional<Tile> ChooseTile(const Shape& output, const std::vector<int64_t>& weights, bool is_of_integers) {
  std::vector<Tile> tiles = {{}};
  for (size_t axis = 2; axis < weights.size(); ++axis) {
    std::vector<Tile> longer;
    for (const int64_t points : kWinogradPoints) {
      const int64_t side = points - weights[axis] + 1;
      if (is_of_integers && points > kMostIntegerPoints) continue;
      if (weights[axis] == 1 ? side != 1 : side < 2) continue;
      for (const Tile& tile : tiles) longer.emplace_back(tile).push_back(side);
    }
    tiles = longer;
  }
  std::optional<Tile> best;
  double best_time = kLeastSaving * Time(output, weights, std::nullopt);
  for (const Tile& tile : tiles) {
    if (const double time = Time(output, weights, tile); time < best_time) {
      best = tile;
      best_time = time;
    }
  }
  return best;
}

bool IsDense(const Conv& conv) {
  const auto is_one = [](int64_t step) { return step == 1; };
  return conv.groups == 1 && std::ranges::all_of(conv.window.strides, is_one) &&
         std::ranges::all_of(conv.window.dilations, is_one);
}

}  // namespace

std::optional<Value> TryWinograd(Builder& builder, const Conv& conv, const Value& data, const Value& weights,
                                 const Shape& output) {
  const std::vector<int64_t> shape = *StaticShape(weights.shape());
  if (!IsDense(conv) || std::ssize(shape) > kMostAxes + 2 || std::min(shape[0], shape[1]) < kLeastChannels)
    return std::nullopt;
  const std::optional<Tile> tile = ChooseTile(output, shape, data.dtype().is_integer());
  if (!tile) return std::nullopt;
  const Value transformed = builder.Apply(WinogradWeights{*tile}, {EmitAsType(builder, weights, data.dtype())});
  return builder.Apply(WinogradConv{*tile, conv.window}, {data, transformed});
}

Function UseWinograd(const Function& function) {
  const absl::flat_hash_set<Value> before_steps = FindValuesBeforeSteps(function);
  return RewriteValues(function, [&](Builder& builder, const Binding& binding) -> std::optional<Value> {
    const auto* conv = binding.op.As<Conv>();
    if (conv == nullptr || binding.outputs[0].dtype() != kFloat32) return std::nullopt;
    if (before_steps.contains(binding.outputs[0])) return std::nullopt;
    // A filter that someone designed may count on exact sums, such as a zero where the image is flat.
    const Array* weights = builder.ConstantOf(binding.inputs[1]);
    if (weights == nullptr || !LooksLearned(*weights)) return std::nullopt;
    return TryWinograd(builder, *conv, binding.inputs[0], binding.inputs[1], binding.outputs[0].shape());
  });
}

}  // namespace kiln::relax
