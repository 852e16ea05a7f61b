#pragma once

#include <cstddef>
#include <optional>

#include "tir/rules/gpu/contraction.h"
#include "tir/rules/gpu/stage.h"

namespace kiln::tir::gpu {

// Stages that compute, in terms of the axes of the last,
//
//   score = the sum over depth of query * key
//   peak = the greatest logit(score) over the keys
//   total = the sum of exp(logit(score) - peak) over the keys
//   result = the sum over the keys of weight(score, peak, total) * value
//
// and whose other results nothing needs. Any scale, mask or cap is part of the logit.
struct Attention {
  static std::optional<Attention> AtStartOf(const Stages& stages);

  size_t stage_count;
  Stage last;
  Contraction scores, mix;  // The rows of both are the queries. The left factor of `mix` is the weight.
  Expr logit;
  Buffer score, peak, total;
};

}  // namespace kiln::tir::gpu
