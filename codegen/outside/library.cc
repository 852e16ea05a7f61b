#include "codegen/outside/library.h"

#include <dlfcn.h>

#include <cstdlib>

#include "ir/node/status.h"

namespace kiln::codegen {
namespace {

namespace fs = std::filesystem;

// By its real path, beside which it looks for the libraries that it needs.
void* OpenFile(const fs::path& path) {
  std::error_code missing;
  const fs::path real = path.has_parent_path() ? fs::canonical(path, missing) : path;
  return dlopen(missing ? path.c_str() : real.c_str(), RTLD_NOW | RTLD_LOCAL);
}

}  // namespace

absl::StatusOr<void*> Open(const OutsideLibrary& library) {
  if (const char* chosen = std::getenv(library.variable); chosen != nullptr && *chosen != '\0') {
    if (void* handle = OpenFile(chosen)) return handle;
    return Error(library.variable, " names no library that loads: ", dlerror());
  }
  for (const std::optional<fs::path>& folder : library.folders) {
    for (const char* name : library.names) {
      if (void* handle = folder ? OpenFile(*folder / name) : nullptr) return handle;
    }
  }
  return Error(library.complaint);
}

std::optional<fs::path> Within(const char* variable, std::string_view folder) {
  const char* root = std::getenv(variable);
  return root != nullptr ? std::optional(fs::path(root) / folder) : std::nullopt;
}

}  // namespace kiln::codegen
