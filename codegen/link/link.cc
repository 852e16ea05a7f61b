#include "codegen/link/link.h"

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "codegen/llvm/model_table.h"
#include "ffi/checksum.h"
#include "ir/node/status.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/TargetParser/Triple.h"

namespace kiln::codegen {

std::vector<LibraryFormat> LibraryFormats() { return {Elf(), MachO(), Wasm()}; }

LibraryFormat LibraryFormatOf(const Target& target) {
  const llvm::Triple triple(target.triple);
  return triple.isWasm() ? Wasm() : triple.isOSBinFormatMachO() ? MachO() : Elf();
}

absl::StatusOr<std::string> WriteStaticLibrary(const ArtifactParts& parts, const std::string& name,
                                               AppendBytes append) {
  std::string symbol;
  std::string table;
  {
    KILN_ASSIGN_OR_RETURN(const std::string data, Payload(parts).AsData());
    ffi::Checksum digest;
    digest.Add(data);
    for (const std::string& object : parts.objects) digest.Add(object);
    symbol = absl::StrCat(name, "_", absl::Hex(digest.value(), absl::kZeroPad16));
    table = CompileModelTable(parts.target, symbol, parts.entries, data);
  }
  std::vector<std::string> names;
  for (size_t i = 0; i <= parts.objects.size(); ++i) names.push_back(absl::StrCat(name, ".", i, ".o"));
  std::vector<llvm::NewArchiveMember> members;
  for (size_t i = 0; i < names.size(); ++i)
    members.emplace_back(llvm::MemoryBufferRef(i == 0 ? table : parts.objects[i - 1], names[i]));

  using Archive = llvm::object::Archive;
  const Archive::Kind kind =
      llvm::Triple(parts.target.triple).isOSBinFormatMachO() ? Archive::K_DARWIN : Archive::K_GNU;
  auto archive = llvm::writeArchiveToBuffer(members, llvm::SymtabWritingMode::NormalSymtab, kind,
                                            /*Deterministic=*/true, /*Thin=*/false);
  if (!archive) return absl::InternalError("cannot make the archive: " + llvm::toString(archive.takeError()));
  KILN_RETURN_IF_ERROR(append((*archive)->getBuffer()));
  return symbol;
}

}  // namespace kiln::codegen
