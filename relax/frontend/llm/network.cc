#include "relax/frontend/llm/network.h"

#include <algorithm>
#include <numeric>

#include "ffi/language_model.h"
#include "ir/expr/build.h"
#include "ir/node/status.h"
#include "relax/ir/host_ops.h"
#include "relax/op/gather.h"
#include "relax/op/linear.h"
#include "relax/op/normalize.h"
#include "relax/op/reduce.h"

namespace kiln::relax::llm {
namespace {

constexpr int kLeastBitsOfLogits = 8;  // Their errors meet no later layer that would average them.

Piece Outputs(const Dense& layer, Range outputs) { return {layer, outputs, {0, layer.inputs}}; }

int64_t WidthOf(const Value& x) { return *x.shape().back().AsInt(); }

struct Heads {
  Range all, cached;
};

// A shard takes whole groups of the heads that share keys, or an equal part of one group.
std::optional<Heads> HeadsOfShard(const Attention& layer, const Settings& settings) {
  const int64_t members = layer.heads / layer.cached_heads;
  if (settings.shards <= layer.cached_heads) {
    const Range cached = settings.ShareOf(layer.cached_heads);
    return Heads{cached.Times(members), cached};
  }
  if (layer.heads % settings.shards != 0 || settings.shards % layer.cached_heads != 0) return std::nullopt;
  const Range all = settings.ShareOf(layer.heads);
  return Heads{all, {all.begin / members, 1}};
}

}  // namespace

Value Network::Vector(const std::string& name, int64_t size, Range part) {
  const absl::StatusOr<Array> array = weights_.Vector(name, size, part);
  Fail(array.status());
  return array.ok() ? graph_.EmitConstant(*array) : Value();
}

Value Network::SumOverShards(const Value& x) {
  if (settings_.shards == 1 || !ok()) return x;
  return graph_.Apply(CallPacked{ffi::kAllReduce, {}, {x.type()}}, {x});
}

Value Network::RowsOf(const Stored& table, const Value& indices, int64_t width) {
  const auto rows = [&](const Array& array) {
    return graph_.Widened(graph_.Apply(Gather{}, {graph_.EmitConstant(array), indices}));
  };
  if (table.bits == 0) return rows(table.values);
  const Value groups = graph_.Multiply(rows(table.values), rows(table.scales));
  return graph_.Sliced(graph_.Reshaped(groups, {indices.shape()[0], groups.shape()[1] * groups.shape()[2]}), 1, 0,
                       width);
}

Value Network::LookUp(const Dense& table, const Value& indices) {
  if (table.outputs < settings_.shards) Fail(Error("`", table.name, "` has fewer rows than there are shards"));
  if (!ok()) return {};
  graph_.SetSources({table.name});
  const Range own = settings_.ShareOf(table.outputs);
  const absl::StatusOr<Stored> stored = weights_.ForLookUps(Outputs(table, own));
  Fail(stored.status());
  if (!ok()) return {};
  if (settings_.shards == 1) return RowsOf(*stored, indices, table.inputs);
  const Value index = graph_.Map(Fn::kSub, {indices, graph_.Integer(own.begin)});
  const Value nearest =
      graph_.Map(Fn::kMin, {graph_.Map(Fn::kMax, {index, graph_.Integer(0)}), graph_.Integer(own.size - 1)});
  const Value is_own = graph_.Reshaped(graph_.Map(Fn::kEqual, {index, nearest}), {indices.shape()[0], 1});
  return SumOverShards(graph_.Map(Fn::kWhere, {is_own, RowsOf(*stored, nearest, table.inputs), graph_.Real(0)}));
}

Value Network::Product(const Value& x, const std::vector<Piece>& pieces, int bits) {
  if (!ok()) return x;
  const absl::StatusOr<Stored> stored = weights_.ForProduct(pieces, bits);
  Fail(stored.status());
  if (!ok()) return x;
  graph_.SetSources({pieces[0].layer.name});
  const Value values = graph_.EmitConstant(stored->values);
  if (bits == 0) return graph_.Apply(Linear{}, {x, values});
  const int64_t padding = stored->scales.shape()[1] * settings_.group_size - WidthOf(x);
  const Value data = padding == 0 ? x : graph_.Apply(Pad{{0, 0}, {0, padding}}, {x});
  return graph_.Apply(GroupedLinear{bits}, {data, values, graph_.EmitConstant(stored->scales)});
}

Value Network::WithBias(const Value& x, const std::vector<Piece>& pieces) {
  if (!ok() || std::ranges::none_of(pieces, [](const Piece& piece) { return piece.layer.has_bias; })) return x;
  Values parts;
  for (const auto& [layer, outputs, inputs] : pieces) {
    parts.push_back(layer.has_bias
                        ? Vector(layer.name + ".bias", layer.outputs, {layer.first + outputs.begin, outputs.size})
                        : graph_.EmitConstant(Array::Zeros(kFloat32, {outputs.size})));
  }
  return ok() ? graph_.Add(x, graph_.Apply(Concat{0}, parts)) : x;
}

Value Network::Spread(const Value& x, const std::vector<Piece>& pieces) {
  return WithBias(Product(x, pieces, settings_.bits), pieces);
}

Value Network::Collect(const Value& x, const Dense& layer, Range inputs) {
  const Piece piece = {layer, {0, layer.outputs}, inputs};
  return WithBias(SumOverShards(Product(x, {piece}, settings_.bits)), {piece});
}

Value Network::Normalized(const Value& x, const std::string& name, double epsilon, int first_axis) {
  const Shape shape(x.shape().begin() + first_axis, x.shape().end());
  const int64_t size = *kiln::Product(shape).AsInt();
  const Value scale = Vector(name + ".weight", size, {0, size});
  if (!ok()) return x;
  graph_.SetSources({name});
  std::vector<int> axes(shape.size());
  std::iota(axes.begin(), axes.end(), first_axis);
  const Value mean = graph_.Apply(Reduce{Reduction::kMean, axes, true}, {graph_.Multiply(x, x)});
  const Value inverse = graph_.Map(Fn::kReciprocal, {graph_.Map(Fn::kSqrt, {graph_.Add(mean, graph_.Real(epsilon))})});
  return graph_.Multiply(graph_.Multiply(x, inverse), graph_.Reshaped(scale, shape));
}

Value Network::RmsNorm(const Value& x, const std::string& name, double epsilon) {
  return ok() ? Normalized(x, name, epsilon, 1) : x;
}

Value Network::LayerNorm(const Value& x, const std::string& name, double epsilon) {
  if (!ok()) return x;
  const Range all = {0, WidthOf(x)};
  const Values inputs = {x, Vector(name + ".weight", all.size, all), Vector(name + ".bias", all.size, all)};
  graph_.SetSources({name});
  return ok() ? graph_.Apply(relax::LayerNorm{1, epsilon}, inputs) : x;
}

// Of (token, head, half, feature). All layers emit the same waves, which a later pass shares.
Value Network::Rotated(const Value& x, const Rotation& rotation) {
  GraphBuilder& g = graph_;
  const Value frequencies =
      g.EmitConstant(Array::Of(kFloat32, {std::ssize(rotation.frequencies)}, rotation.frequencies));
  const Value angles = g.Multiply(g.Widened(g.Reshaped(step_.positions(), {x.shape()[0], 1, 1, 1})), frequencies);
  const auto wave = [&](Fn fn, double first_half) {
    const auto second = static_cast<float>(rotation.amplitude), first = static_cast<float>(first_half) * second;
    return g.Multiply(g.Map(fn, {angles}), g.EmitConstant(Array::Of<float>(kFloat32, {2, 1}, {first, second})));
  };
  const Value swapped = g.Apply(Slice::Along(x.shape(), 2, 1, 2, -1), {x});
  return g.Add(g.Multiply(x, wave(Fn::kCos, 1)), g.Multiply(swapped, wave(Fn::kSin, -1)));
}

Value Network::Apply(const Attention& layer, const Value& x) {
  if (layer.head_size == 0 || layer.heads % layer.cached_heads != 0)
    config_.Fail(
        Error(layer.heads, " heads of ", layer.head_size, " features cannot share ", layer.cached_heads, " of keys"));
  if (!ok()) return x;
  const std::optional<Heads> heads = HeadsOfShard(layer, settings_);
  if (!heads) {
    Fail(Error(settings_.shards, " shards cannot share out ", layer.heads, " heads with ", layer.cached_heads,
               " of keys"));
    return x;
  }
  const int64_t size = layer.head_size, all = heads->all.size, cached = heads->cached.size;
  const Value joint =
      Spread(x, {Outputs(layer.query, heads->all.Times(size)), Outputs(layer.key, heads->cached.Times(size)),
                 Outputs(layer.value, heads->cached.Times(size))});
  if (!ok()) return x;

  const Expr& tokens = x.shape()[0];
  const int64_t halves = layer.rotation != nullptr ? 2 : 1;
  const Value by_head = graph_.Reshaped(joint, {tokens, all + 2 * cached, halves, size / halves});
  const auto prepared = [&](int64_t first, int64_t count, const std::string& norm) {
    Value part = graph_.Sliced(by_head, 1, first, count);
    if (!norm.empty()) part = Normalized(part, norm, layer.epsilon, 2);
    return layer.rotation != nullptr ? Rotated(part, *layer.rotation) : part;
  };
  const Step::Attending attending = {
      graph_.Reshaped(prepared(0, all, layer.query_norm), {tokens, cached, all / cached, size}),
      graph_.Reshaped(prepared(all, cached, layer.key_norm), {tokens, cached, size}),
      graph_.Reshaped(graph_.Sliced(by_head, 1, all + cached, cached), {tokens, cached, size}), layer.scale,
      layer.window};
  graph_.SetSources({"attention"});  // A kernel with checks names its node, and all layers are to share these.
  return Collect(step_.Attend(attending, settings_.cache_type), layer.output, heads->all.Times(size));
}

Value Network::Activated(const Value& x, const std::string& name) {
  if (!ok()) return x;
  if (name == "silu" || name == "swish") return graph_.Map(Fn::kSilu, {x});
  if (name == "gelu_new" || name == "gelu_pytorch_tanh") return graph_.Map(Fn::kGeluTanh, {x});
  if (name == "gelu" || name == "relu") return graph_.Map(name == "gelu" ? Fn::kGelu : Fn::kRelu, {x});
  config_.Fail(absl::UnimplementedError("the activation `" + name + "` is not supported"));
  return x;
}

Value Network::Apply(const FeedForward& layer, const Value& x) {
  // Shards take whole groups, so that their codes are those of the whole model.
  if (layer.up.outputs <= (settings_.shards - 1) * settings_.group_size)
    Fail(Error("`", layer.up.name, "` has too few outputs for ", settings_.shards, " shards"));
  const Range own = settings_.ShareOf(layer.up.outputs, settings_.group_size);
  Value hidden = Activated(Spread(x, {Outputs(layer.gate.value_or(layer.up), own)}), layer.activation);
  if (layer.gate) {
    const Value up = Spread(x, {Outputs(layer.up, own)});
    if (ok()) hidden = graph_.Multiply(hidden, up);
  }
  return Collect(hidden, layer.down, own);
}

Value Network::Logits(const Value& x, const std::string& head, const Dense& table, bool is_tied) {
  if (!ok()) return x;
  Dense layer = table;
  if (!is_tied || weights_.Has(head + ".weight")) layer.name = head;
  const Range own = settings_.ShareOf(layer.outputs);
  const int bits = settings_.bits == 0 ? 0 : std::max(settings_.bits, kLeastBitsOfLogits);
  Value logits = Product(step_.Wanted(x), {Outputs(layer, own)}, bits);
  if (!ok() || settings_.shards == 1) return logits;
  return SumOverShards(graph_.Apply(Pad{{0, own.begin}, {0, layer.outputs - own.begin - own.size}}, {logits}));
}

}  // namespace kiln::relax::llm
