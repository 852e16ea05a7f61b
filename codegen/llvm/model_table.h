#pragma once

#include <string>
#include <string_view>

#include "absl/types/span.h"
#include "ir/target/target.h"

namespace kiln::codegen {

// An ELF table that does not hold its payload points to one byte in this section instead.
inline constexpr char kPlaceholderSection[] = ".kiln.payload";

// In WebAssembly, a KilnContext whose functions are the imports `kiln.0`, `kiln.1` and so on, but for a null `mark`.
inline constexpr char kContextSymbol[] = "__kiln_context";

// An object file that defines `symbol`, the KilnLinkedModel of `entries`. It also holds `payload`, unless that is
// empty.
//
// In WebAssembly the table has no payload. There, as in all that generated code shares with its host, a pointer is the
// lower half of 8 bytes, so that every structure has the layout that ffi/abi.h gives it on other machines.
std::string CompileModelTable(const Target& target, const std::string& symbol, absl::Span<const std::string> entries,
                              std::string_view payload = {});

}  // namespace kiln::codegen
