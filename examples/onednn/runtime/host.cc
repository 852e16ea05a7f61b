#include "examples/onednn/runtime/host.h"

#include <algorithm>
#include <exception>
#include <optional>
#include <stdexcept>
#include <string_view>

#include "examples/onednn/description.h"

namespace kiln::onednn {
namespace {

Description DescriptionIn(std::string_view name) {
  const std::string prefix = std::string(kBackEndName) + ":";
  if (!name.starts_with(prefix)) throw std::runtime_error("this is no function of the oneDNN back end");
  const std::optional<Description> description = Read(name.substr(prefix.size()));
  if (!description) throw std::runtime_error("this version of the oneDNN back end cannot read the code");
  return *description;
}

bool HoldsFloats(const KilnAny& arg) {
  return arg.kind == kKilnTensor && arg.tensor->ndim > 0 && arg.tensor->dtype.code == kDLFloat &&
         arg.tensor->dtype.bits == 32;
}

}  // namespace

const char* Host::Call(void* user, const char* name, const KilnAny* args, int32_t count, int32_t /*input_count*/) {
  Host& host = *static_cast<Host*>(user);
  try {
    host.Run(name, args, count);
    return nullptr;
  } catch (const std::exception& error) {
    host.error_ = error.what();
    return host.error_.c_str();
  }
}

void Host::Run(const char* name, const KilnAny* args, int32_t count) {
  const char* wrong_operands = "the oneDNN back end takes float32 data, weights, any bias and an output";
  if (count < 3 || !std::all_of(args, args + count, HoldsFloats)) throw std::runtime_error(wrong_operands);
  Layer& layer = LayerFor(name, *args[1].tensor);
  const bool has_bias = layer.description().has_bias;
  if (count != (has_bias ? 4 : 3)) throw std::runtime_error(wrong_operands);
  layer.Run(device_, {args[0].tensor, args[1].tensor, has_bias ? args[2].tensor : nullptr, args[count - 1].tensor});
}

Layer& Host::LayerFor(const char* name, const DLTensor& weights) {
  const decltype(layers_)::key_type key = {name, weights.data, DimsOf(weights)};
  const auto found = layers_.find(key);
  return found != layers_.end() ? found->second : layers_.emplace(key, DescriptionIn(name)).first->second;
}

}  // namespace kiln::onednn
