#include "tools/kiln_run/stored_zip.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

namespace kiln::runner {
namespace {

constexpr std::string_view kEntryMagic = "PK\3\4";
constexpr std::string_view kDirectoryMagic = "PK\1\2";
constexpr std::string_view kEndMagic = "PK\5\6";
constexpr size_t kEntryHeaderBytes = 30;
constexpr uint64_t kSizeIsInZip64Field = UINT32_MAX;
constexpr uint64_t kEncryptedOrStreamed = 1 | 8;
constexpr uint64_t kNamesAreUtf8 = 1 << 11;
constexpr uint64_t kFirstDate = 1 << 5 | 1;  // 1 January 1980.

uint32_t Crc32(std::string_view bytes) {
  std::array<uint32_t, 256> table;
  for (uint32_t i = 0; i < table.size(); ++i) {
    table[i] = i;
    for (int bit = 0; bit < 8; ++bit) table[i] = table[i] >> 1 ^ ((table[i] & 1) != 0 ? 0xedb8'8320 : 0);
  }
  uint32_t crc = UINT32_MAX;
  for (const char byte : bytes) crc = table[(crc ^ static_cast<uint8_t>(byte)) & 255] ^ crc >> 8;
  return ~crc;
}

// Zero beyond the end.
uint64_t NumberAt(std::string_view bytes, size_t offset, size_t width) {
  uint64_t number = 0;
  if (offset + width <= bytes.size()) std::memcpy(&number, bytes.data() + offset, width);
  return number;
}

std::string Bytes(uint64_t number, size_t width) { return {reinterpret_cast<const char*>(&number), width}; }

uint64_t Zip64Size(std::string_view fields) {
  for (size_t at = 0; at < fields.size(); at += 4 + NumberAt(fields, at + 2, 2)) {
    if (NumberAt(fields, at, 2) == 1) return NumberAt(fields, at + 4, 8);
  }
  return kSizeIsInZip64Field;
}

}  // namespace

ffi::Result<std::vector<ZipEntry>> ParseZip(std::string_view file) {
  const ffi::Error damaged = {kKilnValueError, "not an .npz archive, or a damaged one"};
  std::vector<ZipEntry> entries;
  while (file.starts_with(kEntryMagic)) {
    if (NumberAt(file, 8, 2) != 0 || (NumberAt(file, 6, 2) & kEncryptedOrStreamed) != 0) {
      return ffi::Error{kKilnValueError, "it is compressed or streamed; write it to a file with numpy.savez"};
    }
    const size_t name_end = kEntryHeaderBytes + NumberAt(file, 26, 2);
    const size_t start = name_end + NumberAt(file, 28, 2);
    if (start > file.size()) return damaged;
    uint64_t size = NumberAt(file, 22, 4);
    if (size == kSizeIsInZip64Field) size = Zip64Size(file.substr(name_end, start - name_end));
    const std::string_view bytes = file.substr(start, size);
    if (bytes.size() != size || Crc32(bytes) != NumberAt(file, 14, 4)) return damaged;
    entries.push_back({std::string(file.substr(kEntryHeaderBytes, name_end - kEntryHeaderBytes)), bytes});
    file.remove_prefix(start + size);
  }
  if (!file.starts_with(kDirectoryMagic) && !file.starts_with(kEndMagic)) return damaged;
  return entries;
}

ffi::Result<std::string> EncodeZip(const std::vector<ZipEntry>& entries) {
  constexpr uint64_t kVersion = 20;
  std::string file;
  std::string directory;
  for (const auto& [name, bytes] : entries) {
    const std::string description = Bytes(kVersion, 2) + Bytes(kNamesAreUtf8, 2) + Bytes(0, 4) + Bytes(kFirstDate, 2) +
                                    Bytes(Crc32(bytes), 4) + Bytes(bytes.size(), 4) + Bytes(bytes.size(), 4) +
                                    Bytes(name.size(), 2) + Bytes(0, 2);
    directory.append(kDirectoryMagic)
        .append(Bytes(kVersion, 2) + description + Bytes(0, 6) + Bytes(0, 4) + Bytes(file.size(), 4) + name);
    file.append(kEntryMagic).append(description).append(name).append(bytes);
  }
  const bool has_long_name =
      std::ranges::any_of(entries, [](const ZipEntry& entry) { return entry.name.size() > UINT16_MAX; });
  if (file.size() + directory.size() >= UINT32_MAX || entries.size() >= UINT16_MAX || has_long_name) {
    return ffi::Error{kKilnValueError, "the outputs are too large or too many for kiln-run's .npz"};
  }
  const std::string count = Bytes(entries.size(), 2);
  const std::string end =
      Bytes(0, 4) + count + count + Bytes(directory.size(), 4) + Bytes(file.size(), 4) + Bytes(0, 2);
  file.append(directory).append(kEndMagic).append(end);
  return file;
}

}  // namespace kiln::runner
