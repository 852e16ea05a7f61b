#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "arith/interval.h"
#include "codegen/source/source_writer.h"
#include "ir/expr/expr.h"

namespace kiln::codegen {

// An expression of the source, which can stand as any operand and has no effect.
struct Operand {
  std::string text;
  DType dtype;  // What it means. But an int64 whose range allows is an int32, since a GPU is far faster at those.

  // Of an integer.
  arith::Interval range = {};
  bool is_data = true;  // Arithmetic on it wraps.
};

// All the values of an integer type.
arith::Interval RangeOf(DType dtype);

// Spells Kiln's arithmetic, which is defined for all operands, in that of C, which is not. It may write lines.
class Arithmetic {
 public:
  explicit Arithmetic(SourceWriter& writer) : writer_(writer) {}

  Operand Integer(DType dtype, int64_t value);
  Operand Float(DType dtype, double value);

  // `dtype` is that of the operands.
  Operand Apply(BinaryOp op, DType dtype, const Operand& a, const Operand& b);
  Operand Apply(Intrinsic intrinsic, DType dtype, std::vector<Operand> args);

  Operand Convert(const Operand& value, DType to);
  Operand Reinterpret(const Operand& value, DType to);
  Operand Choose(const Operand& condition, const Operand& if_true, const Operand& if_false);

  // That of the thread whose index differs in the bits of `mask`.
  Operand Shuffle(const Operand& value, int64_t mask);

  // An int64 as an int32 if its range allows, and any other value as it is.
  Operand Narrow(const Operand& value);

  // A variable that holds it. With no hint, a name or a literal stands for itself.
  Operand Named(const Operand& value, std::string_view hint = {});

  // The value of `text`, with each $N standing for an operand. One that it uses twice gets a variable.
  Operand Formula(DType dtype, std::string_view text, std::vector<Operand> operands);

 private:
  Operand OnFloats(BinaryOp op, const Operand& a, const Operand& b);
  Operand OnIndices(BinaryOp op, const Operand& a, const Operand& b);
  Operand OnIntegers(BinaryOp op, const Operand& a, const Operand& b, bool may_wrap);
  Operand Divide(BinaryOp op, const Operand& a, const Operand& b);
  Operand Remainder(const Operand& a, const Operand& b);
  Operand Saturate(const Operand& value, DType to);
  Operand ToHalf(const Operand& value, DType to);
  Operand Cast(const Operand& value, DType to);

  SourceWriter& writer_;
};

}  // namespace kiln::codegen
