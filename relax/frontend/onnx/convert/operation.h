#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ir/node/status.h"
#include "relax/frontend/onnx/convert/surroundings.h"
#include "relax/frontend/onnx/emit/tensor.h"
#include "relax/frontend/onnx/model/model.h"
#include "relax/frontend/onnx/model/unsupported.h"
#include "relax/ir/host_ops.h"

namespace kiln::relax::onnx {

// A node with its inputs, as a converter sees it. It has been checked against the standard or its signature, so the
// required inputs and attributes are there and all have the right types.
class Operation {
 public:
  // A null input is one that the node leaves out.
  Operation(const GraphNode& node, int64_t opset, Values inputs, Emitter& emitter, Surroundings& surroundings,
            std::string_view signature = {})
      : node_(node),
        opset_(opset),
        inputs_(std::move(inputs)),
        emitter_(emitter),
        surroundings_(surroundings),
        signature_(signature) {}

  // For the operators of control flow and containers, which need more than tensors.
  Emitter& emitter() const { return emitter_; }
  Surroundings& surroundings() const { return surroundings_; }

  int64_t opset() const { return opset_; }
  int output_count() const { return static_cast<int>(node_.outputs.size()); }
  bool HasOutput(int index) const { return index < output_count() && !node_.outputs[index].empty(); }

  bool HasInput(int index) const { return index < std::ssize(inputs_) && inputs_[index]; }
  bool HasElements(int index) const { return HasInput(index) && inputs_[index].type().StaticSize() != 0; }
  Tensor Input(int index) const { return {emitter_, inputs_[index]}; }
  std::vector<Tensor> InputsFrom(int first) const;

  // For an operator that is another one, but for the layout of an input.
  absl::Status ReplaceInput(int index, const Tensor& tensor);

  // An input of one element, with rank 0.
  Tensor ScalarInput(int index) const;

  // A list that was an attribute in older opsets and is an input in newer ones. One that is left out is empty.
  Tensor List(std::string_view attribute, int index);

  // Whether the elements are constants or follow from symbolic sizes, rather than from data. An absent input's are.
  bool IsKnown(const Tensor& tensor) const;
  bool IsKnown(int index) const { return !HasInput(index) || IsKnown(Input(index)); }

  // The elements of an input, be it known or not; one that is left out has none. Integers that are read from data
  // saturate at kLargestSize, on either side of zero. Sizes are checked to be neither negative nor that large, and make
  // for simpler shapes.
  absl::StatusOr<std::vector<Expr>> Integers(int index);
  absl::StatusOr<std::vector<Expr>> Sizes(int index);
  absl::StatusOr<Expr> Integer(int index);
  absl::StatusOr<Expr> Size(int index);

  // The same for what a converter has computed, such as a count.
  absl::StatusOr<std::vector<Expr>> IntegersOf(const Tensor& tensor);
  absl::StatusOr<std::vector<Expr>> SizesOf(const Tensor& tensor);
  absl::StatusOr<std::vector<Expr>> IntegersWithin(const Tensor& tensor, const ReadSizes& range);
  absl::StatusOr<Expr> IntegerWithin(const Tensor& tensor, const ReadSizes& range);

  // Gives a new symbol to each size that is a compound, so that formulas on data do not spread through later shapes.
  Shape Settle(Shape sizes) const { return onnx::Settle(emitter_.builder(), std::move(sizes)); }

  // The rank that the model declares for the first output, for when the lengths of the operands do not give it.
  absl::StatusOr<int> DeclaredRank() const;

  // Makes an input a list of `length` entries. If its own length is symbolic, a run checks that.
  absl::Status FixLength(int index, int64_t length);

  // An input that must be a constant. One that is left out has no elements.
  absl::StatusOr<std::vector<double>> KnownFloats(int index);

  // Null if the node does not set it.
  template <class T>
  const T* Find(std::string_view name) {
    return std::get_if<T>(Read(name));
  }

