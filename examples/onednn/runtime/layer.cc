#include "examples/onednn/runtime/layer.h"

#include <algorithm>
#include <cstdint>

namespace kiln::onednn {
namespace {

// So that a server that sees ever new shapes does not grow for ever.
constexpr size_t kMostPlans = 64;

void* ScratchpadOf(Device& device, size_t bytes) {
  if (bytes > device.scratchpad_bytes) {
    const Dims dims = {static_cast<int64_t>(bytes)};
    device.scratchpad = dnnl::memory({dims, dnnl::memory::data_type::u8, dnnl::memory::format_tag::a}, device.engine);
    device.scratchpad_bytes = bytes;
  }
  return device.scratchpad.get_data_handle();
}

}  // namespace

void Layer::Run(Device& device, const Operands& operands) {
  if (std::ranges::count(DimsOf(*operands.output), 0) > 0) return;
  const Dims shape = DimsOf(*operands.data);
  auto found = plans_.find(shape);
  if (found == plans_.end()) {
    if (plans_.size() == kMostPlans) plans_.clear();
    found = plans_.emplace(shape, MakePlan(device, operands)).first;
  }
  const auto& [primitive, arguments, scratchpad_bytes] = found->second;
  arguments.at(DNNL_ARG_SRC).set_data_handle(operands.data->data);
  arguments.at(DNNL_ARG_DST).set_data_handle(operands.output->data);
  if (operands.bias != nullptr) arguments.at(DNNL_ARG_BIAS).set_data_handle(operands.bias->data);
  if (scratchpad_bytes > 0) arguments.at(DNNL_ARG_SCRATCHPAD).set_data_handle(ScratchpadOf(device, scratchpad_bytes));
  primitive.execute(device.stream, arguments);
  device.stream.wait();
}

Layer::Plan Layer::MakePlan(Device& device, const Operands& operands) {
  const Layouts layouts =
      LayoutsOf(description_, DimsOf(*operands.data), DimsOf(*operands.weights), DimsOf(*operands.output));
  const dnnl::primitive_desc chosen = ChoosePrimitive(device.engine, description_, layouts);
  Plan plan = {dnnl::primitive(chosen), {}, chosen.scratchpad_desc().get_size()};
  const auto declare = [&](int argument, const dnnl::memory::desc& layout) {
    plan.arguments[argument] = dnnl::memory(layout, device.engine, DNNL_MEMORY_NONE);
  };
  declare(DNNL_ARG_SRC, layouts.data);
  declare(DNNL_ARG_DST, layouts.output);
  if (description_.has_bias) declare(DNNL_ARG_BIAS, layouts.bias);
  if (plan.scratchpad_bytes > 0) declare(DNNL_ARG_SCRATCHPAD, chosen.scratchpad_desc());
  const dnnl::memory plain(layouts.weights, device.engine, operands.weights->data);
  plan.arguments[DNNL_ARG_WEIGHTS] = WeightsAs(chosen.weights_desc(), plain, device);
  return plan;
}

dnnl::memory Layer::WeightsAs(const dnnl::memory::desc& layout, dnnl::memory plain, Device& device) {
  if (layout == plain.get_desc()) return plain;
  for (const dnnl::memory& weights : reordered_) {
    if (weights.get_desc() == layout) return weights;
  }
  dnnl::memory weights(layout, device.engine);
  dnnl::reorder(plain, weights).execute(device.stream, plain, weights);
  device.stream.wait();
  return reordered_.emplace_back(weights);
}

}  // namespace kiln::onednn
