#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "codegen/link/library_format.h"
#include "codegen/link/parts.h"
#include "ir/target/target.h"

namespace kiln::codegen {

std::vector<LibraryFormat> LibraryFormats();
LibraryFormat LibraryFormatOf(const Target& target);

// An archive of objects that defines a KilnLinkedModel, whose symbol it returns: `name` and a digest of the model. Of
// two archives that define one symbol, a linker would silently take the first. Not for WebAssembly.
absl::StatusOr<std::string> WriteStaticLibrary(const ArtifactParts& parts, const std::string& name, AppendBytes append);

}  // namespace kiln::codegen
