#include "ir/expr/print.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <string>
#include <string_view>

#include "absl/log/log.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ir/expr/spelling.h"

namespace kiln {
namespace {

// What a printed script needs for itself.
constexpr auto kReserved = std::to_array<std::string_view>({"range", "T", "R", "I", "Module", "metadata"});

std::string IdentifierLike(std::string_view hint) {
  std::string stem;
  while (!hint.empty()) {
    const size_t bytes = NameCharacterBytes(hint);
    stem += bytes == 0 ? "_" : hint.substr(0, bytes);
    hint.remove_prefix(DecodeUtf8(hint).value_or(CodePoint{0, 1}).bytes);
  }
  if (stem.empty() || absl::ascii_isdigit(stem[0])) stem.insert(0, "v");
  if (IsKeyword(stem) || std::ranges::find(kReserved, stem) != kReserved.end()) stem += "_";
  return stem;
}

// As in Python; higher binds tighter.
enum Precedence : uint8_t { kLoosest, kOr, kAnd, kComparison, kSum, kProduct, kAtom };

struct Spelling {
  std::string_view text;
  Precedence precedence;  // kAtom for one that is written as a call.
};

Spelling Spell(const Binary& node) {
  const bool is_logical = node.dtype == kBool;
  switch (node.op) {
    case BinaryOp::kAdd: return {"+", kSum};
    case BinaryOp::kSub: return {"-", kSum};
    case BinaryOp::kMul: return {"*", kProduct};
    case BinaryOp::kDiv: return node.dtype.is_float() ? Spelling{"/", kProduct} : Spelling{"truncdiv", kAtom};
    case BinaryOp::kMod: return {"truncmod", kAtom};
    case BinaryOp::kFloorDiv: return {"//", kProduct};
    case BinaryOp::kFloorMod: return {"%", kProduct};
    case BinaryOp::kMin: return {"min", kAtom};
    case BinaryOp::kMax: return {"max", kAtom};
    case BinaryOp::kEq: return {"==", kComparison};
    case BinaryOp::kNe: return {"!=", kComparison};
    case BinaryOp::kLt: return {"<", kComparison};
    case BinaryOp::kLe: return {"<=", kComparison};
    case BinaryOp::kAnd: return is_logical ? Spelling{"and", kAnd} : Spelling{"bitwise_and", kAtom};
    case BinaryOp::kOr: return is_logical ? Spelling{"or", kOr} : Spelling{"bitwise_or", kAtom};
    case BinaryOp::kXor: return {"bitwise_xor", kAtom};
    case BinaryOp::kShiftLeft: return {"shift_left", kAtom};
    case BinaryOp::kShiftRight: return {"shift_right", kAtom};
  }
  LOG(FATAL) << "unknown operator";
}

template <class Float>
std::string ShortestDigits(Float value) {
  std::array<char, 32> digits{};
  return {digits.begin(), std::to_chars(digits.begin(), digits.end(), value).ptr};
}

// Few digits that read back as the same bits.
std::string FloatText(const FloatImm& node) {
  std::string text = ShortestDigits(node.value);
  if (std::isnan(node.value)) {
    constexpr uint64_t kQuiet = uint64_t{1} << 51;
    const uint64_t payload = std::bit_cast<uint64_t>(node.value) & (2 * kQuiet - 1);
    if (payload != kQuiet) absl::StrAppend(&text, "(0x", absl::Hex(payload), ")");
  }
  if (!std::isfinite(node.value)) return QuoteString(text);
  if (node.dtype.bits < 64) {
    // A script's floats are float64 at first, and rounding twice can miss.
    const std::string shorter = ShortestDigits(static_cast<float>(node.value));
    double read = 0;
    if (absl::SimpleAtod(shorter, &read) && static_cast<float>(read) == node.value) text = shorter;
  }
  return text == "-0" ? "-0.0" : text;
}

class Printer {
 public:
  explicit Printer(NameTable& names) : names_(names) {}

  std::string Print(const Expr& expr, Precedence context = kLoosest) {
    if (!expr) return "None";
    return expr.Visit(Overloaded{
        [&](const IntImm& node) { return PrintInt(node); },
        [&](const FloatImm& node) { return Function(node.dtype.name(), FloatText(node)); },
        [&](const Variable& /*node*/) { return names_.NameOf(Var::Of(expr)); },
        [&](const Binary& node) { return PrintBinary(node, context); },
        [&](const Cast& node) { return Function("Cast", QuoteString(node.dtype.name()), node.value); },
        [&](const Select& node) { return Function("Select", node.condition, node.if_true, node.if_false); },
        [&](const IfThenElse& node) { return Function("if_then_else", node.condition, node.if_true, node.if_false); },
        [&](const Load& node) { return PrintLoad(node); },
        [&](const Ramp& node) { return Function("Ramp", node.base, node.stride, Expr(node.dtype.lanes)); },
        [&](const Broadcast& node) { return Function("Broadcast", node.value, Expr(node.dtype.lanes)); },
        [&](const Call& node) { return PrintCall(node); },
        [&](const Let& node) { return PrintLet(node); },
        [&](const Checked& node) {
          return Function("checked", node.condition, node.value, QuoteString(node.message), List(node.details));
        },
    });
  }

