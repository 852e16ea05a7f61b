#include "ir/math/dot_products.h"

#include "ir/expr/build.h"
#include "ir/expr/visit.h"

namespace kiln {
namespace {

Expr Field(const Expr& word, int bits, int first_bit, bool is_signed) {
  const Expr on_top = MakeBinary(BinaryOp::kShiftLeft, word, kInt32.bits - bits - first_bit);
  const Expr field = MakeBinary(BinaryOp::kShiftRight, on_top, kInt32.bits - bits);
  return is_signed ? field : And(field, (1 << bits) - 1);
}

Expr DotOfWords(const Expr& a, const Expr& b, bool has_bytes) {
  const int bits = has_bytes ? 8 : 16;
  Expr sum = Zero(a.dtype());
  for (int bit = 0; bit < kInt32.bits; bit += bits)
    sum = sum + Field(a, bits, bit, !has_bytes) * Field(b, bits, bit, true);
  return sum;
}

}  // namespace

Expr ExpandDotProduct(const Call& call) {
  const bool has_bytes = call.intrinsic == Intrinsic::kDotBytes;
  Expr sum = call.args[0];
  for (size_t i = 1; i < call.args.size(); i += 2) {
    sum = sum + Share(MakeCall(Intrinsic::kAsData, {call.args[i]}), [&](const Expr& a) {
            return Share(call.args[i + 1], [&](const Expr& b) { return DotOfWords(a, b, has_bytes); });
          });
  }
  return sum;
}

Expr SpreadBytes(const Expr& pair) {
  const Expr low = MakeCast(kUInt16, MakeCast(kInt8, pair)), high = MakeBinary(BinaryOp::kShiftRight, pair, 8);
  return Or(MakeCast(kInt32, low), MakeBinary(BinaryOp::kShiftLeft, MakeCast(kInt32, high), 16));
}

std::optional<Expr> PairSpreadIn(const Expr& word) {
  Expr pair;
  Walk(word, [&](const Expr& part) {
    if (part.Is<Load>() && part.dtype().element() == kInt16) pair = part;
  });
  return pair && word == SpreadBytes(pair) ? std::optional(pair) : std::nullopt;
}

}  // namespace kiln
