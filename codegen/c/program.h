#pragma once

// A model for bare metal: calls in a row, on memory whose every address is known when linking.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ir/expr/array.h"
#include "tir/ir/stmt.h"

namespace kiln::codegen {

struct StaticProgram {
  struct Codes {
    float scale;
    int64_t zero_point;
  };

  struct Tensor {
    std::string name;  // The model's, which may be any text.
    DType dtype;
    std::vector<int64_t> shape;
    int64_t bytes;
    std::optional<Codes> codes = {};
  };

  struct Argument {
    enum class Kind : uint8_t { kInput, kOutput, kWeight, kArena };

    Kind kind;
    int64_t index;  // In its list, or in bytes from the arena's start.
  };

  struct Call {
    size_t kernel;
    std::vector<Argument> tensors;
    std::vector<int64_t> scalars;
    std::vector<std::string> nodes;
  };

  std::vector<Tensor> inputs, outputs;
  std::vector<Array> weights;
  int64_t arena_bytes = 0;
  std::vector<tir::PrimFunc> kernels;  // Lowered, and as WithoutRuntime leaves them.
  std::vector<Call> calls;
};

}  // namespace kiln::codegen
