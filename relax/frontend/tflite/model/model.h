#pragma once

// A TFLite file as plain data. All its indices are in range.

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "ir/expr/array.h"
#include "relax/frontend/tflite/model/record.h"

namespace kiln::relax::tflite {

inline constexpr size_t kMostAxes = 64;
inline constexpr int32_t kAbsent = -1;  // For an optional input.

// A real number is (code - zero) * scale. Several of each lie along `axis`.
struct Quantization {
  std::vector<float> scales;
  std::vector<int64_t> zeros;
  int axis = 0;
};

struct TensorInfo {
  std::string name;  // Never empty, and no other of its graph has it.
  // Or why Kiln cannot hold the tensor, which matters only if it is needed.
  absl::StatusOr<DType> dtype;
  bool is_complex = false;  // Then it is held as float32, with one more axis of two parts.
  bool is_variable = false;
  std::vector<int64_t> shape;
  std::vector<bool> is_resizable;            // For each axis.
  std::optional<Quantization> quantization;  // Only of integers.
  std::optional<Array> data;
};

struct Operator {
  std::string type;  // "CONV_2D", or "CUSTOM:Name".
  std::vector<int32_t> inputs, outputs;
  int kind_of_options = 0;  // Their place in the schema's union.
  Record options;
};

struct Subgraph {
  std::vector<TensorInfo> tensors;
  std::vector<int32_t> inputs, outputs;
  std::vector<Operator> operators;  // In the order in which they run.

  // That of its first output, without the names of the nodes that the converter fused into it.
  std::string NameOf(const Operator& op) const;
};

struct Model {
  std::shared_ptr<std::byte> bytes;  // Which the records point into.
  std::vector<Subgraph> subgraphs;   // The first is the model, and the others are its branches and loops.
};

// By its suffix, or else by the identifier in it.
bool IsTflite(const std::filesystem::path& path);

absl::StatusOr<Model> LoadModel(const std::filesystem::path& path);

}  // namespace kiln::relax::tflite
