#pragma once

// The libraries that Kiln opens only when it needs them.

#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace kiln::codegen {

struct OutsideLibrary {
  const char* variable;  // Of the environment. If it is set, it is the library's path.
  std::vector<std::optional<std::filesystem::path>> folders;  // To look in otherwise. An empty one is the system's.
  std::vector<const char*> names;
  std::string_view complaint;  // If it is nowhere.
};

// For dlsym.
absl::StatusOr<void*> Open(const OutsideLibrary& library);

// Nothing unless the environment has `variable`.
std::optional<std::filesystem::path> Within(const char* variable, std::string_view folder);

}  // namespace kiln::codegen
