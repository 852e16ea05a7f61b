#include "relax/op/requantize.h"

#include "ir/expr/build.h"
#include "ir/node/status.h"
#include "relax/op/axes.h"
#include "relax/op/broadcast.h"
#include "relax/op/operands.h"

namespace kiln::relax {
namespace {

using te::Indices;

constexpr int64_t kFarthestBound = 1 << 16;

// Adding it leaves a small float's nearest integer in the lowest bits.
constexpr double kRounder = 0x1.8p23;
constexpr int64_t kBitsOfRounder = 0x4B400000;

constexpr int kFractionBits = 31;
constexpr int kIntegerBitsOfSum = 12;
constexpr int kCodeBits = 8;
constexpr int kLargestSum = (1 << 29) - 1;  // From half of this on, every share rounds to 0.

Expr Left(const Expr& x, const Expr& bits) { return MakeBinary(BinaryOp::kShiftLeft, x, bits); }
Expr Right(const Expr& x, const Expr& bits) { return MakeBinary(BinaryOp::kShiftRight, x, bits); }

// a * b / 2^31, with ties up.
Expr HighProduct(const Expr& a, const Expr& b) {
  const Expr product = MakeCast(kInt64, a) * MakeCast(kInt64, b);
  return MakeCast(kInt32, Right(product + (1 << (kFractionBits - 1)), kFractionBits));
}

// x / 2^shift, with ties away from zero.
Expr RoundedShift(const Expr& value, const Expr& shift) {
  return Share(value, [&](const Expr& x) {
    const Expr mask = Left(IntConst(kInt32, 1), shift) - 1;
    return Right(x, shift) + MakeCast(kInt32, And(x, mask) > Right(mask, 1) - Right(x, kFractionBits));
  });
}

// Of a positive int32.
Expr LeadingZeros(const Expr& x, int step = 16) {
  const Expr is_short = Eq(Right(x, kInt32.bits - step), 0);
  return Share(MakeSelect(is_short, IntConst(kInt32, step), 0), [&](const Expr& zeros) {
    if (step == 1) return zeros;
    return zeros + Share(Left(x, zeros), [&](const Expr& rest) { return LeadingZeros(rest, step / 2); });
  });
}

Expr NewtonSteps(const Expr& estimate, const Expr& divisor, int steps) {
  constexpr int kOne = 1 << 29;
  if (steps == 0) return estimate;
  return Share(estimate, [&](const Expr& x) {
    return NewtonSteps(x + HighProduct(x, kOne - HighProduct(divisor, x)) * 4, divisor, steps - 1);
  });
}

// 1 / (1 + x) for a fraction x. The steps divide by half of that sum, and start from 48/17 - 32/17 * d.
Expr InverseOfOnePlus(const Expr& x) {
  return Share(Right(x, 1) + (1 << 30), [&](const Expr& half) {
    const Expr twice = NewtonSteps(HighProduct(half, IntConst(kInt32, -1010580540)) + 1515870810, half, 3);
    return MakeCast(kInt32, Min(MakeCast(kInt64, twice) * 2, INT32_MAX));
  });
}

absl::Status RequireBytesAndTable(const TensorType& bytes, const TensorType& table, InferContext& context) {
  if (bytes.dtype != kInt8 && bytes.dtype != kUInt8) return Error("needs int8 or uint8 but got ", bytes);
  return RequireShape(table, "the entries", {1 << kCodeBits}, context);
}

Expr EntryFor(const Buffer& table, const Expr& byte) { return table[{MakeCast(kIndex, MakeCast(kUInt8, byte))}]; }

}  // namespace

absl::StatusOr<TensorType> RoundInto::Infer(const Types& inputs, InferContext& /*context*/) const {
  KILN_RETURN_IF_ERROR(RequireInputs(inputs, 1));
  if (inputs[0].dtype != kFloat32) return Error("needs float32 but got ", inputs[0]);
  if (dtype != kFloat32 && dtype != kInt32 && dtype != kInt16) return Error("gives float32, int32 or int16");
  if (low < -kFarthestBound || low > nan || nan > high || high > kFarthestBound)
    return Error("`low`, `nan` and `high` must be in that order, and within ", kFarthestBound, " of zero");
  return TensorType{dtype, inputs[0].shape};
}

// Each select is one instruction on x86, and the first takes care of a NaN.
Buffer RoundInto::Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const {
  const auto real = [](int64_t value) { return FloatConst(kFloat32, static_cast<double>(value)); };
  return te.Compute("round_into", outputs[0].shape, [&](const Indices& i) {
    const Expr raised = Share(inputs[0][i], [&](const Expr& x) {
      const Expr at_least_low = MakeSelect(real(low) < x, x, real(low));
      return nan == low ? at_least_low : MakeSelect(Ne(x, x), real(nan), at_least_low);
    });
    const Expr within = Share(raised, [&](const Expr& x) { return MakeSelect(x < real(high), x, real(high)); });
    if (dtype == kFloat32) return MakeCall(Intrinsic::kRound, {within});
    return MakeCast(dtype, Reinterpret(kInt32, within + kRounder) - kBitsOfRounder);
  });
}

absl::StatusOr<TensorType> Rescale::Infer(const Types& inputs, InferContext& context) {
  KILN_RETURN_IF_ERROR(RequireInputs(inputs, 3));
  Shape shape;
  for (const TensorType& input : inputs) {
    if (input.dtype != kInt32) return Error("needs int32 but got ", input);
    KILN_ASSIGN_OR_RETURN(shape, BroadcastShapes(shape, input.shape, context));
  }
  return TensorType{kInt32, shape};
}

Buffer Rescale::Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) {
  const Shape& shape = outputs[0].shape;
  return te.Compute("rescale", shape, [&](const Indices& i) {
    const auto operand = [&](int index) { return inputs[index][BroadcastIndex(inputs[index]->shape, shape, i)]; };
    return RoundedShift(HighProduct(operand(0), operand(1)), And(operand(2), kFractionBits));
  });
}