  int64_t Int(std::string_view name, int64_t fallback) { return Get(name, fallback); }
  bool Flag(std::string_view name, bool fallback = false);
  double Float(std::string_view name, float fallback) { return Get(name, fallback); }
  std::string String(std::string_view name, const std::string& fallback) { return Get(name, fallback); }
  std::vector<int64_t> Ints(std::string_view name) { return Get(name, std::vector<int64_t>{}); }

  // A positive number that fits in 32 bits, such as that of heads.
  absl::StatusOr<int64_t> Count(std::string_view name, int64_t fallback = 0);

  // The element type that an attribute names, where 0 names none.
  absl::StatusOr<DType> ElementType(std::string_view name, DType fallback);

  // What a string attribute selects. The first option is the default.
  template <class T>
  absl::StatusOr<T> Choice(std::string_view name, std::initializer_list<std::pair<std::string_view, T>> options) {
    const std::string chosen = String(name, std::string(options.begin()->first));
    for (const auto& [text, value] : options) {
      if (text == chosen) return value;
    }
    return Unsupported(name, " = `", chosen, "` is not supported");
  }

  // Declares that an attribute cannot change the result.
  void Ignore(std::string_view name) { Read(name); }

  // Fails if the node sets an attribute that was neither read nor ignored, or a flag that is neither 0 nor 1.
  absl::Status CheckAttributesUnderstood() const;

  // Makes tensors from nothing.
  Tensor Generate(const Op& op) const { return {emitter_, emitter_.Emit(op, {})}; }
  Tensor MakeConstant(const Array& array) const { return {emitter_, emitter_.EmitConstant(array)}; }
  Tensor MakeSize(const Expr& size) const { return {emitter_, emitter_.EmitElements(kIndex, {}, {Simplify(size)})}; }
  Tensor MakeSizes(const std::vector<Expr>& sizes) const;

  Expr Simplify(const Expr& size) const { return emitter_.builder().analyzer().Simplify(size); }
  bool CanProve(const Expr& condition) const { return emitter_.builder().analyzer().CanProve(condition); }

  // As in InferContext.
  absl::Status Require(const Expr& condition, std::string message, std::vector<Expr> details = {}) {
    return emitter_.builder().Require(condition, std::move(message), std::move(details));
  }

  // The same for a condition on the elements of an input, which the message names. It shows `values` if they are few.
  absl::Status RequireOfInput(int index, const std::vector<Expr>& values, const Expr& condition, std::string message,
                              std::vector<Expr> details = {});

  // Fails unless the product of the extents can be computed. A tensor that is never stored gets no other such check.
  absl::Status RequireCountable(const Shape& shape);

  // Fails unless a tensor of one bool is true.
  absl::Status RequireTrue(const Tensor& condition, std::string message);

  // Fails unless an input has this shape, or stretches to it.
  absl::Status RequireShape(int index, const Shape& shape);
  absl::Status RequireBroadcastsTo(int index, const Shape& shape);

 private:
  template <class T>
  T Get(std::string_view name, const T& fallback) {
    const T* value = Find<T>(name);
    return value != nullptr ? *value : fallback;
  }

  const Attribute* Read(std::string_view name);
  absl::Status NotKnown(int index) const;
  absl::Status RequireExtents(int index, const Shape& shape, bool may_stretch);
  std::string DescribeInput(int index) const;

  const GraphNode& node_;
  int64_t opset_;
  Values inputs_;
  Emitter& emitter_;
  Surroundings& surroundings_;
  std::string_view signature_;
  std::set<std::string_view> read_;
  absl::Status flags_;
};

// The extents, with those that are products taken apart.
std::vector<Expr> FactorsOf(const Shape& shape);

// An axis that may count from the end, as one that counts from 0.
absl::StatusOr<int> ResolveAxis(int64_t axis, int rank);

// The same for several, which must differ.
absl::StatusOr<std::vector<int>> ResolveAxes(const std::vector<int64_t>& axes, int rank);

// begin, begin + 1, ..., end - 1.
std::vector<int> AxisRange(int begin, int end);

absl::Status RequireRankAtLeast(const Tensor& tensor, int rank);

}  // namespace kiln::relax::onnx
