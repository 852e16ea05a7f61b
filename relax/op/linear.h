#pragma once

// Products of float32 rows with weights that keep the form in which they are stored, so that a model which is bound by
// reading its weights reads no more than those bytes. Each gives float32 (rows, columns).

#include <cstdint>

#include "absl/status/statusor.h"
#include "relax/ir/op.h"

namespace kiln::relax {

// Of data (rows, depth) and weights (columns, depth), which are floats of up to 32 bits.
struct Linear {
  KILN_NODE("nn.linear")

  static FusionKind fusion() { return FusionKind::kMatmul; }
  static absl::StatusOr<TensorType> Infer(const Types& inputs, InferContext& context);
  static Buffer Lower(te::Builder& te, const Buffers& inputs, const Types& outputs);
};

// Codes of 4 or 8 bits lie along the depth in steps of four int32 words. The field f of the word w, counted from the
// lowest bits, has the element 4 * f + w of its step. So one mask gives a whole word of factors, with no shuffle.
inline constexpr int kWordsOfStep = 4;
constexpr int ElementsOfStep(int bits) { return kWordsOfStep * 32 / bits; }

// The weights are (code - 2 ^ (bits - 1)) * scale, and the inputs:
//
//   data    (rows, depth)
//   codes   (columns, groups, steps, 4)
//   scales  (columns, groups)               floats of up to 32 bits
struct GroupedLinear {
  int bits = 4;
  KILN_NODE("nn.grouped_linear", bits)

  static FusionKind fusion() { return FusionKind::kMatmul; }
  absl::StatusOr<TensorType> Infer(const Types& inputs, InferContext& context) const;
  Buffer Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const;
};

// Rounds each step of data (rows, depth) to integers of 2 * `bits`, with a scale of its own. The outputs are the
// words (rows, steps, 8), the scales (rows, steps), and what the codes' zero point adds to each step (rows, steps).
struct RoundInSteps {
  int bits = 4;
  KILN_NODE("nn.round_in_steps", bits)

  static FusionKind fusion() { return FusionKind::kOpaque; }
  absl::StatusOr<Types> Infer(const Types& inputs, InferContext& context) const;
  Buffers Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const;
};

// GroupedLinear in integers, with the three outputs of RoundInSteps in place of the data.
struct RoundedLinear {
  int bits = 4;
  KILN_NODE("nn.rounded_linear", bits)

  static FusionKind fusion() { return FusionKind::kMatmul; }
  absl::StatusOr<TensorType> Infer(const Types& inputs, InferContext& context) const;
  Buffer Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const;
};

}  // namespace kiln::relax
