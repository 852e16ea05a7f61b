// The operators of language models that generate: rotary positions, and attention that keeps its keys in a cache.

#include <algorithm>
#include <limits>

#include "ir/expr/build.h"
#include "relax/frontend/onnx/convert/attention.h"
#include "relax/frontend/onnx/convert/converter.h"
#include "relax/frontend/onnx/convert/microsoft/operands.h"
#include "relax/op/broadcast.h"
#include "relax/op/cache.h"
#include "relax/op/generate.h"
#include "relax/op/in_range.h"
#include "relax/op/movement.h"
#include "relax/op/normalize.h"

namespace kiln::relax::onnx {
namespace {

// Turns pairs of a head's leading features by angles that depend on their position.
struct Rotation {
  Tensor cos, sin;  // (batch or 1, 1, position, pair)
  bool pairs_neighbours;
};

// The tables of cosines and sines are neighbouring inputs. `positions` is (batch or 1, position).
Rotation RotationAt(Operation& node, int tables, const Tensor& positions, bool pairs_neighbours) {
  const auto look_up = [&](int table) {
    const Tensor rows = LookUp(ShapedInput(node, table, node.Input(tables).shape()), positions, "a position");
    return rows.ok() ? rows.Reshaped({rows.shape()[0], 1, rows.shape()[1], rows.shape()[2]}).Widened() : rows;
  };
  return {look_up(tables), look_up(tables + 1), pairs_neighbours};
}

Tensor Rotate(Operation& node, const Tensor& heads, const Rotation& rotation) {
  const auto& [cos, sin, pairs_neighbours] = rotation;
  KILN_RETURN_IF_ERROR(heads.status());
  KILN_RETURN_IF_ERROR(cos.status());
  const Shape& shape = heads.shape();
  const Expr pairs = cos.shape()[3], turned = node.Simplify(pairs * 2);
  KILN_RETURN_IF_ERROR(
      node.Require(turned <= shape[3], "cannot rotate {} features of a head of {}", {turned, shape[3]}));
  const Tensor x = heads.Widened();
  const Tensor a = x.Apply(Slice::Along(shape, 3, 0, pairs, pairs_neighbours ? 2 : 1));
  const Tensor b = x.Apply(Slice::Along(shape, 3, pairs_neighbours ? 1 : pairs, pairs, pairs_neighbours ? 2 : 1));
  Shape half = {shape[0], shape[1], shape[2], pairs};
  if (pairs_neighbours) half.emplace_back(1);
  Tensor rotated = (a * cos - b * sin)
                       .Reshaped(half)
                       .Apply(Concat{pairs_neighbours ? 4 : 3}, {(b * cos + a * sin).Reshaped(half)})
                       .Reshaped({shape[0], shape[1], shape[2], turned})
                       .As(heads.dtype());
  if (turned == shape[3]) return rotated;
  return rotated.Apply(Concat{3}, {heads.Sliced(3, turned, node.Simplify(shape[3] - turned))});
}

Outputs ConvertRotaryEmbedding(Operation& node) {
  enum Input : uint8_t { kInput, kPositions, kCos };
  if (node.Float("scale", 1) != 1) return Unsupported("a scale other than 1 is not supported");
  node.Ignore("is_packed_batching");  // It only permits more positions than the tables have rows.
  const Tensor x = node.Input(kInput);
  const Expr covered = node.Simplify(node.Input(kCos).shape()[1] * 2);
  const int64_t declared = node.Int("rotary_embedding_dim", 0), count = node.Int("num_heads", 0);
  Tensor heads = x;
  if (x.rank() == 3 && (count != 0 || declared != 0)) {
    KILN_RETURN_IF_ERROR(node.Count("num_heads").status());
    heads = SplitHeads(node, x, count);
  } else if (x.rank() == 3) {
    heads = SplitHeads(node, x, node.Simplify(Max(FloorDiv(x.shape()[2], Max(covered, 1)), 1)));
  }
  KILN_RETURN_IF_ERROR(heads.status());
  const Expr batch = heads.shape()[0], length = heads.shape()[2];
  const Expr turned = declared != 0 ? declared : heads.shape()[3];
  KILN_RETURN_IF_ERROR(
      node.Require(Eq(covered, turned), "the tables rotate {} features, but should rotate {}", {covered, turned}));

  // A lone number is the position of the first token.
  const Tensor positions =
      node.Input(kPositions).rank() == 2
          ? ShapedInput(node, kPositions, {batch, length})
          : (node.ScalarInput(kPositions) + node.Generate(Arange{kIndex, length})).Reshaped({1, length});
  const Tensor rotated = Rotate(node, heads, RotationAt(node, kCos, positions, node.Flag("interleaved")));
  return x.rank() == 3 ? MergeHeads(rotated) : rotated;
}

enum Input : uint8_t {
  kQuery,
  kKey,
  kValue,
  kPastKey,
  kPastValue,
  kLastKeys,
  kTotalLength,
  kCos,
  kSin,
  kPositions,
  kBias,
  kSink,
  kKeyScale,
  kValueScale,
  kQueryNorm,
  kKeyNorm,
  kQueryLengths,
};

absl::Status RequireSupportedForm(Operation& node) {
  const bool is_quantized = node.String("k_quant_type", "NONE") != "NONE" ||
                            node.String("v_quant_type", "NONE") != "NONE" || node.Int("kv_cache_bit_width", 0) != 0 ||
                            node.HasInput(kKeyScale) || node.HasInput(kValueScale);
  if (is_quantized) return Unsupported("a quantised cache is not supported");
  if (node.Flag("sliding_window_cache")) return Unsupported("sliding_window_cache = 1 is not supported");
  if (!node.Flag("causal", true)) return Unsupported("causal = 0 is not supported");
  for (const int index : {kQueryNorm, kKeyNorm, kQueryLengths}) {
    if (node.HasInput(index))
      return Unsupported("`q_norm_weight`, `k_norm_weight` and `query_seqlens` are not supported");
  }
  if (node.HasInput(kPastKey) != node.HasInput(kPastValue))
    return Error("it has only one of `past_key` and `past_value`");
  return absl::OkStatus();
}

// Without a key and a value, the query holds all three side by side.
absl::StatusOr<Heads> ReadHeads(Operation& node) {
  KILN_ASSIGN_OR_RETURN(const int64_t count, node.Count("num_heads"));
  KILN_ASSIGN_OR_RETURN(const int64_t shared, node.Count("kv_num_heads"));
  if (node.HasInput(kKey) != node.HasInput(kValue)) return Error("it has only one of `key` and `value`");
  const bool is_packed = !node.HasInput(kKey);
  const Tensor heads = SplitHeads(node, node.Input(kQuery), is_packed ? count + (2 * shared) : count);
  KILN_RETURN_IF_ERROR(heads.status());
  if (is_packed) {
    return Heads{heads.Sliced(1, 0, count), heads.Sliced(1, count, shared), heads.Sliced(1, count + shared, shared)};
  }
  const Shape shape = {heads.shape()[0], heads.shape()[2], node.Simplify(heads.shape()[3] * shared)};
  return Heads{heads, SplitHeads(node, ShapedInput(node, kKey, shape), shared),
               SplitHeads(node, ShapedInput(node, kValue, shape), shared)};
}

// Where the new tokens stand. A prompt starts every item at 0, and the shorter ones are padded at their end. In a later
// step, each item's new tokens are its last ones.
struct Step {
  Expr total;        // The most keys that an item has, with the new ones.
  Expr capacity;     // Of the present cache.
  Tensor is_prompt;  // A scalar.
  Tensor last;       // (batch): the position of the last key.
  Tensor kept;       // (batch): how many keys of the past precede the new ones.
  Tensor positions;  // (batch, new token)
};

absl::StatusOr<Step> ReadStep(Operation& node) {
  const Expr batch = node.Input(kQuery).shape()[0], length = node.Input(kQuery).shape()[1];
  const Expr past = node.HasInput(kPastKey) ? node.Input(kPastKey).shape()[2] : 0;
  KILN_ASSIGN_OR_RETURN(const Expr total, node.Size(kTotalLength));
  KILN_RETURN_IF_ERROR(node.Require(And(length <= total, total <= past + length),
                                    "total_sequence_length is {}, but there are {} new tokens after at most {}",
                                    {total, length, past}));
  Shape per_item(std::max(node.Input(kLastKeys).rank(), 1), 1);
  per_item[0] = batch;
  KILN_RETURN_IF_ERROR(node.RequireBroadcastsTo(kLastKeys, per_item));
  const Expr is_prompt = Eq(total, length);
  const InRange is_valid{node.Simplify(MakeSelect(is_prompt, 0, length - 1)), node.Simplify(total - 1), "seqlens_k"};
  const Tensor last = node.Input(kLastKeys).Reshaped({batch}).As(kIndex).Apply(is_valid);
  const Tensor kept = (last - node.MakeSize(length - 1)).Map(Fn::kMax, 0.0);
  return Step{total,
              node.Simplify(Max(total, past)),
              node.MakeSize(total).Map(Fn::kEqual, node.MakeSize(length)),
              last,
              kept,
              kept.AlongAxis(0, 2) + node.Generate(Arange{kIndex, length})};
}

// Of the positions that come with a prompt, only the very first counts.
Tensor RotaryPositions(Operation& node, const Step& step) {
  if (!node.HasInput(kPositions) || !step.positions.ok()) return step.positions;
  const Tensor given = ShapedInput(node, kPositions, step.positions.shape());
  return Where(step.is_prompt, given.Sliced(0, 0, 1).Sliced(1, 0, 1) + step.positions, given);
}

Tensor Present(Operation& node, int past, const Tensor& added, const Step& step) {
  if (!node.HasInput(past) || !added.ok()) return added;
  const Shape shape = {added.shape()[0], added.shape()[1], node.Input(kPastKey).shape()[2], added.shape()[3]};
  return ShapedInput(node, past, shape).Apply(ExtendCache{step.capacity}, {added, step.kept});
}

// A token sees itself and those before it, as far back as the window goes. Padding sees what the last token sees.
Tensor Visible(Operation& node, const Step& step, const Shape& scores) {
  const int64_t window = node.Int("local_window_size", -1);
  if (window != -1 && window < 1) return Error("local_window_size = ", window, " is out of range");
  const Tensor own = step.positions.Map(Fn::kMin, step.last.AlongAxis(0, 2)).Reshaped({scores[0], 1, scores[2], 1});
  const Tensor key = node.Generate(Arange{kIndex, scores[3]});
  const Tensor is_past = key.Map(Fn::kLessEqual, own);
  return window == -1 ? is_past : is_past.Map(Fn::kAnd, (own - key).Map(Fn::kLess, node.MakeSize(window)));
}

// A sink is the score of one more key, which has no value.
Tensor SoftmaxWithSink(Operation& node, const Tensor& scores) {
  KILN_RETURN_IF_ERROR(scores.status());
  const bool is_smooth = node.Int("smooth_softmax", 0) == 1;
  if (!is_smooth && !node.HasInput(kSink)) return scores.Apply(Softmax{3});
  const Shape& shape = scores.shape();
  const Tensor sink =
      node.HasInput(kSink) ? ShapedInput(node, kSink, {shape[1]}).Widened().AlongAxis(1, 4) : scores.Scalar(0);
  const Tensor column = sink.Apply(BroadcastTo{{shape[0], shape[1], shape[2], 1}});
  return scores.Apply(Concat{3}, {column}).Apply(Softmax{3}).Sliced(3, 0, shape[3]);
}

Outputs ConvertGroupQueryAttention(Operation& node) {
  KILN_RETURN_IF_ERROR(RequireSupportedForm(node));
  KILN_ASSIGN_OR_RETURN(Heads heads, ReadHeads(node));
  KILN_ASSIGN_OR_RETURN(const Step step, ReadStep(node));
  const bool pairs_neighbours = node.Flag("rotary_interleaved");
  if (node.Flag("do_rotary")) {
    if (!node.HasInput(kCos) || !node.HasInput(kSin)) return Error("do_rotary needs `cos_cache` and `sin_cache`");
    const Rotation rotation = RotationAt(node, kCos, RotaryPositions(node, step), pairs_neighbours);
    heads = {Rotate(node, heads.query, rotation), Rotate(node, heads.key, rotation), heads.value};
  }
  const Tensor keys = Present(node, kPastKey, heads.key, step), values = Present(node, kPastValue, heads.value, step);

  const double cap = node.Float("softcap", 0);
  const int64_t shown_stage = node.Int("qk_output", 0);
  if (shown_stage < 0 || shown_stage > 2) return Error("qk_output = ", shown_stage, " is out of range");
  std::optional<Tensor> shown;
  const auto weigh = [&](const Tensor& products) {
    const Shape& shape = products.shape();
    Tensor scores = cap > 0 ? (products / cap).Map(Fn::kTanh) * cap : products;
    if (node.HasInput(kBias)) scores = (scores + AttentionBias(node, kBias, shape)).Reshaped(shape);
    const Tensor visible = Visible(node, step, shape);
    Tensor weights =
        SoftmaxWithSink(node, Where(visible, scores, scores.Scalar(-std::numeric_limits<double>::infinity())));
    if (shown_stage != 0) shown = shown_stage == 1 ? Where(visible, scores, scores.Scalar(0)) : weights;
    return weights;
  };
  const Heads seen = {heads.query, keys.Sliced(2, 0, step.total), values.Sliced(2, 0, step.total)};
  std::vector outputs = {MergeHeads(Attend(node, seen, AttentionScale(node), weigh)), keys, values};
  if (shown) outputs.push_back(shown->As(node.Input(kQuery).dtype()));
  return outputs;
}

constexpr Converter kConverters[] = {
    Microsoft("GroupQueryAttention", ConvertGroupQueryAttention,
              "query: T[3], key?: T[3], value?: T[3], past_key?: any[4], past_value?: any[4], "
              "seqlens_k: int32[0|1|2], total_sequence_length: int32, cos_cache?: T[2], sin_cache?: T[2], "
              "position_ids?: int64[2], attention_bias?: T[4], head_sink?: T[1], k_scale?: any, v_scale?: any, "
              "q_norm_weight?: any, k_norm_weight?: any, query_seqlens?: any "
              "-> output, present_key?, present_value?, output_qk?; "
              "num_heads: int, kv_num_heads: int, scale?: float, softcap?: float, local_window_size?: int, "
              "do_rotary?: int, rotary_interleaved?: int, smooth_softmax?: int, qk_output?: int, "
              "k_quant_type?: string, v_quant_type?: string, kv_cache_bit_width?: int, causal?: int, "
              "sliding_window_cache?: int"),
    Microsoft("RotaryEmbedding", ConvertRotaryEmbedding,
              "input: T[3|4], position_ids: int64[0|1|2], cos_cache: T[2], sin_cache: T[2] -> output; "
              "interleaved?: int, num_heads?: int, rotary_embedding_dim?: int, scale?: float"),
};

}  // namespace

absl::Span<const Converter> MicrosoftDecoderConverters() { return kConverters; }

}  // namespace kiln::relax::onnx
