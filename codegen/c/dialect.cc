#include "codegen/c/dialect.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace kiln::codegen {
namespace {

constexpr std::string_view kTypes = R"(#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#if INT_MAX < INT32_MAX
#error "This code needs an int of at least 32 bits."
#endif

typedef int8_t i8;
typedef int16_t i16;
typedef int32_t i32;
typedef int64_t i64;
typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef float f32;
typedef double f64;
)";

constexpr std::string_view kOfMathHeader[] = {"fabs", "sqrt", "floor", "ceil", "trunc", "rint"};

struct Helper {
  std::string_view name, code;
};

// Each may use the later ones.
constexpr Helper kHelpers[] = {
    {"widen_half", R"(static f32 widen_half(u16 x) {
  const u32 magnitude = (u32)(x & 0x7fffu) << 13;
  const u32 bits = (x & 0x7c00u) == 0x7c00u ? magnitude | 0x7f800000u : float_bits(bits_float(magnitude) * 0x1p112f);
  return bits_float(bits | (u32)(x & 0x8000u) << 16);
})"},
    {"narrow_half", R"(static u16 narrow_half(f32 x) {
  const u32 sign = float_bits(x) >> 16 & 0x8000u, bits = float_bits(x) & 0x7fffffffu;
  if (bits >= 0x47800000u) return (u16)(sign | (bits > 0x7f800000u ? 0x7e00u : 0x7c00u));
  if (bits < 0x38800000u) return (u16)(sign | (float_bits(bits_float(bits) + 0.5f) - 0x3f000000u));
  return (u16)(sign | (bits - 0x38000000u + 0xfffu + (bits >> 13 & 1u)) >> 13);
})"},
    {"float_bits", "static u32 float_bits(f32 x) { return (union { f32 from; u32 to; }){x}.to; }"},
    {"bits_float", "static f32 bits_float(u32 x) { return (union { u32 from; f32 to; }){x}.to; }"},
    {"double_bits", "static u64 double_bits(f64 x) { return (union { f64 from; u64 to; }){x}.to; }"},
    {"bits_double", "static f64 bits_double(u64 x) { return (union { u64 from; f64 to; }){x}.to; }"},
};

// With the macros that are not in capitals.
constexpr std::string_view kReserved =
    " alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char class co_await co_return "
    "co_yield compl complex concept const const_cast consteval constexpr constinit continue decltype default delete do "
    "double dynamic_cast else enum errno explicit export extern false float for friend goto i386 if imaginary inline "
    "int "
    "linux long math_errhandling mutable namespace new noexcept noreturn not not_eq nullptr operator or or_eq private "
    "protected public register reinterpret_cast requires restrict return short signed sizeof static static_assert "
    "static_cast stderr stdin stdout struct switch template this thread_local throw true try typedef typeid typename "
    "typeof typeof_unqual union unix unsigned using virtual void volatile while xor xor_eq ";

constexpr size_t kLongestName = 60;

bool Calls(std::string_view code, std::string_view function) {
  return absl::StrContains(code, absl::StrCat(function, "("));
}

bool MayBeReserved(std::string_view name) {
  const bool looks_like_macro = name.size() > 2 && std::ranges::none_of(name, absl::ascii_islower);
  return looks_like_macro || name.ends_with("_t") || absl::StrContains(kReserved, absl::StrCat(" ", name, " "));
}

}  // namespace

std::string PreludeFor(std::string_view code) {
  std::string helpers;
  for (const auto& [name, text] : kHelpers) {
    if (Calls(code, name) || Calls(helpers, name)) helpers = absl::StrCat("\n", text, "\n", helpers);
  }
  const auto is_called = [&](std::string_view name) {
    return Calls(code, name) || Calls(code, absl::StrCat(name, "f"));
  };
  const bool needs_math = std::ranges::any_of(kOfMathHeader, is_called) || absl::StrContains(code, "INFINITY") ||
                          absl::StrContains(code, "NAN,");
  return absl::StrCat(needs_math ? "#include <math.h>\n" : "", kTypes, helpers);
}

std::vector<std::string> MemberNames(const std::vector<std::string>& names) {
  std::vector<std::string> members;
  absl::flat_hash_set<std::string> taken;
  for (const std::string& given : names) {
    std::string name = given.substr(0, kLongestName);
    std::ranges::replace_if(name, [](char letter) { return !absl::ascii_isalnum(letter); }, '_');
    if (name.empty() || !absl::ascii_isalpha(name[0])) name.insert(0, "t");
    if (MayBeReserved(name)) name += '_';
    while (!taken.insert(name).second) absl::StrAppend(&name, "_", members.size());
    members.push_back(name);
  }
  return members;
}

std::string Comment(std::string_view text) {
  std::string inert(text);
  const auto is_unsafe = [](char letter) {
    return !absl::ascii_isalnum(letter) && !absl::StrContains(" .,:/-[]", letter);
  };
  std::ranges::replace_if(inert, is_unsafe, '_');
  return absl::StrCat("/* ", inert, " */");
}

}  // namespace kiln::codegen