 private:
  std::string Argument(const Expr& expr) { return Print(expr); }
  static std::string Argument(const std::string& text) { return text; }

  template <class... Args>
  std::string Function(std::string_view name, const Args&... args) {
    const std::array<std::string, sizeof...(Args)> texts{Argument(args)...};
    return absl::StrCat("T.", name, "(", absl::StrJoin(texts, ", "), ")");
  }

  std::string List(absl::Span<const Expr> exprs) { return absl::StrCat("[", PrintExprs(exprs, names_), "]"); }

  std::string PrintInt(const IntImm& node) {
    if (node.dtype == kBool) return node.value != 0 ? "True" : "False";
    if (node.dtype == kIndex) return absl::StrCat(node.value);
    if (node.dtype == kUInt64) return Function("uint64", absl::StrCat(static_cast<uint64_t>(node.value)));
    return Function(node.dtype.name(), absl::StrCat(node.value));
  }

  std::string PrintBinary(const Binary& node, Precedence context) {
    const auto [text, precedence] = Spell(node);
    if (precedence == kAtom) return Function(text, node.a, node.b);
    const auto tighter = static_cast<Precedence>(precedence + 1);
    const std::string left = Print(node.a, precedence == kComparison ? tighter : precedence);  // Python chains them.
    const std::string whole = absl::StrCat(left, " ", text, " ", Print(node.b, tighter));
    return precedence < context ? absl::StrCat("(", whole, ")") : whole;
  }

  // A formula's many definitions stand in one list, so that the text does not nest.
  std::string PrintLet(const Let& outer) {
    std::vector<std::string> definitions;
    Expr body;
    for (const Let* let = &outer; let != nullptr; let = body.As<Let>()) {
      const std::string name = names_.NameOf(let->var);
      definitions.push_back(absl::StrCat(name, ": ", Print(let->value)));
      body = let->body;
    }
    return Function("Let", body, absl::StrCat("where={", absl::StrJoin(definitions, ", "), "}"));
  }

  std::string PrintLoad(const Load& node) {
    const std::string name = names_.NameOf(node.buffer);
    if (node.mask) {
      const std::string indices = List(node.indices);
      return absl::StrCat(name, ".vload(", indices, ", predicate=", Print(node.mask), ")");
    }
    // In Python a bare negative index counts from the end.
    const auto append = [&](std::string* out, const Expr& index) {
      out->append(index.AsInt().value_or(0) < 0 ? Function("int64", absl::StrCat(*index.AsInt())) : Print(index));
    };
    return absl::StrCat(name, "[", node.indices.empty() ? "()" : absl::StrJoin(node.indices, ", ", append), "]");
  }

  std::string PrintCall(const Call& node) {
    const std::string_view name = IntrinsicName(node.intrinsic);
    if (node.intrinsic == Intrinsic::kReinterpret) return Function(name, QuoteString(node.dtype.name()), node.args[0]);
    return Function(name, PrintExprs(node.args, names_));
  }

