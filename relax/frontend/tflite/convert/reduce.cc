#include "relax/op/reduce.h"

#include <algorithm>
#include <bit>

#include "relax/frontend/tflite/convert/converter.h"
#include "relax/frontend/tflite/convert/quantized.h"
#include "relax/op/gather.h"
#include "relax/op/sort.h"

namespace kiln::relax::tflite {
namespace {

constexpr int kKeepsAxes = 0;

// An axis may be named twice.
absl::StatusOr<std::vector<int>> ReducedAxes(const Operation& node) {
  KILN_ASSIGN_OR_RETURN(std::vector<int> axes, node.Axes(1, node.Input(0).rank()));
  std::ranges::sort(axes);
  axes.erase(std::ranges::unique(axes).begin(), axes.end());
  return axes;
}

template <Reduction reduction>
Outputs ConvertPlain(const Operation& node) {
  KILN_RETURN_IF_ERROR(RequireScaleOfOutput(node, 0));
  KILN_ASSIGN_OR_RETURN(const std::vector<int> axes, ReducedAxes(node));
  return node.Input(0).Reduced(reduction, axes, node.options().Flag(kKeepsAxes));
}

// A mean divides the multiplier, after scaling it up as far as it can.
template <Reduction reduction>
Outputs ConvertSum(const Operation& node) {
  if (!IsQuantized(node)) return ConvertPlain<reduction>(node);
  KILN_ASSIGN_OR_RETURN(const std::vector<int> axes, ReducedAxes(node));
  KILN_ASSIGN_OR_RETURN(const Scales scales, Scales::Of(node));
  Multiplier multiplier = Multiplier::Of(double{scales.in.step} / scales.out.step);
  if (reduction == Reduction::kMean) {
    const int64_t count = Product(Permuted(node.Input(0).shape(), axes)).AsInt().value_or(0);
    if (count < 1) return Unsupported("the mean of codes must be over a fixed number of them");
    const int shift =
        std::min({static_cast<int>(std::bit_width(static_cast<uint64_t>(count))) - 1, 32, 31 + multiplier.exponent});
    multiplier = {static_cast<int32_t>((int64_t{multiplier.fraction} << shift) / count), multiplier.exponent - shift};
  }
  const Tensor sums = Centered(node, 0, scales.in).Reduced(Reduction::kSum, axes, node.options().Flag(kKeepsAxes));
  return ToCodes(node, Rescaled(node, sums, {multiplier}), scales.out);
}

template <Reduction reduction>
Outputs ConvertArg(const Operation& node) {
  KILN_ASSIGN_OR_RETURN(const int axis, node.Axis(1, node.Input(0).rank()));
  return node.Input(0).Apply(ArgReduce{reduction, axis}).As(node.OutputType());
}

Outputs ConvertCumsum(const Operation& node) {
  enum Option : uint8_t { kExclusive, kReverse };
  KILN_ASSIGN_OR_RETURN(const int axis, node.Axis(1, node.Input(0).rank()));
  return node.Input(0).Apply(CumSum{axis, node.options().Flag(kExclusive), node.options().Flag(kReverse)});
}

Outputs ConvertTopK(const Operation& node) {
  const Tensor x = node.Input(0);
  KILN_ASSIGN_OR_RETURN(const int axis, ResolveAxis(-1, x.rank()));
  KILN_ASSIGN_OR_RETURN(const Shape count, node.Sizes(1));
  if (count.size() != 1 || node.output_count() != 2) return Error("it takes one count, and has two outputs");
  const Tensor positions = x.Apply(ArgSort{axis, count[0], true});
  return std::vector{x.Apply(GatherElements{axis}, {positions}), positions.As(*node.OutputInfo(1).dtype)};
}

using enum Takes;

constexpr Converter kConverters[] = {
    {"ARG_MAX", ConvertArg<Reduction::kMax>, 2, 0},
    {"ARG_MIN", ConvertArg<Reduction::kMin>, 2, 0},
    {"CUMSUM", ConvertCumsum, 2, 102, kNothingElse},
    {"MEAN", ConvertSum<Reduction::kMean>, 2, 27},
    {"REDUCE_ALL", ConvertPlain<Reduction::kMin>, 2, 27, kNothingElse},
    {"REDUCE_ANY", ConvertPlain<Reduction::kMax>, 2, 27, kNothingElse},
    {"REDUCE_MAX", ConvertPlain<Reduction::kMax>, 2, 27},
    {"REDUCE_MIN", ConvertPlain<Reduction::kMin>, 2, 27},
    {"REDUCE_PROD", ConvertPlain<Reduction::kProduct>, 2, 27, kNothingElse},
    {"SUM", ConvertSum<Reduction::kSum>, 2, 27},
    {"TOPK_V2", ConvertTopK, 2, 0},
};

}  // namespace

absl::Span<const Converter> ReduceConverters() { return kConverters; }

}  // namespace kiln::relax::tflite
