#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/container/btree_set.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "codegen/source/language.h"
#include "ir/expr/dtype.h"

namespace kiln::codegen {

// Lowercase letters, digits and single underscores from `hint`, so that it is inert and no language reserves it once
// a number follows.
std::string StemOf(std::string_view hint);

// The type that holds a value of `dtype` in a variable: floats of fewer than 32 bits are held as their bits.
DType HeldAs(DType dtype);

// The same in memory.
inline DType StoredAs(DType dtype) { return dtype.is_bool() ? kUInt8 : HeldAs(dtype); }

// The lines, names and types of one kernel's source.
class SourceWriter {
 public:
  using Body = absl::FunctionRef<void()>;

  explicit SourceWriter(const Language& language) : language_(language) {}

  const Language& language() const { return language_; }

  template <class... Pieces>
  void Line(const Pieces&... pieces) {
    absl::StrAppend(&text_, std::string(2 * depth_, ' '), pieces..., "\n");
  }

  // The lines that `body` writes, one level deeper. They are not added.
  std::string Nested(Body body);

  // `head { lines }`, and `else { other_lines }` if there are any.
  void Braces(std::string_view head, std::string_view lines, std::string_view other_lines = {});

  std::string NewName(std::string_view hint) { return absl::StrCat(StemOf(hint), "_", names_++); }

  // Of a type that HeldAs gives.
  std::string Type(DType dtype);
  std::string Cast(DType dtype, std::string_view text);

  // As ffi::DeviceProgram names them.
  const absl::btree_set<std::string>& optional_types() const { return optional_types_; }

 private:
  const Language& language_;
  std::string text_;
  size_t depth_ = 0;
  int64_t names_ = 0;
  absl::btree_set<std::string> optional_types_;
};

// Without the parentheses around all of it, if it has any.
std::string_view Bare(std::string_view text);

}  // namespace kiln::codegen
