// Attention and MultiHeadAttention. They differ in how they come by their heads, and mask the scores alike.

#include "relax/frontend/onnx/convert/attention.h"

#include <algorithm>
#include <limits>

#include "absl/strings/str_join.h"
#include "ir/expr/build.h"
#include "relax/frontend/onnx/convert/converter.h"
#include "relax/frontend/onnx/convert/microsoft/operands.h"
#include "relax/op/generate.h"
#include "relax/op/matmul.h"
#include "relax/op/movement.h"
#include "relax/op/normalize.h"

namespace kiln::relax::onnx {
namespace {

constexpr int kAttentionBias = 5;

// The vector starts with where each item's keys end. If it is twice as long as the batch, where they start follows. The
// third form goes on with offsets that only say the same again.
Tensor VisibleBetween(Operation& node, const Tensor& limits, const Expr& batch, const Expr& keys) {
  const Expr& count = limits.shape()[0];
  const Expr has_starts = Eq(count, batch * 2);
  KILN_RETURN_IF_ERROR(node.Require(Or(Eq(count, batch), Or(has_starts, Eq(count, batch * 3 + 2))),
                                    "a mask of {} numbers does not suit a batch of {}", {count, batch}));
  const auto part = [&](const Expr& first) { return limits.Sliced(0, first, batch).As(kIndex).AlongAxis(0, 4); };
  const Tensor position = node.Generate(Arange{kIndex, keys});
  Tensor before_end = position.Map(Fn::kLess, part(0));
  if (count == batch) return before_end;
  const Tensor start =
      part(node.Simplify(MakeSelect(has_starts, batch, 0))) * node.MakeSize(MakeSelect(has_starts, 1, 0));
  return before_end.Map(Fn::kAnd, start.Map(Fn::kLessEqual, position));
}

Tensor VisibleByMask(Operation& node, int index, const Shape& scores) {
  const Tensor mask = node.Input(index);
  const Expr &batch = scores[0], &queries = scores[2], &keys = scores[3];
  if (mask.rank() == 1) return VisibleBetween(node, mask, batch, keys);
  if (mask.rank() == 4) return Unsupported("a mask of rank 4 is not supported");
  // One number for all the keys cannot favour any of them.
  if (mask.rank() == 2 && mask.shape()[1].AsInt() == 1) return mask.Scalar(1).As(kBool);
  const Tensor flags = mask.rank() == 2
                           ? ShapedInput(node, index, {batch, keys}).Reshaped({batch, 1, 1, keys})
                           : ShapedInput(node, index, {batch, queries, keys}).Reshaped({batch, 1, queries, keys});
  return mask.Scalar(0).Map(Fn::kLess, flags);
}

// The masks are terms of a sum, with finite values, so that a query that can see nothing still has weights.
Tensor Masked(Operation& node, const Tensor& scores, int mask) {
  const Shape& shape = scores.shape();
  const Tensor zero = scores.Scalar(0), filter = scores.Scalar(node.Float("mask_filter_value", -10000));
  std::optional<Tensor> term;
  if (node.HasInput(mask)) term = Where(VisibleByMask(node, mask, shape), zero, filter);
  if (node.Flag("unidirectional")) {
    const Tensor reach = node.Generate(Arange{kIndex, shape[2], node.Simplify(shape[3] - shape[2])}).AlongAxis(0, 2);
    const Tensor is_past = node.Generate(Arange{kIndex, shape[3]}).Map(Fn::kLessEqual, reach);
    term = Where(is_past, term.value_or(zero), scores.Scalar(std::numeric_limits<float>::lowest()));
  }
  if (node.HasInput(kAttentionBias)) {
    const Tensor bias = AttentionBias(node, kAttentionBias, shape);
    term = term ? *term + bias : bias;
  }
  return term ? (scores + *term).Reshaped(shape) : scores;
}

struct Attended {
  Tensor output, scores;
};

Attended AttendMasked(Operation& node, const Heads& heads, int mask) {
  std::optional<Tensor> masked;
  const Tensor output = MergeHeads(Attend(node, heads, AttentionScale(node), [&](const Tensor& scores) {
    return masked.emplace(Masked(node, scores, mask)).Apply(Softmax{3});
  }));
  return {output, masked.value_or(output).As(node.Input(0).dtype())};
}

// The features of the query, the key and the value, which lie side by side in the weights.
absl::StatusOr<Shape> ProjectedSizes(Operation& node) {
  const std::vector<int64_t> sizes = node.Ints("qkv_hidden_sizes");
  if (sizes.empty()) return Shape(3, node.Simplify(FloorDiv(node.Input(1).shape()[1], 3)));
  if (sizes.size() != 3 || std::ranges::min(sizes) < 1 ||
      std::ranges::max(sizes) > std::numeric_limits<int32_t>::max()) {
    return Error("qkv_hidden_sizes = [", absl::StrJoin(sizes, ", "), "] are not three sizes");
  }
  return ShapeOf(sizes);
}

Outputs ConvertAttention(Operation& node) {
  enum Input : uint8_t { kInput, kWeights, kBias, kMask, kPast };
  if (node.Flag("do_rotary")) return Unsupported("do_rotary = 1 is not supported");
  if (node.Flag("past_present_share_buffer")) return Unsupported("past_present_share_buffer = 1 is not supported");
  node.Ignore("rotary_embedding_dim");
  KILN_ASSIGN_OR_RETURN(const int64_t count, node.Count("num_heads"));
  KILN_ASSIGN_OR_RETURN(const Shape sizes, ProjectedSizes(node));
  const Tensor x = node.Input(kInput);
  const Expr columns = node.Simplify(sizes[0] + sizes[1] + sizes[2]);
  const Tensor weights = ShapedInput(node, kWeights, {x.shape()[2], columns});
  const auto project = [&](const Expr& first, const Expr& size) {
    Tensor projected = x.Apply(Matmul{}, {weights.Sliced(1, first, size)});
    if (node.HasInput(kBias)) projected = projected + ShapedInput(node, kBias, {columns}).Sliced(0, first, size);
    return SplitHeads(node, projected, count);
  };
  Heads heads = {project(0, sizes[0]), project(sizes[0], sizes[1]), project(sizes[0] + sizes[1], sizes[2])};
  KILN_RETURN_IF_ERROR(heads.status());

  // The past and the present hold the keys and then the values.
  if (node.HasInput(kPast)) {
    const Shape half = {x.shape()[0], count, node.Input(kPast).shape()[3], heads.key.shape()[3]};
    const Tensor past = ShapedInput(node, kPast, {2, half[0], half[1], half[2], half[3]});
    heads.key = past.Sliced(0, 0, 1).Reshaped(half).Apply(Concat{2}, {heads.key});
    heads.value = past.Sliced(0, 1, 1).Reshaped(half).Apply(Concat{2}, {heads.value});
  }
  const Tensor output = AttendMasked(node, heads, kMask).output;
  if (!node.HasOutput(1) || !output.ok()) return output;
  const Shape& key = heads.key.shape();
  return std::vector{output, heads.key.Apply(Concat{0}, {heads.value}).Reshaped({2, key[0], key[1], key[2], key[3]})};
}

// Of a tensor (batch, position, head, part, feature) that packs the query, the key and the value, or the last two.
Tensor Unpack(Operation& node, int index, int64_t heads, int parts, int part) {
  const Shape& shape = node.Input(index).shape();
  return ShapedInput(node, index, {shape[0], shape[1], heads, parts, shape[4]})
      .Sliced(3, part, 1)
      .Reshaped({shape[0], shape[1], shape[4] * heads});
}

// The three as (batch, position, feature), or the key and the value as heads if they are given so.
absl::StatusOr<Heads> UnpackAll(Operation& node, int64_t heads) {
  const Tensor query = node.Input(0);
  if (query.rank() == 5 && !node.HasInput(1) && !node.HasInput(2)) {
    return Heads{Unpack(node, 0, heads, 3, 0), Unpack(node, 0, heads, 3, 1), Unpack(node, 0, heads, 3, 2)};
  }
  const int key_rank = node.HasInput(1) ? node.Input(1).rank() : 0;
  if (query.rank() == 3 && key_rank == 5 && !node.HasInput(2)) {
    return Heads{query, Unpack(node, 1, heads, 2, 0), Unpack(node, 1, heads, 2, 1)};
  }
  if (query.rank() == 3 && node.HasInput(2) && node.Input(2).rank() == key_rank) {
    return Heads{query, node.Input(1), node.Input(2)};
  }
  return Error("it needs a key and a value of one rank, unless the input before them packs them and has rank 5");
}

// A key and a value that come as heads are those of an earlier step, and have their bias already.
absl::StatusOr<Heads> ReadHeads(Operation& node, int bias) {
  KILN_ASSIGN_OR_RETURN(const int64_t count, node.Count("num_heads"));
  KILN_ASSIGN_OR_RETURN(Heads heads, UnpackAll(node, count));
  KILN_RETURN_IF_ERROR(heads.status());
  const Expr features = heads.query.shape()[2];
  const Expr value_features = heads.value.shape().back() * (heads.value.rank() == 4 ? count : 1);
  const auto split = [&](const Tensor& x, const Expr& first) -> Tensor {
    if (x.rank() == 4) {
      KILN_RETURN_IF_ERROR(
          node.Require(Eq(x.shape()[1], count), "an input has {} heads, not {}", {x.shape()[1], count}));
      return x;
    }
    if (!node.HasInput(bias)) return SplitHeads(node, x, count);
    const Tensor all = ShapedInput(node, bias, {node.Simplify(features * 2 + value_features)});
    return SplitHeads(node, x + all.Sliced(0, first, x.shape()[2]), count);
  };
  return Heads{split(heads.query, 0), split(heads.key, features), split(heads.value, features * 2)};
}

Outputs ConvertMultiHeadAttention(Operation& node) {
  enum Input : uint8_t { kBias = 3, kMask, kPastKey = 6, kPastValue, kPastLength, kIndirection };
  if (node.HasInput(kPastLength) || node.HasInput(kIndirection)) {
    return Unsupported("the inputs `past_sequence_length` and `cache_indirection` are not supported");
  }
  if (node.HasInput(kPastKey) != node.HasInput(kPastValue))
    return Error("it has only one of `past_key` and `past_value`");
  KILN_ASSIGN_OR_RETURN(Heads heads, ReadHeads(node, kBias));
  KILN_RETURN_IF_ERROR(heads.status());
  if (node.Flag("unidirectional")) {
    // ONNX Runtime's own kernels disagree on which keys the queries are then aligned with.
    const Expr queries = heads.query.shape()[2], keys = heads.key.shape()[2];
    KILN_RETURN_IF_ERROR(node.Require(Or(Eq(queries, keys), queries <= 1),
                                      "it is unidirectional, but has {} new keys for {} queries", {keys, queries}));
  }
  if (node.HasInput(kPastKey)) {
    const auto extend = [&](int past, const Tensor& x) {
      const Shape shape = {x.shape()[0], x.shape()[1], node.Input(kPastKey).shape()[2], x.shape()[3]};
      return ShapedInput(node, past, shape).Apply(Concat{2}, {x});
    };
    heads = {heads.query, extend(kPastKey, heads.key), extend(kPastValue, heads.value)};
  }
  const auto [output, scores] = AttendMasked(node, heads, kMask);
  return std::vector{output, heads.key, heads.value, scores};
}

constexpr Converter kConverters[] = {
    Microsoft("Attention", ConvertAttention,
              "input: T[3], weights: T[2], bias?: T[1], mask_index?: int32[1|2|3|4], past?: T[5], "
              "attention_bias?: T[4], past_sequence_length?: int32 -> output, present?; "
              "num_heads: int, unidirectional?: int, qkv_hidden_sizes?: ints, scale?: float, "
              "mask_filter_value?: float, do_rotary?: int, past_present_share_buffer?: int"),
    Microsoft("MultiHeadAttention", ConvertMultiHeadAttention,
              "query: T[3|5], key?: T[3|4|5], value?: T[3|4], bias?: T[1], key_padding_mask?: int32[1|2|3], "
              "attention_bias?: T[4], past_key?: T[4], past_value?: T[4], past_sequence_length?: int32, "
              "cache_indirection?: int32 -> output, present_key?, present_value?, qk?; "
              "num_heads: int, unidirectional?: int, scale?: float, mask_filter_value?: float"),
};

}  // namespace

absl::Span<const Converter> MicrosoftAttentionConverters() { return kConverters; }

}  // namespace kiln::relax::onnx
