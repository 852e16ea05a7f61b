// What the C APIs have in common: how they read options, and how they report errors.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <string>

#include "ffi/error.h"
#include "runtime/kiln_runtime.h"

namespace kiln::runtime {

// For a thread_local. A string would have a destructor, which would keep the library loaded while its thread lives.
class LastError {
 public:
  const char* text() const { return text_.data(); }

  // Of a message that is too long, the middle goes: it is a list or a path, and the cause comes last.
  KilnStatus Report(const ffi::Error& error) {
    constexpr size_t kKept = (sizeof(text_) - 4) / 2;
    std::string message = error.message;
    if (message.size() >= text_.size()) message.replace(kKept, message.size() - 2 * kKept, "...");
    std::memcpy(text_.data(), message.c_str(), message.size() + 1);
    return error.kind;
  }

 private:
  std::array<char, 2048> text_ = {};
};

// Members that an older caller lacks are zero. Those of a newer caller that this version lacks must be zero too.
template <typename Options>
ffi::Result<Options> ReadOptions(const Options* given) {
  constexpr uint32_t kMaxOptionsBytes = 4096;
  Options options = {};
  if (given == nullptr) return options;
  const size_t size = given->size;
  if (size < sizeof(options.size) || size > kMaxOptionsBytes || size % alignof(Options) != 0) {
    return ffi::Error{kKilnUsageError, "the options' `size` must be their sizeof, but is " + std::to_string(size)};
  }
  const size_t known = std::min(size, sizeof(options));
  const auto* bytes = reinterpret_cast<const char*>(given);
  if (std::any_of(bytes + known, bytes + size, [](char byte) { return byte != 0; })) {
    return ffi::Error{kKilnUnsupportedError, "an option is set that needs a newer Kiln"};
  }
  std::memcpy(&options, given, known);
  return options;
}

inline bool IsArray(const void* items, int64_t count) { return count == 0 || (count > 0 && items != nullptr); }

}  // namespace kiln::runtime
