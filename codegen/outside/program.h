#pragma once

// The compilers that Kiln does not hold, since only some targets need them.

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace kiln::codegen {

struct OutsideProgram {
  const char* variable;            // Of the environment. If it is set, it is the program's path.
  std::string_view runfile;        // Where Bazel puts the program, within the runfiles of this one.
  std::vector<std::string> names;  // To look for on PATH otherwise.
  std::string_view advice;         // How to get it.
};

const OutsideProgram& Clang();

// Runs it with `input` as its stdin, through no shell, and gives its stdout. An error has all that it printed.
absl::StatusOr<std::string> Run(const OutsideProgram& program, const std::vector<std::string>& arguments,
                                std::string_view input);

// Whether or not there is such a file.
std::filesystem::path Runfile(std::string_view path);

}  // namespace kiln::codegen
