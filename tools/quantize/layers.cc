#include "tools/quantize/layers.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "relax/ir/builder.h"
#include "relax/ir/graph.h"
#include "relax/ir/rewrite.h"
#include "relax/op/conv.h"
#include "relax/op/elementwise.h"
#include "relax/op/matmul.h"
#include "relax/op/reduce.h"

namespace kiln::quantize {
namespace {

using relax::Binding;
using relax::Builder;
using relax::Fn;
using relax::Function;
using relax::Value;
using relax::Values;

constexpr float kLeastStep = 1e-20F;

Value Apply(Builder& builder, Fn fn, Values operands) {
  return builder.Apply(relax::Elementwise{fn}, std::move(operands));
}
Value As(Builder& builder, const Value& value, DType dtype) { return builder.Apply(relax::AsType{dtype}, {value}); }

// Over a range that holds 0 exactly, as padding needs.
Value RoundedData(Builder& builder, const Value& data, const Layer& layer) {
  const float low = std::min(layer.low, 0.0F), high = std::max(layer.high, 0.0F);
  const float size = std::max(high / UINT8_MAX - low / UINT8_MAX, kLeastStep);
  const Value step = builder.EmitConstant(Array::Of<float>(kFloat32, {}, {size}));
  const Value zero = builder.EmitConstant(Array::Of<float>(kFloat32, {}, {std::round(-low / size)}));
  const Value steps = Apply(builder, Fn::kRound, {Apply(builder, Fn::kDiv, {data, step})});
  const Value codes = As(builder, Apply(builder, Fn::kAdd, {steps, zero}), kUInt8);
  return Apply(builder, Fn::kMul, {Apply(builder, Fn::kSub, {As(builder, codes, kFloat32), zero}), step});
}

// Symmetric, with a step for each output channel.
Value RoundedWeights(Builder& builder, const Array& weights, bool is_conv) {
  std::vector<int64_t> shape(weights.shape().size(), 1);
  int64_t& channels = is_conv ? shape.front() : shape.back();
  channels = is_conv ? weights.shape().front() : weights.shape().back();
  const int64_t run = is_conv ? weights.size() / channels : 1;
  const absl::Span<const float> values = weights.values<float>();
  std::vector<float> steps(channels, kLeastStep);
  const auto step_of = [&](int64_t index) -> float& { return steps[index / run % channels]; };
  for (int64_t i = 0; i < weights.size(); ++i) step_of(i) = std::max(step_of(i), std::abs(values[i]) / INT8_MAX);
  const Array codes = Array::Zeros(kInt8, weights.shape());
  for (int64_t i = 0; i < weights.size(); ++i)
    codes.values<int8_t>()[i] = static_cast<int8_t>(std::lrint(values[i] / step_of(i)));
  const Value wide = As(builder, builder.EmitConstant(codes), kFloat32);
  return Apply(builder, Fn::kMul, {wide, builder.EmitConstant(Array::Of(kFloat32, shape, steps))});
}

Value RoundedWeightsOf(Builder& builder, const Binding& layer) {
  return RoundedWeights(builder, *builder.ConstantOf(layer.inputs[1]), layer.op.Is<relax::Conv>());
}

// With more results, which `more` may compute from any of its values.
Function Extended(const Function& function, bool keeps_results, absl::FunctionRef<Values(Builder&)> more) {
  Builder builder(function);
  for (const Binding& binding : function.bindings) builder.Append(binding);
  std::vector<relax::Result> results;
  for (const relax::Result& result : function.results) {
    if (keeps_results) results.push_back({absl::StrCat("result_", results.size()), result.value});
  }
  for (const Value& value : more(builder)) results.push_back({absl::StrCat("result_", results.size()), value});
  return builder.Finish(std::move(results));
}

// A convolution's data is rounded for all its users, so that it is stored only as codes. That of a matrix product is
// often a transformer's residual stream, which would suffer from it.
Function Quantize(const Function& function, const Layers& layers, Values& products) {
  absl::flat_hash_map<const Binding*, const Layer*> chosen;
  absl::flat_hash_map<Value, const Layer*> rounded_for_all;
  absl::flat_hash_set<const Binding*> kept_in_floats;
  for (const Layer& layer : FindLayers(function)) kept_in_floats.insert(layer.binding);
  for (const Layer& layer : layers) {
    chosen[layer.binding] = &layer;
    kept_in_floats.erase(layer.binding);
    if (layer.binding->op.Is<relax::Conv>()) rounded_for_all[layer.binding->inputs[0]] = &layer;
  }
  absl::flat_hash_map<Value, Value> rounded;
  return Rewrite(function, [&](relax::Rewriter& rewriter, const Binding& binding) -> relax::Replacement {
    const Binding* original = binding.outputs.empty() ? nullptr : rewriter.original().Producer(binding.outputs[0]);
    if (original == nullptr || kept_in_floats.contains(original)) return std::nullopt;
    Values inputs = binding.inputs;
    const auto round = [&](size_t index, const Layer& layer) {
      const auto [entry, is_new] = rounded.try_emplace(original->inputs[index]);
      if (is_new) {
        // The rounding will be the epilogue of what computes the data, and should not give that kernel another name.
        if (const Binding* producer = rewriter.original().Producer(entry->first))
          rewriter.SetSources(producer->sources);
        entry->second = RoundedData(rewriter, binding.inputs[index], layer);
        rewriter.SetSources(binding.sources);
      }
      inputs[index] = entry->second;
    };
    for (size_t index = 0; index < inputs.size(); ++index) {
      if (rounded_for_all.contains(original->inputs[index])) round(index, *rounded_for_all.at(original->inputs[index]));
    }
    if (chosen.contains(original)) {
      round(0, *chosen.at(original));
      inputs[1] = RoundedWeightsOf(rewriter, binding);
    }
    if (inputs == binding.inputs) return std::nullopt;
    Values outputs = rewriter.EmitAll(binding.op, inputs).value();
    if (chosen.contains(original)) products.push_back(outputs[0]);
    return outputs;
  });
}

}  // namespace

Layers FindLayers(const Function& function) {
  const relax::Graph graph(function);
  Layers layers;
  for (const Binding& binding : function.bindings) {
    if (!binding.op.Is<relax::Conv>() && !binding.op.Is<relax::Matmul>()) continue;
    const Array* weights = graph.ConstantOf(binding.inputs[1]);
    if (weights == nullptr || weights->dtype() != kFloat32 || weights->shape().size() < 2 || weights->size() == 0)
      continue;
    if (!std::ranges::all_of(weights->values<float>(), [](float weight) { return std::isfinite(weight); })) continue;
    layers.push_back({&binding, binding.sources.empty() ? absl::StrCat("layer_", layers.size()) : binding.sources[0]});
  }
  return layers;
}

Function MeasuringRanges(const Function& function, const Layers& layers) {
  return Extended(function, false, [&](Builder& builder) {
    Values extremes;
    for (const Layer& layer : layers) {
      const Value& data = layer.binding->inputs[0];
      std::vector<int> axes(data.rank());
      std::iota(axes.begin(), axes.end(), 0);
      for (const auto extreme : {relax::Reduction::kMin, relax::Reduction::kMax})
        extremes.push_back(builder.Apply(relax::Reduce{extreme, axes}, {data}));
    }
    return extremes;
  });
}

Function Quantized(const Function& function, const Layers& layers) {
  Values products;
  return Quantize(function, layers, products);
}

Function FloatWithProducts(const Function& function, const Layers& layers) {
  return Extended(function, true, [&](Builder& builder) {
    Values products;
    for (const Layer& layer : layers) products.push_back(layer.binding->outputs[0]);
    for (const Layer& layer : layers) {
      const Binding& own = *layer.binding;
      products.push_back(
          builder.Apply(own.op, {RoundedData(builder, own.inputs[0], layer), RoundedWeightsOf(builder, own)}));
    }
    return products;
  });
}

Function QuantizedWithProducts(const Function& function, const Layers& layers) {
  Values products;
  const Function quantized = Quantize(function, layers, products);
  return Extended(quantized, true, [&](Builder& /*builder*/) { return products; });
}

}  // namespace kiln::quantize
