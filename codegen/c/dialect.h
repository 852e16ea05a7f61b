#pragma once

// Plain C99 as a Language, and the names that may go into it.

#include <string>
#include <string_view>
#include <vector>

#include "codegen/source/language.h"

namespace kiln::codegen {

inline constexpr Language kC99 = {.suffix = "c", .casts_like_c = true, .long_suffix = "LL", .is_plain_c = true};

// The includes, types and functions that `code` uses, and no others, since compilers warn of those.
std::string PreludeFor(std::string_view code);

// Distinct members of a struct, for C and for C++, that are as close to `names` as they can be.
std::vector<std::string> MemberNames(const std::vector<std::string>& names);

// `/* text */`, with `_` for whatever could end or extend it.
std::string Comment(std::string_view text);

}  // namespace kiln::codegen
