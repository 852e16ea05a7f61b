// NumPy's format for one array.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "ir/expr/array.h"
#include "tools/numpy/npy_header.h"

namespace kiln::run {

inline constexpr DType kRawByte{static_cast<DLDataTypeCode>(numpy::kRawByte.code), numpy::kRawByte.bits};

// Takes every version of the format, either byte order, and C or Fortran order.
absl::StatusOr<Array> DecodeNpy(std::string_view file);

absl::StatusOr<std::string> EncodeNpy(const Array& array);

}  // namespace kiln::run
