#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "codegen/link/library_format.h"
#include "codegen/link/parts.h"
#include "ir/target/target.h"

namespace kiln::codegen {

std::vector<LibraryFormat> LibraryFormats();
LibraryFormat LibraryFormatOf(const Target& target);

// An archive of objects that defines `symbol`, a KilnLinkedModel. Not for WebAssembly.
absl::Status WriteStaticLibrary(const ArtifactParts& parts, const std::string& symbol, AppendBytes append);

}  // namespace kiln::codegen
