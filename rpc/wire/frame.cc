#include "rpc/wire/frame.h"

#include <cstdint>

namespace kiln::rpc::wire {

ffi::MaybeError Stream::ReadAll(std::span<char> room) {
  while (!room.empty()) {
    const ffi::Result<size_t> count = ReadSome(room);
    if (!count.ok()) return count.error();
    room = room.subspan(*count);
  }
  return std::nullopt;
}

ffi::Result<std::string> ReadFrame(Stream& stream, size_t max_bytes) {
  uint32_t length = 0;
  if (ffi::MaybeError error = stream.ReadAll({reinterpret_cast<char*>(&length), sizeof length})) return *error;
  if (ffi::MaybeError error = CheckFits(length, max_bytes)) return *error;
  std::string content(length, '\0');
  if (ffi::MaybeError error = stream.ReadAll(content)) return *error;
  return content;
}

ffi::MaybeError WriteFrame(Stream& stream, std::string_view content) {
  if (ffi::MaybeError error = CheckFits(content.size())) return error;
  const auto length = static_cast<uint32_t>(content.size());
  return stream.Write(std::string(reinterpret_cast<const char*>(&length), sizeof length).append(content));
}

ffi::MaybeError CheckFits(size_t bytes, size_t max_bytes) {
  if (bytes <= max_bytes) return std::nullopt;
  return ffi::Error{kKilnValueError, "a message of " + std::to_string(bytes) + " bytes is over the limit of " +
                                         std::to_string(max_bytes)};
}

}  // namespace kiln::rpc::wire
