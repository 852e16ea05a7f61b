// Weights never pass through the linker: they are appended to the library, whose last segment is then pointed at them.
#include "llvm/BinaryFormat/ELF.h"

#include <cstring>
#include <string>
#include <string_view>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "codegen/link/library_format.h"
#include "codegen/link/lld.h"
#include "codegen/llvm/model_table.h"
#include "ffi/artifact.h"
#include "ir/node/status.h"

LLD_HAS_DRIVER(elf)

namespace kiln::codegen {
namespace {

namespace elf = llvm::ELF;

// What the shim imports lies in these before glibc 2.34, and the host program need not have loaded them.
constexpr std::string_view kGlibc[] = {"libc.so.6", "libdl.so.2", "libpthread.so.0"};

Lld NewLink(const std::filesystem::path& scratch) { return {"ld.lld", {lld::Gnu, &lld::elf::link}, scratch}; }

// Puts the placeholder at the end of the address space. Giving it a load address makes it a segment of its own.
std::string PlaceholderScript() {
  return absl::Substitute("SECTIONS { $0 ALIGN($1) : AT(ADDR($0)) { *($0) } } INSERT BEFORE .comment;",
                          kPlaceholderSection, ffi::kPayloadAlignment);
}

std::string ExportScript() {
  return absl::Substitute("{ global: $0; $1; local: *; };", ffi::kShimSymbol, ffi::kModelSymbol);
}

// A library that has nothing but its name, which linking against it records. `object` only tells the architecture.
absl::StatusOr<std::string> StandInFor(std::string_view soname, std::string_view object,
                                       const std::filesystem::path& scratch) {
  Lld lld = NewLink(scratch);
  lld.AddOptions({"-shared", "--no-mmap-output-file", absl::StrCat("-soname=", soname), "--start-lib"});
  lld.AddFile(object);
  lld.AddOptions({"--end-lib"});
  return lld.Run();
}

// Lets `edit` change each of the `count` records that start at `offset`.
template <class Record, class Edit>
void EditRecords(std::string& file, uint64_t offset, int count, Edit edit) {
  CHECK_LE(offset + count * sizeof(Record), file.size());
  for (int i = 0; i < count; ++i, offset += sizeof(Record)) {
    Record record;
    std::memcpy(&record, file.data() + offset, sizeof(record));
    edit(record);
    std::memcpy(file.data() + offset, &record, sizeof(record));
  }
}

// Pads the library, and points the placeholder's segment and section at what will follow it.
void MapPayload(std::string& library, uint64_t payload_bytes) {
  library.resize((library.size() + ffi::kPayloadAlignment - 1) / ffi::kPayloadAlignment * ffi::kPayloadAlignment);
  elf::Elf64_Ehdr header;
  std::memcpy(&header, library.data(), sizeof(header));
  uint64_t address = 0;
  EditRecords<elf::Elf64_Phdr>(library, header.e_phoff, header.e_phnum, [&](const elf::Elf64_Phdr& segment) {
    if (segment.p_type == elf::PT_LOAD) address = segment.p_vaddr;
  });
  EditRecords<elf::Elf64_Phdr>(library, header.e_phoff, header.e_phnum, [&](elf::Elf64_Phdr& segment) {
    if (segment.p_type != elf::PT_LOAD || segment.p_vaddr != address) return;
    CHECK(segment.p_memsz == 1 && address % ffi::kPayloadAlignment == 0) << "the last segment is not the placeholder";
    segment.p_flags = elf::PF_R;
    segment.p_offset = library.size();
    segment.p_filesz = segment.p_memsz = payload_bytes;
  });
  EditRecords<elf::Elf64_Shdr>(library, header.e_shoff, header.e_shnum, [&](elf::Elf64_Shdr& section) {
    if (section.sh_addr != address) return;
    section.sh_flags = elf::SHF_ALLOC;
    section.sh_offset = library.size();
    section.sh_size = payload_bytes;
  });
}

absl::Status Link(const ArtifactParts& parts, const std::filesystem::path& scratch, AppendBytes append) {
  const std::string table = CompileModelTable(parts.target, ffi::kModelSymbol, parts.entries);
  Lld lld = NewLink(scratch);
  // With -Bsymbolic, two artifacts in one process each see their own table.
  lld.AddOptions({"-shared", "-Bsymbolic", "--gc-sections", "--eh-frame-hdr", "-zrelro", "--no-mmap-output-file",
                  "--undefined-version"});
  lld.AddFile(PlaceholderScript(), "--script=");
  lld.AddFile(ExportScript(), "--version-script=");
  lld.AddFile(table);
  for (const std::string& object : parts.objects) lld.AddFile(object);
  if (parts.shim.empty()) {
    lld.AddOptions({"--no-undefined"});
  } else {
    lld.AddFile(parts.shim);
    for (const std::string_view soname : kGlibc) {
      KILN_ASSIGN_OR_RETURN(const std::string library, StandInFor(soname, table, scratch));
      lld.AddFile(library);
    }
  }
  KILN_ASSIGN_OR_RETURN(std::string library, lld.Run());
  const Payload payload(parts);
  MapPayload(library, payload.bytes());
  return payload.AppendAfter(library, append);
}

}  // namespace

LibraryFormat Elf() { return {"ELF", ".so", Link}; }

}  // namespace kiln::codegen
