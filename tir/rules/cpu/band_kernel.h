#pragma once

// Rewrites a kernel to run band by band:
//
//   for i, j: S[i, j] = ...              parallel band:
//   for i, j: O[i, j] = f(S[i, :])  ->     for i < 48, j: S[i, j] = ...                 # A worker's, of 48 rows.
//                                          for i < 48, j: O[band * 48 + i, j] = f(S[i, :])

#include <string_view>

#include "absl/functional/function_ref.h"
#include "tir/ir/stmt.h"
#include "tir/rules/cpu/bands.h"

namespace kiln::tir::cpu {

inline constexpr std::string_view kIsBand = "is_band";

// `schedule` gets one band as a kernel of its own, flagged kIsBand, whose position is among its scalars. What it then
// does the same for neighbouring bands, such as packing an operand, is done once for several.
PrimFunc RunInBands(const PrimFunc& kernel, const Bands& bands, int cores,
                    absl::FunctionRef<PrimFunc(const PrimFunc&)> schedule);

}  // namespace kiln::tir::cpu
