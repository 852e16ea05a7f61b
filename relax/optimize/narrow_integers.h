#pragma once

// Keeps quantised tensors in the types that a processor multiplies fastest. No result changes.

#include "relax/ir/function.h"

namespace kiln::relax {

struct IntegerUnits {
  bool takes_bytes = false;  // Otherwise codes are stored as int16, less their zero point.
  bool has_fast_floats = true;
};

//   conv(int32(x) - z, w)   =>   integer_conv(int16(x) - z, w)
//                           or   winograd_conv(int16(x) - z, ...)      where that saves time
//                           or   integer_conv(x, w, z) - z * sum(w)
//                           or   conv(float32(x) - z, float32(w))      if a dot product cannot help, and no sum rounds
Function NarrowProducts(const Function& function, IntegerUnits units);

// Codes that are only widened again are never made.
//
//   int16(uint8(round(x) + z)) - z   =>   round_into(x, "int16", -z, 255 - z)
Function NarrowCodes(const Function& function, IntegerUnits units);

}  // namespace kiln::relax
