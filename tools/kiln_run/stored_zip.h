// Zip archives without compression, as numpy.savez writes them. libzip would be the only library beyond libc.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ffi/error.h"

namespace kiln::runner {

struct ZipEntry {
  std::string name;
  std::string_view bytes;
};

ffi::Result<std::vector<ZipEntry>> ParseZip(std::string_view file);

// Up to 4 GiB in all.
ffi::Result<std::string> EncodeZip(const std::vector<ZipEntry>& entries);

}  // namespace kiln::runner
