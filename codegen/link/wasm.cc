// The payload is a custom section, which engines skip. The loader copies its weights into the module's memory.
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "codegen/link/library_format.h"
#include "codegen/link/lld.h"
#include "codegen/llvm/model_table.h"
#include "ffi/artifact.h"
#include "ir/node/status.h"
#include "llvm/Support/LEB128.h"
#include "llvm/Support/raw_ostream.h"

LLD_HAS_DRIVER(wasm)

namespace kiln::codegen {
namespace {

constexpr std::string_view kSectionName = "kiln";

// The most that the JavaScript API lets a module have.
constexpr uint64_t kMostModuleBytes = uint64_t{1} << 30;

absl::Status Link(const ArtifactParts& parts, const std::filesystem::path& scratch, AppendBytes append) {
  Lld lld("wasm-ld", {lld::Wasm, &lld::wasm::link}, scratch);
  // With the stack first, overflowing it traps instead of overwriting the data.
  lld.AddOptions({"--no-entry", "--export-table", "--stack-first", "-zstack-size=8388608", "--max-memory=4294967296"});
  for (const char* symbol : {ffi::kModelSymbol, kContextSymbol, "__heap_base", "__stack_pointer"})
    lld.AddOptions({absl::StrCat("--export=", symbol)});
  lld.AddFile(CompileModelTable(parts.target, ffi::kModelSymbol, parts.entries));
  for (const std::string& object : parts.objects) lld.AddFile(object);
  KILN_ASSIGN_OR_RETURN(std::string module, lld.Run());

  const Payload payload(parts);
  if (module.size() + payload.bytes() >= kMostModuleBytes) {
    return Error("a WebAssembly module cannot hold ", payload.bytes() >> 20, " MiB of weights; use --separate-weights");
  }
  llvm::raw_string_ostream section(module);
  section << '\0';
  llvm::encodeULEB128(1 + kSectionName.size() + payload.bytes() + sizeof(ffi::Trailer), section);
  section << static_cast<char>(kSectionName.size()) << kSectionName;
  return payload.AppendAfter(module, append);
}

}  // namespace

LibraryFormat Wasm() { return {"WebAssembly", ".wasm", Link}; }

}  // namespace kiln::codegen
