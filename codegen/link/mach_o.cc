// The signature that Apple silicon demands covers the whole file and ends it, so the payload is ordinary constant data.
#include <string>

#include "absl/strings/str_cat.h"
#include "codegen/link/library_format.h"
#include "codegen/link/lld.h"
#include "codegen/llvm/model_table.h"
#include "ffi/artifact.h"
#include "ir/node/status.h"

LLD_HAS_DRIVER(macho)

namespace kiln::codegen {
namespace {

// Nothing is imported, but dyld refuses a library that does not name libSystem.
constexpr char kLibSystem[] = R"(--- !tapi-tbd
tbd-version: 4
targets: [ arm64-macos ]
install-name: /usr/lib/libSystem.B.dylib
...
)";

absl::Status Link(const ArtifactParts& parts, const std::filesystem::path& scratch, AppendBytes append) {
  Lld lld("ld64.lld", {lld::Darwin, &lld::macho::link}, scratch);
  lld.AddOptions({"-dylib", "-arch", "arm64", "-platform_version", "macos", "11.0", "11.0", "-adhoc_codesign",
                  "-install_name", "@rpath/model.dylib", "-exported_symbol", absl::StrCat("_", ffi::kModelSymbol)});
  for (const std::string& object : parts.objects) lld.AddFile(object);
  {
    KILN_ASSIGN_OR_RETURN(const std::string data, Payload(parts).AsData());
    lld.AddFile(CompileModelTable(parts.target, ffi::kModelSymbol, parts.entries, data));
  }
  lld.AddFile(kLibSystem, "", ".tbd");
  KILN_ASSIGN_OR_RETURN(const std::string library, lld.Run());
  return append(library);
}

}  // namespace

LibraryFormat MachO() { return {"Mach-O", ".dylib", Link}; }

}  // namespace kiln::codegen
