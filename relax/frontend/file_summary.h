#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "ffi/value_type.h"

namespace kiln::relax {

// A code of a quantised tensor stands for scale * (code - zero_point).
struct CodeScale {
  float scale;
  int64_t zero_point;
};
using CodeScales = std::map<std::string, CodeScale>;  // By the tensors' names.

// What a model's file says of itself, whether or not it can be imported.
struct FileSummary {
  std::vector<ffi::ValueInfo> inputs, outputs;  // As declared. A type that Kiln lacks shows as a handle.
  std::map<std::string, int64_t> operator_counts;
  std::vector<std::string> unsupported_operators;
  CodeScales scales = {};
};

}  // namespace kiln::relax
