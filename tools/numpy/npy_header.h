// What precedes the elements in NumPy's format for one array. The types that NumPy lacks are stored as ml_dtypes does:
// a bfloat16 as two raw bytes, and each narrower element as one.
#pragma once

#include <dlpack/dlpack.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ffi/error.h"

namespace kiln::numpy {

inline constexpr std::string_view kMagic = "\x93NUMPY";

// The type of an array of single raw bytes, whose meaning the file does not give.
inline constexpr DLDataType kRawByte = {kDLOpaqueHandle, 8, 1};

struct StoredArray {
  DLDataType dtype = {};
  bool big_endian = false;
  bool fortran_order = false;
  std::vector<int64_t> shape;
  std::string_view elements;  // As many bytes as the type and the shape call for.
};

// Takes every version of the format.
ffi::Result<StoredArray> ParseNpy(std::string_view file);

ffi::Result<std::string> EncodeNpyHeader(DLDataType dtype, std::span<const int64_t> shape);

}  // namespace kiln::numpy
