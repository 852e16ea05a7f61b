#include "codegen/source/source_writer.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "ffi/dtype.h"

namespace kiln::codegen {

std::string StemOf(std::string_view hint) {
  constexpr size_t kLongest = 48;
  std::string stem;
  for (const char letter : hint.substr(0, kLongest)) {
    if (absl::ascii_isalpha(letter) || (!stem.empty() && absl::ascii_isdigit(letter))) {
      stem += absl::ascii_tolower(letter);
    } else if (!stem.empty() && stem.back() != '_') {
      stem += '_';
    }
  }
  if (stem.ends_with('_')) stem.pop_back();
  const bool is_reserved = stem == "gl" || stem.starts_with("gl_") || stem == "cl" || stem.starts_with("cl_");
  return stem.empty() || is_reserved ? "v" + stem : stem;
}

DType HeldAs(DType dtype) {
  if (ffi::IsNarrow(dtype.ToDLPack())) return kUInt8;
  return dtype.is_float() && dtype.bits == 16 ? kUInt16 : dtype;
}

std::string SourceWriter::Nested(Body body) {
  std::string outer = std::exchange(text_, {});
  ++depth_;
  body();
  --depth_;
  return std::exchange(text_, std::move(outer));
}

void SourceWriter::Braces(std::string_view head, std::string_view lines, std::string_view other_lines) {
  Line(head, " {");
  text_ += lines;
  if (!other_lines.empty()) Line("} else {");
  text_ += other_lines;
  Line("}");
}

std::string SourceWriter::Type(DType dtype) {
  if (dtype.is_bool()) return "bool";
  if (dtype.bits < 32 || dtype == kFloat64)
    optional_types_.insert(absl::StrCat(dtype.is_float() ? "float" : "int", dtype.bits));
  return absl::StrCat(dtype.is_float() ? "f" : dtype.is_signed() ? "i" : "u", dtype.bits);
}

std::string SourceWriter::Cast(DType dtype, std::string_view text) {
  const std::string type = Type(dtype);
  return language_.casts_like_c ? absl::StrCat("(", type, ")(", Bare(text), ")")
                                : absl::StrCat(type, "(", Bare(text), ")");
}

std::string_view Bare(std::string_view text) {
  if (!text.starts_with('(')) return text;
  int depth = 0;
  for (size_t i = 0; i + 1 < text.size(); ++i) {
    depth += text[i] == '(' ? 1 : text[i] == ')' ? -1 : 0;
    if (depth == 0) return text;
  }
  return text.substr(1, text.size() - 2);
}

}  // namespace kiln::codegen
