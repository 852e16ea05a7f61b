#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "relax/ir/op.h"

namespace kiln::relax {

enum class Fn : uint8_t {
  // Of one number.
  kNegate,
  kAbs,
  kSign,
  kRelu,

  // Of one float.
  kFloor,
  kCeil,
  kRound,  // Ties go to even.
  kReciprocal,
  kSqrt,
  kExp,
  kExpm1,
  kLog,
  kErf,
  kSin,
  kCos,
  kTan,
  kAsin,
  kAcos,
  kAtan,
  kSinh,
  kCosh,
  kTanh,
  kAsinh,
  kAcosh,
  kAtanh,
  kSigmoid,
  kSilu,
  kSoftplus,
  kGelu,
  kGeluTanh,

  // Of two numbers of one type, as BinaryOp defines them.
  kAdd,
  kSub,
  kMul,
  kDiv,
  kMod,       // Takes the dividend's sign.
  kFloorMod,  // Takes the divisor's sign.
  kMin,
  kMax,
  kPow,  // The exponent may have another type than the base and the result.

  // Give bools.
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,

  // Logical on bools and bitwise on integers.
  kNot,
  kAnd,
  kOr,
  kXor,
  kShiftLeft,
  kShiftRight,

  kWhere,  // (condition, if_true, if_false)
};

std::string_view NameOf(Fn fn);

// Applies `fn` to its inputs, which broadcast as relax/op/broadcast.h says.
struct Elementwise {
  Fn fn;
  KILN_NODE("elementwise", fn)

  static FusionKind fusion() { return FusionKind::kElementwise; }
  absl::StatusOr<TensorType> Infer(const Types& inputs, InferContext& context) const;
  Buffer Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const;
};

// Converts each element, as ConvertElement does.
struct AsType {
  DType dtype;
  KILN_NODE("astype", dtype)

  static FusionKind fusion() { return FusionKind::kElementwise; }
  absl::StatusOr<TensorType> Infer(const Types& inputs, InferContext& context) const;
  Buffer Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const;
};

}  // namespace kiln::relax
