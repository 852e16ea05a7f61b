#include "examples/onednn/runtime/primitives.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <numeric>

namespace kiln::onednn {
namespace {

using Desc = dnnl::memory::desc;
using Tag = dnnl::memory::format_tag;

Desc Floats(const Dims& dims, Tag tag) { return {dims, dnnl::memory::data_type::f32, tag}; }

Desc RowMajor(const Dims& dims) {
  constexpr std::array kTags = {Tag::a, Tag::ab, Tag::abc, Tag::abcd, Tag::abcde, Tag::abcdef};
  return Floats(dims, kTags.at(dims.size() - 1));
}

// oneDNN lists the channels second wherever they lie.
Desc ChannelsLast(Dims dims) {
  constexpr std::array kTags = {Tag::nwc, Tag::nhwc, Tag::ndhwc};
  std::rotate(dims.begin() + 1, dims.end() - 1, dims.end());
  return Floats(dims, kTags.at(dims.size() - 3));
}

// All leading axes are rows.
Desc Matrix(const Dims& dims) {
  return RowMajor({std::accumulate(dims.begin(), dims.end() - 1, int64_t{1}, std::multiplies()), dims.back()});
}

dnnl::primitive_attr AttributesFor(Activation activation) {
  dnnl::post_ops after;
  switch (activation) {
    case Activation::kIdentity: break;
    case Activation::kRelu: after.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0); break;
    case Activation::kGelu: after.append_eltwise(dnnl::algorithm::eltwise_gelu_erf, 0, 0); break;
    case Activation::kGeluTanh: after.append_eltwise(dnnl::algorithm::eltwise_gelu_tanh, 0, 0); break;
  }
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(after);
  // The library's own scratchpad would tie a primitive to the thread that made it, and sessions change threads.
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

}  // namespace

Layouts LayoutsOf(const Description& description, const Dims& data, const Dims& weights, const Dims& output) {
  if (description.axes.empty()) {
    const Desc bias = description.has_bias ? RowMajor({1, output.back()}) : Desc();
    return {Matrix(data), RowMajor(weights), bias, Matrix(output)};
  }
  Dims grouped = weights;
  if (description.groups > 1) {
    grouped[0] /= description.groups;
    grouped.insert(grouped.begin(), description.groups);
  }
  const Desc bias = description.has_bias ? RowMajor({output.back()}) : Desc();
  return {ChannelsLast(data), RowMajor(grouped), bias, ChannelsLast(output)};
}

dnnl::primitive_desc ChoosePrimitive(const dnnl::engine& engine, const Description& description,
                                     const Layouts& layouts) {
  const Desc weights = Floats(layouts.weights.get_dims(), Tag::any);
  const dnnl::primitive_attr attributes = AttributesFor(description.activation);
  if (description.axes.empty()) {
    return dnnl::matmul::primitive_desc(engine, layouts.data, weights, layouts.bias, layouts.output, attributes);
  }
  Dims strides, gaps, before, after;
  for (const Axis& axis : description.axes) {
    strides.push_back(axis.stride);
    gaps.push_back(axis.dilation - 1);  // To oneDNN, a dense window has the dilation 0.
    before.push_back(axis.pad_before);
    after.push_back(axis.pad_after);
  }
  return dnnl::convolution_forward::primitive_desc(
      engine, dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct, layouts.data, weights,
      layouts.bias, layouts.output, strides, gaps, before, after, attributes);
}

}  // namespace kiln::onednn
