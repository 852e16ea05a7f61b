#include "ffi/bundle.h"

#include <algorithm>

#include "ffi/artifact.h"
#include "ffi/weights_pack.h"

namespace kiln::ffi {
namespace {

constexpr size_t kBlockBytes = 512;

struct Field {
  size_t offset, bytes;
};

constexpr Field kMode = {100, 8};
constexpr Field kOwner = {108, 8};
constexpr Field kGroup = {116, 8};
constexpr Field kSize = {124, 12};
constexpr Field kTime = {136, 12};
constexpr Field kChecksum = {148, 8};
constexpr size_t kTypeOffset = 156;
constexpr size_t kMagicOffset = 257;
constexpr std::string_view kMagic = "ustar";

// A number that is too large for octal digits is in base 256, after a byte of 0x80.
constexpr char kBinaryMark = '\x80';

void WriteNumber(std::string& header, Field field, uint64_t number) {
  const size_t digits = field.bytes - 1;
  const bool is_octal = number >> (3 * digits) == 0;
  header[field.offset] = kBinaryMark;
  for (size_t i = digits; i-- > 0; number >>= is_octal ? 3 : 8) {
    header[field.offset + i + (is_octal ? 0 : 1)] = static_cast<char>(is_octal ? '0' + (number & 7) : number);
  }
}

uint64_t ReadNumber(std::string_view header, Field field) {
  const std::string_view text = header.substr(field.offset, field.bytes);
  uint64_t number = 0;
  if (text.front() == kBinaryMark) {
    for (const char byte : text.substr(1)) number = number << 8 | static_cast<uint8_t>(byte);
    return number;
  }
  for (const char digit : text) {
    if (digit >= '0' && digit <= '7') number = number << 3 | (digit - '0');
  }
  return number;
}

bool StartsWithHeader(std::string_view file) {
  return file.size() >= kBlockBytes && file.substr(kMagicOffset).starts_with(kMagic);
}

// Cuts it off the front of an archive.
std::string_view TakeMember(std::string_view& file) {
  const std::string_view member = file.substr(kBlockBytes, ReadNumber(file, kSize));
  file.remove_prefix(std::min(file.size(), kBlockBytes + member.size() + -member.size() % kBlockBytes));
  return member;
}

}  // namespace

std::string EncodeMemberHeader(std::string_view name, uint64_t bytes) {
  std::string header(name);
  header.resize(kBlockBytes);
  WriteNumber(header, kMode, 0644);
  for (const Field field : {kOwner, kGroup, kTime}) WriteNumber(header, field, 0);
  WriteNumber(header, kSize, bytes);
  header[kTypeOffset] = '0';
  header.replace(kMagicOffset, kMagic.size(), kMagic).replace(kMagicOffset + kMagic.size() + 1, 2, "00");
  uint64_t sum = kChecksum.bytes * ' ';
  for (const char byte : header) sum += static_cast<uint8_t>(byte);
  WriteNumber(header, kChecksum, sum);
  return header;
}

std::string EncodeMemberPadding(uint64_t bytes) { return std::string(-bytes % kBlockBytes, '\0'); }

std::string EncodeBundleEnd() { return std::string(2 * kBlockBytes, '\0'); }

std::optional<std::string_view> FindMember(std::string_view file, std::string_view name) {
  while (StartsWithHeader(file)) {
    const bool is_named = file.substr(0, file.find('\0')) == name;
    if (const std::string_view member = TakeMember(file); is_named) return member;
  }
  return std::nullopt;
}

Result<Bundle> Unbundle(std::string_view file) {
  Bundle bundle = {file};
  if (ContainerOf(file)) return bundle;
  for (int libraries = 0; StartsWithHeader(file);) {
    const std::string_view member = TakeMember(file);
    if ((ContainerOf(member) && ++libraries > 1) || (member.starts_with(kPackMagic) && bundle.pack)) {
      return Error{kKilnArtifactError, "the archive holds more than one library, or more than one pack of weights"};
    }
    if (ContainerOf(member)) bundle.library = member;
    if (member.starts_with(kPackMagic)) bundle.pack = member;
  }
  return bundle;
}

bool LooksLikeArtifact(std::string_view file) {
  const Result<Bundle> bundle = Unbundle(file);
  return !bundle.ok() || ContainerOf(bundle->library);
}

}  // namespace kiln::ffi
