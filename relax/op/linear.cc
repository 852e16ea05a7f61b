#include "relax/op/linear.h"

#include <vector>

#include "ir/expr/build.h"
#include "ir/node/status.h"
#include "relax/op/axes.h"
#include "relax/op/operands.h"
#include "relax/op/precision.h"

namespace kiln::relax {
namespace {

using te::Indices;

// The field f of the word w has the element 8 * f + w, as the fields of codes have them once every other is masked.
constexpr int kRoundedWords = 2 * kWordsOfStep;

// Adding it leaves a small float's nearest integer in the lowest bits.
constexpr double kRounder = 0x1.8p23;
constexpr int64_t kBitsOfRounder = 0x4B400000;
constexpr double kLeastPeak = 1e-30;  // Whose inverse is still finite.

absl::Status RequireBits(int bits) {
  return bits == 4 || bits == 8 ? absl::OkStatus() : Error("codes have 4 or 8 bits, not ", bits);
}

absl::Status RequireWeights(const TensorType& weights) {
  return WorkingType(weights.dtype) == kFloat32 && weights.rank() == 2
             ? absl::OkStatus()
             : Error("expected a matrix of floats of up to 32 bits, not ", weights);
}

// Gives the number of steps along the depth.
absl::StatusOr<Expr> StepsOf(const TensorType& codes, const TensorType& scales, InferContext& context) {
  KILN_RETURN_IF_ERROR(RequireTensor(codes, "the codes", kInt32, 4));
  KILN_RETURN_IF_ERROR(RequireWeights(scales));
  KILN_RETURN_IF_ERROR(RequireShape(codes, "the codes", Join(scales.shape, {codes.shape[2], kWordsOfStep}), context));
  return codes.shape[1] * codes.shape[2];
}

Expr ShiftedRight(const Expr& word, const Expr& bits) {
  return MakeBinary(BinaryOp::kShiftRight, word, MakeCast(kInt32, bits));
}

}  // namespace

absl::StatusOr<TensorType> Linear::Infer(const Types& inputs, InferContext& context) {
  KILN_RETURN_IF_ERROR(RequireInputs(inputs, 2));
  KILN_RETURN_IF_ERROR(RequireTensor(inputs[0], "the data", kFloat32, 2));
  KILN_RETURN_IF_ERROR(RequireWeights(inputs[1]));
  KILN_RETURN_IF_ERROR(context.RequireEqual(inputs[0].shape[1], inputs[1].shape[1], "the inner extents"));
  return TensorType{kFloat32, {inputs[0].shape[0], inputs[1].shape[0]}};
}

Buffer Linear::Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) {
  const Buffer &data = inputs[0], &weights = inputs[1];
  return te.Reduce(
      "linear", te::Reducer::kSum, outputs[0].shape, {weights->shape[1]},
      [&](const Indices& i, const Indices& r) { return data[{i[0], r[0]}] * Widen(weights[{i[1], r[0]}]); });
}

absl::StatusOr<TensorType> GroupedLinear::Infer(const Types& inputs, InferContext& context) const {
  KILN_RETURN_IF_ERROR(RequireInputs(inputs, 3));
  KILN_RETURN_IF_ERROR(RequireBits(bits));
  KILN_RETURN_IF_ERROR(RequireTensor(inputs[0], "the data", kFloat32, 2));
  KILN_ASSIGN_OR_RETURN(const Expr steps, StepsOf(inputs[1], inputs[2], context));
  KILN_RETURN_IF_ERROR(context.RequireEqual(inputs[0].shape[1], steps * ElementsOfStep(bits), "the inner extents"));
  return TensorType{kFloat32, {inputs[0].shape[0], inputs[1].shape[0]}};
}

Buffer GroupedLinear::Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const {
  const Buffer &data = inputs[0], &codes = inputs[1], &scales = inputs[2];
  const Shape depth = {codes->shape[1], codes->shape[2], kInt32.bits / bits, kWordsOfStep};
  return te.Reduce("linear", te::Reducer::kSum, outputs[0].shape, depth, [&](const Indices& i, const Indices& r) {
    const Expr code = And(ShiftedRight(codes[{i[1], r[0], r[1], r[3]}], r[2] * bits), (1 << bits) - 1);
    const Expr weight = MakeCast(kFloat32, code - (1 << (bits - 1))) * Widen(scales[{i[1], r[0]}]);
    return data[{i[0], FlatIndex(r, depth)}] * weight;
  });
}

