#pragma once

#include <cstdint>
#include <span>

#include "ffi/error.h"
#include "runtime/llm/kiln_llm.h"

namespace kiln::runtime::llm {

// Fails on a NaN, and unless the highest logit is finite.
ffi::Result<int32_t> Sample(std::span<const float> logits, const KilnLlmSampling& sampling, uint64_t draw);

}  // namespace kiln::runtime::llm
