// A frame is its length, in four little-endian bytes, and then an encoded message.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "ffi/error.h"

namespace kiln::rpc::wire {

inline constexpr size_t kMaxFrameBytes = size_t{4} << 20;
// Of a greeting, and of all that a tracker receives.
inline constexpr size_t kMaxShortFrameBytes = size_t{4} << 10;
inline constexpr size_t kChunkBytes = size_t{1} << 20;

class Stream {
 public:
  virtual ~Stream() = default;

  // At least one byte: the end of the stream is an error.
  virtual ffi::Result<size_t> ReadSome(std::span<char> room) = 0;
  virtual ffi::MaybeError Write(std::string_view bytes) = 0;

  ffi::MaybeError ReadAll(std::span<char> room);
};

// A frame over `max_bytes` is refused before any room is made for it.
ffi::Result<std::string> ReadFrame(Stream& stream, size_t max_bytes);
ffi::MaybeError WriteFrame(Stream& stream, std::string_view content);

// Refuses what no frame can hold.
ffi::MaybeError CheckFits(size_t bytes, size_t max_bytes = kMaxFrameBytes);

}  // namespace kiln::rpc::wire
