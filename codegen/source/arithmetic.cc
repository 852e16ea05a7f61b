#include "codegen/source/arithmetic.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "absl/log/log.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "ir/expr/print.h"

namespace kiln::codegen {
namespace {

using arith::Interval;

constexpr size_t kLongestText = 96;

bool IsHalf(DType dtype) { return dtype.is_float() && dtype.bits == 16; }
DType Unsigned(DType dtype) { return {kDLUInt, dtype.bits}; }
bool Fits(const Interval& range, DType dtype) {
  return range.min() >= RangeOf(dtype).min() && range.max() <= RangeOf(dtype).max();
}
bool IsDivision(BinaryOp op) { return op >= BinaryOp::kDiv && op <= BinaryOp::kFloorMod; }
bool IsComparison(BinaryOp op) { return op >= BinaryOp::kEq && op <= BinaryOp::kLe; }

std::string Infix(BinaryOp op) {
  const auto between = [](std::string_view symbol) { return absl::StrCat("($0 ", symbol, " $1)"); };
  switch (op) {
    case BinaryOp::kAdd: return between("+");
    case BinaryOp::kSub: return between("-");
    case BinaryOp::kMul: return between("*");
    case BinaryOp::kDiv: return between("/");
    case BinaryOp::kEq: return between("==");
    case BinaryOp::kNe: return between("!=");
    case BinaryOp::kLt: return between("<");
    case BinaryOp::kLe: return between("<=");
    case BinaryOp::kAnd: return between("&");
    case BinaryOp::kOr: return between("|");
    case BinaryOp::kXor: return between("^");
    default: LOG(FATAL) << "operator " << static_cast<int>(op) << " has no symbol";
  }
}

Interval RangeOf(BinaryOp op, const Interval& a, const Interval& b) {
  const bool is_plain_division = a.min() >= 0 && b.min() >= 0;
  switch (op) {
    case BinaryOp::kAdd: return a + b;
    case BinaryOp::kSub: return a + b * Interval::Point(-1);
    case BinaryOp::kMul: return a * b;
    case BinaryOp::kMin: return Min(a, b);
    case BinaryOp::kMax: return Max(a, b);
    case BinaryOp::kFloorDiv:
      return b.min() > 0 ? FloorDiv(a, b) : is_plain_division ? Interval(0, a.max()) : Interval();
    case BinaryOp::kFloorMod: return b.min() >= 0 ? Interval(0, std::max<Interval::Wide>(b.max() - 1, 0)) : Interval();
    case BinaryOp::kAnd: return b.min() >= 0 ? Interval(0, b.max()) : Interval();
    default: return {};
  }
}

}  // namespace

Interval RangeOf(DType dtype) {
  if (dtype.is_bool()) return {0, 1};
  if (!dtype.is_integer()) return {};
  const Interval::Wide values = Interval::Wide{1} << dtype.bits;
  return dtype.is_signed() ? Interval(-values / 2, values / 2 - 1) : Interval(0, values - 1);
}

Operand Arithmetic::Formula(DType dtype, std::string_view text, std::vector<Operand> operands) {
  std::vector<std::pair<std::string, std::string>> replacements;
  for (size_t i = 0; i < operands.size(); ++i) {
    const std::string mark = absl::StrCat("$", i);
    const bool needs_name = text.find(mark) != text.rfind(mark) || operands[i].text.size() > kLongestText;
    const std::string operand = needs_name ? Named(operands[i]).text : operands[i].text;
    replacements.emplace_back("(" + mark + ")", absl::StrCat("(", Bare(operand), ")"));
    replacements.emplace_back(mark, operand);
  }
  return {absl::StrReplaceAll(text, replacements), dtype, RangeOf(dtype)};
}

Operand Arithmetic::Named(const Operand& value, std::string_view hint) {
  const auto is_of_word = [](char letter) { return absl::ascii_isalnum(letter) || letter == '_' || letter == '.'; };
  if (hint.empty() && std::ranges::all_of(value.text, is_of_word)) return value;
  Operand named = value;
  named.text = writer_.NewName(hint.empty() ? "t" : hint);
  const std::string_view exact = HeldAs(value.dtype).is_float() ? writer_.language().exact : "";
  writer_.Line(exact.empty() ? "const" : exact, " ", writer_.Type(HeldAs(value.dtype)), " ", named.text, " = ",
               Bare(value.text), ";");
  return named;
}

Operand Arithmetic::Integer(DType dtype, int64_t value) {
  if (dtype.is_bool()) return {value != 0 ? "true" : "false", kBool, Interval::Point(value), false};
  if (dtype == kUInt64)
    return {absl::StrCat(static_cast<uint64_t>(value), "U", writer_.language().long_suffix), dtype, RangeOf(dtype)};
  const std::string_view suffix = dtype == kUInt32 ? "u" : dtype == kInt64 ? writer_.language().long_suffix : "";
  // The lowest value has no literal.
  const bool is_lowest = value == INT64_MIN || value == INT32_MIN;
  std::string text = absl::StrCat(value + (is_lowest ? 1 : 0), suffix, is_lowest ? " - 1" : "");
  if (value < 0) text = "(" + text + ")";
  return {dtype.bits < 32 ? writer_.Cast(dtype, text) : text, dtype, Interval::Point(value), false};
}

Operand Arithmetic::Float(DType dtype, double value) {
  if (IsHalf(dtype)) {
    if (value == 0 && !std::signbit(value)) return {Integer(kUInt16, 0).text, dtype};
    return ToHalf(Float(kFloat32, value), dtype);
  }
  const bool is_single = dtype == kFloat32;
  const auto single = static_cast<float>(value);
  // Not every compiler reads the rest faithfully.
  if (value != 0 && !(is_single ? std::isnormal(single) : std::isnormal(value))) {
    return Reinterpret(
        is_single ? Integer(kUInt32, std::bit_cast<uint32_t>(single)) : Integer(kUInt64, std::bit_cast<int64_t>(value)),
        dtype);
  }
  std::string text = is_single ? absl::StrFormat("%.9g", single) : absl::StrFormat("%.17g", value);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  text += is_single ? "f" : writer_.language().double_suffix;
  writer_.Type(dtype);
  return {std::signbit(value) ? "(" + text + ")" : text, dtype};
}

Operand Arithmetic::Cast(const Operand& value, DType to) {
  if (HeldAs(value.dtype) == HeldAs(to)) return {value.text, to, value.range, value.is_data};
  const bool keeps_value = value.dtype.is_integer() && to.is_integer() && Fits(value.range, to);
  if (const std::optional<int64_t> literal = value.range.AsPoint(); keeps_value && literal)
    return Integer(to, *literal);
  return {writer_.Cast(HeldAs(to), value.text), to, keeps_value ? value.range : RangeOf(to),
          value.is_data || !keeps_value};
}

Operand Arithmetic::Narrow(const Operand& value) {
  return value.dtype == kInt64 && Fits(value.range, kInt32) ? Cast(value, kInt32) : value;
}

Operand Arithmetic::Apply(BinaryOp op, DType dtype, const Operand& a, const Operand& b) {
  if (dtype == kInt64) return OnIndices(op, a, b);
  if (dtype.is_bool() && op >= BinaryOp::kAnd && op <= BinaryOp::kXor) {
    return Formula(kBool,
                   op == BinaryOp::kAnd  ? "($0 && $1)"
                   : op == BinaryOp::kOr ? "($0 || $1)"
                                         : "($0 != $1)",
                   {a, b});
  }
  if (dtype == kInt32 && !IsComparison(op) && Fits(RangeOf(op, a.range, b.range), kInt32)) {
    Operand result = OnIntegers(op, a, b, /*may_wrap=*/false);
    result.range = RangeOf(op, a.range, b.range);
    return result;
  }
  if (dtype.bits >= 32) return dtype.is_float() ? OnFloats(op, a, b) : OnIntegers(op, a, b, /*may_wrap=*/true);
  const DType wide = dtype.is_float() ? kFloat32 : dtype.is_signed() ? kInt32 : kUInt32;
  const Operand x = Convert(a, wide), y = Convert(b, wide);
  const Operand result = Apply(op, wide, x, y);
  return IsComparison(op) ? result : Convert(result, dtype);
}

Operand Arithmetic::OnFloats(BinaryOp op, const Operand& a, const Operand& b) {
  if (op == BinaryOp::kMod) return Remainder(a, b);
  if (op == BinaryOp::kMin) return Formula(a.dtype, "($0 < $1 || $0 != $0 ? $0 : $1)", {a, b});
  if (op == BinaryOp::kMax) return Formula(a.dtype, "($0 > $1 || $0 != $0 ? $0 : $1)", {a, b});
  if (IsComparison(op)) return Formula(kBool, Infix(op), {a, b});
  const Operand result = Formula(a.dtype, Infix(op), {a, b});
  return writer_.language().exact.empty() ? result : Named(result);
}

Operand Arithmetic::OnIndices(BinaryOp op, const Operand& a, const Operand& b) {
  const bool is_data = a.is_data || b.is_data;
  Interval range = RangeOf(op, a.range, b.range);
  const bool may_wrap = is_data && !Fits(range, kInt64);
  range = may_wrap ? RangeOf(kInt64) : Intersect(range, RangeOf(kInt64));
  const bool is_narrow = a.dtype == kInt32 && b.dtype == kInt32 && (IsComparison(op) || Fits(range, kInt32));
  const DType dtype = is_narrow ? kInt32 : kInt64;
  Operand result = OnIntegers(op, Cast(a, dtype), Cast(b, dtype), may_wrap);
  if (!IsComparison(op)) result.range = range;
  result.is_data = is_data;
  return Narrow(result);
}

Operand Arithmetic::OnIntegers(BinaryOp op, const Operand& a, const Operand& b, bool may_wrap) {
  const DType dtype = a.dtype, bits = Unsigned(dtype);
  if (IsDivision(op)) return Divide(op, a, b);
  if (IsComparison(op)) return Formula(kBool, Infix(op), {a, b});
  if (op == BinaryOp::kMin) return Formula(dtype, "($0 < $1 ? $0 : $1)", {a, b});
  if (op == BinaryOp::kMax) return Formula(dtype, "($0 > $1 ? $0 : $1)", {a, b});
  if (op == BinaryOp::kShiftLeft || op == BinaryOp::kShiftRight) {
    const bool is_left = op == BinaryOp::kShiftLeft;
    const DType shifted = is_left ? bits : dtype;
    const Operand x = Cast(a, shifted), count = Cast(b, bits), most = Integer(bits, dtype.bits - 1);
    const std::string plain = is_left ? "($0 << $1)" : "($0 >> $1)";
    if (b.range.min() >= 0 && b.range.max() < dtype.bits) return Cast(Formula(shifted, plain, {x, count}), dtype);
    if (shifted.is_signed()) return Formula(dtype, "($0 >> ($1 < $2 ? $1 : $2))", {x, count, most});
    return Cast(Formula(bits, "($1 <= $2 ? " + plain + " : $3)", {x, count, most, Integer(bits, 0)}), dtype);
  }
  if (!may_wrap || !dtype.is_signed() || op > BinaryOp::kMul) return Formula(dtype, Infix(op), {a, b});
  return Cast(Formula(bits, Infix(op), {Cast(a, bits), Cast(b, bits)}), dtype);
}

// GLSL leaves `%` undefined for negative operands.
Operand Arithmetic::Divide(BinaryOp op, const Operand& a, const Operand& b) {
  const DType dtype = a.dtype;
  const bool is_quotient = op == BinaryOp::kDiv || op == BinaryOp::kFloorDiv;
  const bool floors = op == BinaryOp::kFloorDiv || op == BinaryOp::kFloorMod;
  const bool is_positive = a.range.min() >= 0 && b.range.min() >= 0;
  if (const int64_t divisor = b.range.AsPoint().value_or(0);
      (floors || is_positive) && divisor > 0 && std::has_single_bit(static_cast<uint64_t>(divisor))) {
    const Operand operand =
        Integer(dtype, is_quotient ? std::countr_zero(static_cast<uint64_t>(divisor)) : divisor - 1);
    return Formula(dtype, is_quotient ? "($0 >> $1)" : "($0 & $1)", {a, operand});
  }
  const Operand zero = Integer(dtype, 0), one = Integer(dtype, 1);
  if (is_positive) {
    const std::string plain = is_quotient ? "($0 / $1)" : "($0 % $1)";
    return Formula(dtype, b.range.min() > 0 ? plain : "($1 == $2 ? $2 : " + plain + ")", {a, b, zero});
  }
  const Operand x = Named(a), y = Named(b);
  // C's division traps on 0, and may on -1. Their quotient is x * y, and their remainder that of 1.
  const bool may_trap = b.range.min() <= 0;
  const Operand traps = may_trap ? Named(Formula(kBool, "($0 == $1 || $0 == -$2)", {y, zero, one})) : Operand();
  const Operand divisor = may_trap ? Named(Choose(traps, one, y)) : y;
  Operand quotient = Named(Formula(dtype, "($0 / $1)", {x, divisor}));
  const Operand remainder = Formula(dtype, "($0 - $1 * $2)", {x, quotient, divisor});
  if (may_trap && is_quotient) quotient = Choose(traps, OnIntegers(BinaryOp::kMul, x, y, /*may_wrap=*/true), quotient);
  if (!floors) return is_quotient ? quotient : remainder;
  const std::string rounded_up = "($0 != $2 && ($0 ^ $1) < $2 ? ";
  return Formula(dtype, rounded_up + (is_quotient ? "$3 - $4 : $3)" : "$0 + $1 : $0)"),
                 {remainder, y, zero, quotient, one});
}

// By long division, which is exact. Not every language has an fmod that is.
Operand Arithmetic::Remainder(const Operand& a, const Operand& b) {
  const DType dtype = a.dtype;
  const std::string type = writer_.Type(dtype), rest = writer_.NewName("rest"), step = writer_.NewName("step");
  const Operand x = Named(a), divisor = Named(Formula(dtype, "fabs($0)", {b}));
  const std::string infinity = Float(dtype, INFINITY).text, two = Float(dtype, 2).text;
  writer_.Line(type, " ", rest, " = fabs(", x.text, "), ", step, " = ", divisor.text, ";");
  const std::string divide = writer_.Nested([&] {
    writer_.Line("while (", step, " * ", two, " <= ", rest, ") ", step, " *= ", two, ";");
    writer_.Line("for (; ", step, " >= ", divisor.text, " && ", step, " <= fabs(", x.text, "); ", step,
                 " *= ", Float(dtype, 0.5).text, ") ", rest, " -= ", step, " <= ", rest, " ? ", step, " : ",
                 Float(dtype, 0).text, ";");
  });
  writer_.Braces(absl::StrCat("if (", rest, " < ", infinity, " && ", step, " > ", Float(dtype, 0).text, ")"), divide,
                 writer_.Nested([&] { writer_.Line(rest, " = ", Float(dtype, NAN).text, ";"); }));
  const Operand is_negative =
      Formula(kBool, "($0 < $1)", {Reinterpret(x, {kDLInt, dtype.bits}), Integer({kDLInt, dtype.bits}, 0)});
  return Formula(dtype, "($0 ? -$1 : $1)", {is_negative, {rest, dtype}});
}

Operand Arithmetic::Apply(Intrinsic intrinsic, DType dtype, std::vector<Operand> args) {
  if (IsHalf(dtype)) {
    for (Operand& arg : args) arg = Convert(arg, kFloat32);
    return ToHalf(Apply(intrinsic, kFloat32, std::move(args)), dtype);
  }
  const Operand& x = args[0];
  if (dtype.is_float()) {
    if (intrinsic == Intrinsic::kNegate) return Formula(dtype, "(-$0)", {x});
    if (intrinsic == Intrinsic::kPow) return Formula(dtype, "pow($0, $1)", {x, Convert(args[1], dtype)});
    if (intrinsic == Intrinsic::kMulAdd) {
      if (writer_.language().is_plain_c) return Formula(dtype, "($2 + $0 * $1)", std::move(args));
      const Operand fused = Formula(dtype, "fma($0, $1, $2)", std::move(args));
      return writer_.language().exact.empty() ? fused : Named(fused);
    }
    const std::string_view name = intrinsic == Intrinsic::kAbs     ? "fabs"
                                  : intrinsic == Intrinsic::kRound ? "rint"
                                                                   : IntrinsicName(intrinsic);
    return Formula(dtype, absl::StrCat(name, writer_.language().is_plain_c && dtype == kFloat32 ? "f" : "", "($0)"),
                   {x});
  }
  const auto negated = [&](const Operand& value) {
    return Apply(BinaryOp::kSub, dtype, Narrow(Integer(dtype, 0)), value);
  };
  if (intrinsic == Intrinsic::kNegate) return negated(x);
  if (intrinsic == Intrinsic::kMulAdd)
    return Apply(BinaryOp::kAdd, dtype, Apply(BinaryOp::kMul, dtype, x, args[1]), args[2]);
  if (intrinsic != Intrinsic::kAbs || !dtype.is_signed()) return x;
  const Operand named = Named(x);
  return Apply(BinaryOp::kMax, dtype, named, negated(named));
}

Operand Arithmetic::Convert(const Operand& value, DType to) {
  const DType from = value.dtype;
  if (from == to) return value;
  if (from == kFloat16) return Convert(Formula(kFloat32, "widen_half($0)", {value}), to);
  if (from == kBFloat16) return Convert(Formula(kFloat32, "bits_float($0 << 16)", {Cast(value, kUInt32)}), to);
  if (IsHalf(to)) return ToHalf(from == kFloat64 ? value : Convert(value, kFloat32), to);
  if (to.is_bool()) return Formula(kBool, "($0 != $1)", {value, from.is_float() ? Float(from, 0) : Integer(from, 0)});
  if (from.is_bool()) return Cast({Formula(kInt32, "($0 ? 1 : 0)", {value}).text, kInt32, {0, 1}}, to);
  return from.is_float() && !to.is_float() ? Saturate(value, to) : Cast(value, to);
}

Operand Arithmetic::Saturate(const Operand& value, DType to) {
  const Interval::Wide values = Interval::Wide{1} << to.bits;
  const Interval::Wide lowest = to.is_signed() ? -values / 2 : 0, beyond = lowest + values;
  const Operand x = Named(value);
  return Formula(to, "($0 >= $1 ? $2 : $0 > $3 ? $4 : $0 == $0 ? $5 : $6)",
                 {x, Float(x.dtype, static_cast<double>(beyond)), Integer(to, static_cast<int64_t>(beyond - 1)),
                  Float(x.dtype, static_cast<double>(lowest)), Cast(x, to), Integer(to, static_cast<int64_t>(lowest)),
                  Integer(to, 0)});
}

Operand Arithmetic::ToHalf(const Operand& value, DType to) {
  Operand single = value;
  if (value.dtype == kFloat64) {
    // Rounded to odd, so that rounding again gives what rounding once would.
    const Operand exact = Named(value), nearest = Named(Cast(exact, kFloat32));
    const Operand odd = Formula(kUInt32, "($1 == $2 ? $0 : (fabs($1) > fabs($2) ? $0 - 1u : $0) | 1u)",
                                {Reinterpret(nearest, kUInt32), Cast(nearest, kFloat64), exact});
    single = Reinterpret(odd, kFloat32);
  }
  if (to == kFloat16) {
    writer_.Type(kUInt16);
    return Formula(to, "narrow_half($0)", {single});
  }
  single = Named(single);
  const Operand bits = Formula(kUInt32, "($0 != $0 ? 0x7fc0u : ($1 + 0x7fffu + ($1 >> 16 & 1u)) >> 16)",
                               {single, Reinterpret(single, kUInt32)});
  return {writer_.Cast(kUInt16, bits.text), to};
}

Operand Arithmetic::Reinterpret(const Operand& value, DType to) {
  const DType from = HeldAs(value.dtype);
  if (from.is_bool() || to.is_bool())
    return from.is_bool() ? Cast(Convert(value, kUInt8), to) : Convert(Cast(value, kUInt8), kBool);
  if (from == HeldAs(to) || (!from.is_float() && !HeldAs(to).is_float())) {
    // An int64 may be held in fewer bits.
    return {Cast(value, HeldAs(to)).text, to, RangeOf(to)};
  }
  if (from.is_float())
    return Cast(Formula(Unsigned(from), from == kFloat32 ? "float_bits($0)" : "double_bits($0)", {value}), to);
  writer_.Type(to);
  return Formula(to, to == kFloat32 ? "bits_float($0)" : "bits_double($0)", {Cast(value, Unsigned(to))});
}

Operand Arithmetic::Choose(const Operand& condition, const Operand& if_true, const Operand& if_false) {
  const DType dtype = if_true.dtype.bits >= if_false.dtype.bits ? if_true.dtype : if_false.dtype;
  Operand chosen = Formula(dtype, "($0 ? $1 : $2)", {condition, Cast(if_true, dtype), Cast(if_false, dtype)});
  chosen.range = Union(if_true.range, if_false.range);
  chosen.is_data = if_true.is_data || if_false.is_data;
  return chosen;
}

Operand Arithmetic::Shuffle(const Operand& value, int64_t mask) {
  const DType dtype = value.dtype, bits = Unsigned(StoredAs(dtype));
  const auto of_word = [&](const Operand& word) {
    return Named(Formula(kUInt32, "shuffle_xor($0, $1)", {Cast(word, kUInt32), Integer(kInt32, mask)}), "other");
  };
  const Operand whole = Named(Reinterpret(value, bits));
  Operand other = Cast(of_word(whole), bits);
  if (bits == kUInt64)
    other = Formula(bits, "($0 | $1 << 32)", {other, Cast(of_word(Formula(bits, "($0 >> 32)", {whole})), bits)});
  return Reinterpret(other, dtype);
}

}  // namespace kiln::codegen
