#pragma once

#include <filesystem>
#include <string_view>

#include "absl/status/status.h"
#include "codegen/link/parts.h"

namespace kiln::codegen {

// A kind of file that the runtime loads.
struct LibraryFormat {
  std::string_view name;
  std::string_view suffix;
  // The linker's own files come and go in the folder `scratch`.
  absl::Status (*link)(const ArtifactParts& parts, const std::filesystem::path& scratch, AppendBytes append);
};

LibraryFormat Elf();
LibraryFormat MachO();
LibraryFormat Wasm();

}  // namespace kiln::codegen
