#pragma once

// What a converter sees of one operator.

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "ir/expr/build.h"
#include "ir/node/status.h"
#include "relax/frontend/onnx/emit/tensor.h"
#include "relax/frontend/tflite/model/model.h"
#include "relax/op/axes.h"

namespace kiln::relax::tflite {

// Shape arithmetic folds, and errors travel, as they do for ONNX.
using onnx::Emitter;
using onnx::Tensor;
using onnx::Where;

// One tensor, several, or an error.
class Outputs {
 public:
  Outputs(std::vector<Tensor> tensors) : tensors_(std::move(tensors)) {}
  Outputs(Tensor tensor) : tensors_{std::move(tensor)} {}
  Outputs(absl::Status error) : Outputs(Tensor(std::move(error))) {}

  const std::vector<Tensor>& tensors() const { return tensors_; }

 private:
  std::vector<Tensor> tensors_;
};

// Declines something that TFLite allows.
template <class... Pieces>
absl::Status Unsupported(const Pieces&... pieces) {
  return absl::UnimplementedError(absl::StrCat(pieces...));
}

class Operation {
 public:
  using Call = std::function<absl::StatusOr<Values>(int32_t subgraph, const Values& arguments)>;

  // An input that is left out is null. The types of all others, and of the outputs, are known.
  Operation(Emitter& emitter, const Subgraph& graph, const Operator& op, Values inputs, Call call)
      : emitter_(emitter), graph_(graph), op_(op), inputs_(std::move(inputs)), call_(std::move(call)) {}

  Emitter& emitter() const { return emitter_; }
  const Record& options() const { return op_.options; }
  int Int(int field, int otherwise = 0) const { return options().Scalar<int32_t>(field, otherwise); }
  int Choice(int field) const { return options().Scalar<uint8_t>(field); }

  int input_count() const { return static_cast<int>(inputs_.size()); }
  int output_count() const { return static_cast<int>(op_.outputs.size()); }
  bool HasInput(int index) const { return index < input_count() && inputs_[index]; }
  Tensor Input(int index) const;
  Tensor Wrap(const Value& value) const { return {emitter_, value}; }
  const Values& inputs() const { return inputs_; }
  Operation With(Values inputs) const { return {emitter_, graph_, op_, std::move(inputs), call_}; }

  const TensorInfo& InputInfo(int index) const { return graph_.tensors[op_.inputs[index]]; }
  const TensorInfo& OutputInfo(int index = 0) const { return graph_.tensors[op_.outputs[index]]; }
  DType OutputType() const { return *OutputInfo().dtype; }

  // The elements of a short input of integers, which a run may have to tell, or which must be known now.
  absl::StatusOr<std::vector<Expr>> Numbers(int index) const;
  absl::StatusOr<std::vector<Expr>> Sizes(int index) const;  // Within the range of int32.
  absl::StatusOr<std::vector<int64_t>> Ints(int index) const;

  // Of a tensor of `rank`, and perhaps counted from its end.
  absl::StatusOr<std::vector<int>> Axes(int index, int rank) const;
  absl::StatusOr<int> Axis(int index, int rank) const;

  absl::Status RequireRank(int index, int rank) const;
  absl::Status Require(const Expr& condition, std::string message, std::vector<Expr> details = {}) const;
  Expr Simplify(const Expr& size) const { return emitter_.builder().analyzer().Simplify(size); }

  Tensor Generate(const Op& op) const { return {emitter_, emitter_.Emit(op, {})}; }
  Tensor Constant(const Array& array) const { return Wrap(emitter_.EmitConstant(array)); }

  // A vector, or a number if all are equal.
  template <class T>
  Tensor PerChannel(DType dtype, const std::vector<T>& values) const {
    const bool is_uniform = !values.empty() && std::ranges::count(values, values[0]) == std::ssize(values);
    return Constant(is_uniform ? Array::Of<T>(dtype, {}, {values[0]}) : Array::Of(dtype, {std::ssize(values)}, values));
  }
  Tensor Int32(int32_t value) const { return PerChannel<int32_t>(kInt32, {value}); }

  absl::StatusOr<Values> CallSubgraph(int32_t index, const Values& arguments) const { return call_(index, arguments); }

 private:
  Emitter& emitter_;
  const Subgraph& graph_;
  const Operator& op_;
  Values inputs_;
  Call call_;
};

absl::StatusOr<int> ResolveAxis(int64_t axis, int rank);

}  // namespace kiln::relax::tflite
