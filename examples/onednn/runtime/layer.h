#pragma once

#include <dlpack/dlpack.h>

#include <cstddef>
#include <map>
#include <oneapi/dnnl/dnnl.hpp>
#include <unordered_map>
#include <utility>
#include <vector>

#include "examples/onednn/description.h"
#include "examples/onednn/runtime/primitives.h"

namespace kiln::onednn {

inline Dims DimsOf(const DLTensor& tensor) { return {tensor.shape, tensor.shape + tensor.ndim}; }

// What the layers of a session share, since they run one at a time.
struct Device {
  dnnl::engine engine{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream{engine};
  dnnl::memory scratchpad;
  size_t scratchpad_bytes = 0;
};

struct Operands {
  const DLTensor* data;
  const DLTensor* weights;
  const DLTensor* bias;  // May be null.
  const DLTensor* output;
};

// One description with one tensor of weights. It keeps a primitive for each shape of the data.
class Layer {
 public:
  explicit Layer(Description description) : description_(std::move(description)) {}

  const Description& description() const { return description_; }

  // Throws oneDNN's errors.
  void Run(Device& device, const Operands& operands);

 private:
  struct Plan {
    dnnl::primitive primitive;
    std::unordered_map<int, dnnl::memory> arguments;
    size_t scratchpad_bytes;
  };

  Plan MakePlan(Device& device, const Operands& operands);
  dnnl::memory WeightsAs(const dnnl::memory::desc& layout, dnnl::memory plain, Device& device);

  Description description_;
  std::map<Dims, Plan> plans_;
  std::vector<dnnl::memory> reordered_;  // One for each layout that a primitive has asked for.
};

}  // namespace kiln::onednn
