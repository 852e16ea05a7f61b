#pragma once

// The names behind the numbers of TFLite's schema.

#include <cstdint>
#include <string>

namespace kiln::relax::tflite {

inline constexpr int8_t kComplex64 = 8;

std::string NameOfBuiltin(int32_t code);
std::string NameOfType(int8_t code);

}  // namespace kiln::relax::tflite
