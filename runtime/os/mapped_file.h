#pragma once

#include <string>
#include <string_view>

#include "ffi/error.h"

namespace kiln::runtime {

// What errno says.
ffi::Error SystemError();

// False, with errno set, unless all were written.
bool WriteAll(int descriptor, std::string_view bytes);

// A regular file, open and mapped read-only.
class MappedFile {
 public:
  // An error does not repeat the path.
  static ffi::Result<MappedFile> Open(const std::string& path);

  MappedFile(MappedFile&& other) noexcept;
  MappedFile& operator=(MappedFile&&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return bytes_; }
  int descriptor() const { return descriptor_; }

 private:
  explicit MappedFile(int descriptor) : descriptor_(descriptor) {}

  int descriptor_;
  std::string_view bytes_;
};

}  // namespace kiln::runtime