  NameTable& names_;
};

}  // namespace

std::string NameTable::NameOf(const void* entity, std::string_view hint) {
  const auto [entry, is_new] = names_.try_emplace(entity);
  if (!is_new) return entry->second;
  const std::string stem = IdentifierLike(hint);
  std::string name = stem;
  while (!taken_.insert(name).second) name = absl::StrCat(stem, "_", ++next_suffix_[stem]);
  return entry->second = name;
}

std::string FunctionIdentifier(std::string_view name) {
  std::string stem = IdentifierLike(name);
  if (stem == name) return stem;
  uint32_t hash = 2166136261;  // FNV-1a, which is the same in every process.
  for (const char c : name) hash = (hash ^ static_cast<unsigned char>(c)) * 16777619;
  return absl::StrCat(stem, "_", absl::Hex(hash, absl::kZeroPad8));
}

std::string QuoteString(std::string_view text) {
  constexpr std::string_view kSpecial = "\"\\\n\r\t";
  constexpr std::string_view kEscapes = "\"\\nrt";
  std::string quoted = "\"";
  while (!text.empty()) {
    const CodePoint c = DecodeUtf8(text).value_or(CodePoint{char32_t{0xDC00} + static_cast<unsigned char>(text[0]), 1});
    if (const size_t special = kSpecial.find(text[0]); special != std::string_view::npos) {
      absl::StrAppend(&quoted, "\\", kEscapes.substr(special, 1));
    } else if (absl::ascii_isprint(text[0]) || NameCharacterBytes(text) != 0) {
      quoted += text.substr(0, c.bytes);
    } else if (c.value <= 0xFFFF) {
      absl::StrAppend(&quoted, "\\u", absl::Hex(static_cast<uint32_t>(c.value), absl::kZeroPad4));
    } else {
      absl::StrAppend(&quoted, "\\U", absl::Hex(static_cast<uint32_t>(c.value), absl::kZeroPad8));
    }
    text.remove_prefix(c.bytes);
  }
  return quoted + "\"";
}

std::string PrintExpr(const Expr& expr, NameTable& names) { return Printer(names).Print(expr); }

std::string PrintExprs(absl::Span<const Expr> exprs, NameTable& names) {
  return absl::StrJoin(exprs, ", ", [&](std::string* out, const Expr& expr) { out->append(PrintExpr(expr, names)); });
}

std::string ShapeToString(absl::Span<const Expr> shape) {
  NameTable names;
  return absl::StrCat("[", PrintExprs(shape, names), "]");
}

std::string Expr::ToString() const {
  NameTable names;
  return PrintExpr(*this, names);
}

std::string_view ScopeName(Scope scope) {
  switch (scope) {
    case Scope::kGlobal: return "global";
    case Scope::kConstant: return "constant";
    case Scope::kShared: return "shared";
    case Scope::kWorker: return "worker";
    case Scope::kLocal: return "local";
    case Scope::kThread: return "thread";
    case Scope::kFragment: return "fragment";
  }
}

std::string_view IntrinsicName(Intrinsic intrinsic) {
  switch (intrinsic) {
    case Intrinsic::kNegate: return "negate";
    case Intrinsic::kAbs: return "abs";
    case Intrinsic::kSqrt: return "sqrt";
    case Intrinsic::kFloor: return "floor";
    case Intrinsic::kCeil: return "ceil";
    case Intrinsic::kTrunc: return "trunc";
    case Intrinsic::kRound: return "nearbyint";
    case Intrinsic::kMulAdd: return "fma";
    case Intrinsic::kReinterpret: return "reinterpret";
    case Intrinsic::kAsData: return "as_data";
    case Intrinsic::kDotBytes: return "dot_bytes";
    case Intrinsic::kDotShorts: return "dot_shorts";
    case Intrinsic::kExp: return "exp";
    case Intrinsic::kLog: return "log";
    case Intrinsic::kTanh: return "tanh";
    case Intrinsic::kErf: return "erf";
    case Intrinsic::kPow: return "pow";
    case Intrinsic::kSin: return "sin";
    case Intrinsic::kCos: return "cos";
    case Intrinsic::kReduceAdd: return "reduce_add";
    case Intrinsic::kReduceMul: return "reduce_mul";
    case Intrinsic::kReduceMin: return "reduce_min";
    case Intrinsic::kReduceMax: return "reduce_max";
    case Intrinsic::kInputData: return "input_data";
    case Intrinsic::kInputDim: return "input_dim";
    case Intrinsic::kInputRank: return "input_rank";
    case Intrinsic::kInputLength: return "input_length";
    case Intrinsic::kWeights: return "weights";
    case Intrinsic::kArena: return "arena";
    case Intrinsic::kOutput: return "output";
    case Intrinsic::kOutputTensor: return "output_tensor";
    case Intrinsic::kOutputItem: return "output_item";
    case Intrinsic::kByteOffset: return "byte_offset";
    case Intrinsic::kAllocate: return "allocate";
    case Intrinsic::kRetain: return "retain";
    case Intrinsic::kRelease: return "release";
    case Intrinsic::kCopy: return "copy";
    case Intrinsic::kOutputSequence: return "output_sequence";
    case Intrinsic::kOutputNone: return "output_none";
    case Intrinsic::kGpuArena: return "gpu_arena";
    case Intrinsic::kGpuAllocate: return "gpu_allocate";
    case Intrinsic::kGpuRelease: return "gpu_release";
    case Intrinsic::kGpuCopy: return "gpu_copy";
    case Intrinsic::kUpload: return "upload";
    case Intrinsic::kDownload: return "download";
    case Intrinsic::kLaunch: return "launch";
  }
  LOG(FATAL) << "unknown intrinsic";
}

}  // namespace kiln