absl::StatusOr<Types> RoundInSteps::Infer(const Types& inputs, InferContext& /*context*/) const {
  KILN_RETURN_IF_ERROR(RequireInputs(inputs, 1));
  KILN_RETURN_IF_ERROR(RequireBits(bits));
  KILN_RETURN_IF_ERROR(RequireTensor(inputs[0], "the data", kFloat32, 2));
  const int64_t depth = inputs[0].shape[1].AsInt().value_or(-1);
  if (depth % ElementsOfStep(bits) != 0) return Error(inputs[0], " is not whole steps of ", ElementsOfStep(bits));
  const Shape steps = {inputs[0].shape[0], depth / ElementsOfStep(bits)};
  return Types{{kInt32, Join(steps, {kRoundedWords})}, {kFloat32, steps}, {kInt32, steps}};
}

// A NaN or an infinity leaves any bits in the words, but spoils the scale and so the results.
Buffers RoundInSteps::Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const {
  const Shape& steps = outputs[1].shape;
  const int size = ElementsOfStep(bits), width = 2 * bits;
  const double largest = (1 << (width - 1)) - 1;
  const auto element = [&](const Indices& step, const Expr& k) { return inputs[0][{step[0], step[1] * size + k}]; };
  const Buffer peak = te.Reduce("peak", te::Reducer::kMax, steps, {size}, [&](const Indices& i, const Indices& r) {
    return MakeCall(Intrinsic::kAbs, {element(i, r[0])});
  });
  const Buffer scales =
      te.Compute("scale", steps, [&](const Indices& i) { return Max(peak[i], kLeastPeak) * (1 / largest); });
  const Buffer inverse = te.Compute("inverse", steps, [&](const Indices& i) { return 1 / scales[i]; });
  const auto rounded = [&](const Indices& step, const Expr& k) {
    return Reinterpret(kInt32, MakeCall(Intrinsic::kMulAdd, {element(step, k), inverse[step], kRounder})) -
           kBitsOfRounder;
  };
  const Buffer words = te.Compute("words", outputs[0].shape, [&](const Indices& i) {
    Expr word = Zero(kInt32);
    for (int field = 0; field < size / kRoundedWords; ++field) {
      const Expr value = And(rounded(Part(i, 0, 2), i[2] + field * kRoundedWords), (1 << width) - 1);
      word = Or(word, MakeBinary(BinaryOp::kShiftLeft, value, field * width));
    }
    return word;
  });
  const Buffer offsets = te.Reduce("offset", te::Reducer::kSum, steps, {size}, [&](const Indices& i, const Indices& r) {
    return rounded(i, r[0]) * -(1 << (bits - 1));
  });
  return {words, scales, offsets};
}

absl::StatusOr<TensorType> RoundedLinear::Infer(const Types& inputs, InferContext& context) const {
  KILN_RETURN_IF_ERROR(RequireInputs(inputs, 5));
  KILN_RETURN_IF_ERROR(RequireBits(bits));
  KILN_RETURN_IF_ERROR(RequireTensor(inputs[0], "the words", kInt32, 3));
  KILN_RETURN_IF_ERROR(RequireTensor(inputs[1], "the scales", kFloat32, 2));
  KILN_RETURN_IF_ERROR(RequireTensor(inputs[2], "the offsets", kInt32, 2));
  KILN_ASSIGN_OR_RETURN(const Expr count, StepsOf(inputs[3], inputs[4], context));
  const Shape steps = {inputs[0].shape[0], count};
  KILN_RETURN_IF_ERROR(RequireShape(inputs[0], "the words", Join(steps, {kRoundedWords}), context));
  KILN_RETURN_IF_ERROR(RequireShape(inputs[1], "the scales", steps, context));
  KILN_RETURN_IF_ERROR(RequireShape(inputs[2], "the offsets", steps, context));
  return TensorType{kFloat32, {steps[0], inputs[3].shape[0]}};
}

Buffer RoundedLinear::Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const {
  const Buffer &words = inputs[0], &row_scales = inputs[1], &offsets = inputs[2];
  const Buffer &codes = inputs[3], &scales = inputs[4];
  const Shape depth = Part(codes->shape, 1, 3);
  const int every_other_field = bits == 4 ? 0x0F0F0F0F : 0x00FF00FF;
  return te.Reduce("linear", te::Reducer::kSum, outputs[0].shape, depth, [&](const Indices& i, const Indices& r) {
    const Indices step = {i[0], FlatIndex(r, depth)};
    std::vector<Expr> operands = {offsets[step]};
    for (int word = 0; word < kRoundedWords; ++word) {
      const Expr packed = codes[{i[1], r[0], r[1], word % kWordsOfStep}];
      operands.push_back(And(word < kWordsOfStep ? packed : ShiftedRight(packed, bits), every_other_field));
      operands.push_back(words[Join(step, {word})]);
    }
    const Expr sum = MakeCall(bits == 4 ? Intrinsic::kDotBytes : Intrinsic::kDotShorts, operands);
    return MakeCast(kFloat32, sum) * (row_scales[step] * Widen(scales[{i[1], r[0]}]));
  });
}

}  // namespace kiln::relax
