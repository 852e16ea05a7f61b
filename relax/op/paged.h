#pragma once

// Attention over a cache of pages, each of which has a few tokens of one sequence. Its floats have up to 32 bits:
//
//   keys    (page, head, feature, token)
//   values  (page, head, token, feature)
//
// So both products run along vectors. What a page holds beyond its last token is never used, and may be NaN.

#include <cstdint>

#include "absl/status/statusor.h"
#include "relax/ir/op.h"
#include "tir/ir/stmt.h"

namespace kiln::relax {

// One query of each sequence attends to that sequence's tokens, up to its own. The work is cut into visits, each of one
// page by one sequence, so that it grows with the sum of their lengths. The inputs, of which the last three are int32:
//
//   queries    (sequence, head, member, feature)     Several members share a head of the cache.
//   keys, values
//   positions  (sequence)                            Of the queries.
//   visits     (visit, 3)                            Its sequence, its page, and the position of that page's first
//   token. routes     (sequence, most)                      The visits of each, and then -1.
struct PagedAttention {
  double scale = 1;
  int64_t window = 0;  // How many of the last tokens a query sees, or 0 for all.
  KILN_NODE("nn.paged_attention", scale, window)

  static FusionKind fusion() { return FusionKind::kOpaque; }
  absl::StatusOr<TensorType> Infer(const Types& inputs, InferContext& context) const;
  Buffer Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const;
};

// A kernel of (keys, values, new keys, new values, slots), which writes the first two. The new ones are float32 (token,
// head, feature), and each token has an int32 slot of its own: its page times the length of a page, plus its place.
tir::PrimFunc WriteToPages(const Types& inputs);

// A kernel of (keys, values, pages), which copies the first of two int32 pages over the second.
tir::PrimFunc CopyPage(const Types& inputs);

}  // namespace kiln::relax