absl::StatusOr<TensorType> LookUpBytes::Infer(const Types& inputs, InferContext& context) {
  KILN_RETURN_IF_ERROR(RequireInputs(inputs, 2));
  KILN_RETURN_IF_ERROR(RequireBytesAndTable(inputs[1], inputs[0], context));
  return TensorType{inputs[0].dtype, inputs[1].shape};
}

Buffer LookUpBytes::Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) {
  return te.Compute("look_up", outputs[0].shape, [&](const Indices& i) { return EntryFor(inputs[0], inputs[1][i]); });
}

absl::StatusOr<TensorType> FixedPointSoftmax::Infer(const Types& inputs, InferContext& context) {
  KILN_RETURN_IF_ERROR(RequireInputs(inputs, 2));
  KILN_RETURN_IF_ERROR(RequireRankAtLeast(inputs[0], 1));
  if (inputs[1].dtype != kInt32) return Error("the exponentials must be int32, not ", inputs[1]);
  KILN_RETURN_IF_ERROR(RequireBytesAndTable(inputs[0], inputs[1], context));
  return TensorType{kInt32, inputs[0].shape};
}

Buffer FixedPointSoftmax::Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) {
  const Buffer &x = inputs[0], &table = inputs[1];
  const int last = x.rank() - 1;
  const Shape rows = Part(x->shape, 0, last), length = {x->shape[last]};
  const Buffer peak = te.Reduce("peak", te::Reducer::kMax, rows, length,
                                [&](const Indices& i, const Indices& r) { return x[Join(i, r)]; });
  const auto exponential = [&](const Indices& i) { return EntryFor(table, peak[Part(i, 0, last)] - x[i]); };
  const Buffer sum = te.Reduce("sum", te::Reducer::kSum, rows, length, [&](const Indices& i, const Indices& r) {
    return MakeCast(kInt64, RoundedShift(exponential(Join(i, r)), IntConst(kInt32, kIntegerBitsOfSum)));
  });
  const auto bounded = [&](const Indices& i) { return MakeCast(kInt32, Min(sum[i], kLargestSum)); };
  const Buffer zeros = te.Compute("zeros", rows, [&](const Indices& i) { return LeadingZeros(bounded(i)); });
  const Buffer inverse = te.Compute(
      "inverse", rows, [&](const Indices& i) { return InverseOfOnePlus(And(Left(bounded(i), zeros[i]), INT32_MAX)); });
  return te.Compute("softmax", outputs[0].shape, [&](const Indices& i) {
    const Indices row = Part(i, 0, last);
    const Expr shift = kIntegerBitsOfSum + kFractionBits - kCodeBits - zeros[row];
    // Halving comes last, so that the shift may be 32.
    return Right(Right(HighProduct(inverse[row], exponential(i)), shift - 1) + 1, 1);
  });
}

}  // namespace kiln::relax
