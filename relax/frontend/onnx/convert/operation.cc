#include "relax/frontend/onnx/convert/operation.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "absl/strings/str_join.h"
#include "ir/expr/build.h"
#include "ir/expr/print.h"
#include "relax/frontend/onnx/model/signature.h"
#include "relax/frontend/onnx/model/standard.h"
#include "relax/frontend/onnx/model/unsupported.h"
#include "relax/ir/core_ops.h"
#include "relax/ir/host_ops.h"
#include "relax/op/axes.h"

namespace kiln::relax::onnx {
namespace {

// An element takes far more memory as an expression than the FoldingBudget counts for it.
absl::Status RequireShortList(const TensorType& type) {
  constexpr int64_t kMostElements = 1 << 16;
  if (type.StaticSize() <= kMostElements) return absl::OkStatus();
  return Error(type, " may have at most ", kMostElements, " elements");
}

absl::Status RequireIntegerList(const TensorType& type, bool is_known) {
  constexpr int64_t kLongestFromData = 1024;
  if (type.dtype.is_float()) return Error(type, " must hold integers");
  if (!type.StaticSize()) return Unsupported(type, " must have a fixed length; fix it with --input-shapes");
  if (is_known || type.StaticSize() <= kLongestFromData) return RequireShortList(type);
  return Unsupported(type, " is known only at run time, so it may have at most ", kLongestFromData, " elements");
}

}  // namespace

std::vector<Tensor> Operation::InputsFrom(int first) const {
  std::vector<Tensor> tensors;
  for (int index = first; index < std::ssize(inputs_); ++index) {
    if (HasInput(index)) tensors.push_back(Input(index));
  }
  return tensors;
}

absl::Status Operation::ReplaceInput(int index, const Tensor& tensor) {
  if (tensor.ok()) inputs_[index] = tensor.value();
  return tensor.status();
}

Tensor Operation::ScalarInput(int index) const {
  const Tensor scalar = Input(index).Reshaped({});
  return scalar.ok() ? scalar : Error(DescribeInput(index), " must have one element, but is ", inputs_[index].type());
}

Tensor Operation::List(std::string_view attribute, int index) {
  return HasInput(index) ? Input(index) : MakeSizes(ShapeOf(Ints(attribute)));
}

bool Operation::IsKnown(const Tensor& tensor) const {
  return tensor.ok() && (tensor.value().type().StaticSize() == 0 || emitter_.IsKnown(tensor.value()));
}

absl::StatusOr<std::vector<Expr>> Operation::Integers(int index) {
  if (!HasInput(index)) return std::vector<Expr>{};
  const absl::Status status = RequireIntegerList(inputs_[index].type(), IsKnown(index));
  return status.ok() ? emitter_.IntegersOf(inputs_[index]) : WithContext(status, DescribeInput(index));
}

absl::StatusOr<std::vector<Expr>> Operation::Sizes(int index) {
  KILN_ASSIGN_OR_RETURN(std::vector<Expr> sizes, Integers(index));
  const std::vector<Expr> given = sizes;
  for (Expr& size : sizes) {
    if (size.AsInt() >= 0) continue;
    KILN_RETURN_IF_ERROR(RequireOfInput(index, given, size >= 0, "it holds the negative size {}", {size}));
    size = emitter_.AsSize(size);
    if (IsKnown(index)) continue;
    KILN_RETURN_IF_ERROR(RequireOfInput(index, {}, size < kLargestSize, "a size of 2^56 or more is too large"));
  }
  return sizes;
}

absl::StatusOr<Expr> Operation::Integer(int index) {
  KILN_RETURN_IF_ERROR(FixLength(index, 1));
  KILN_ASSIGN_OR_RETURN(const std::vector<Expr> integers, Integers(index));
  return integers.front();
}

absl::StatusOr<Expr> Operation::Size(int index) {
  KILN_RETURN_IF_ERROR(FixLength(index, 1));
  KILN_ASSIGN_OR_RETURN(const std::vector<Expr> sizes, Sizes(index));
  return sizes.front();
}

absl::StatusOr<std::vector<Expr>> Operation::IntegersOf(const Tensor& tensor) {
  KILN_RETURN_IF_ERROR(tensor.status());
  KILN_RETURN_IF_ERROR(RequireIntegerList(tensor.value().type(), IsKnown(tensor)));
  return emitter_.IntegersOf(tensor.value());
}

absl::StatusOr<std::vector<Expr>> Operation::SizesOf(const Tensor& tensor) {
  KILN_RETURN_IF_ERROR(tensor.status());
  if (!IsKnown(tensor)) return ReadIntegers(emitter_.builder(), tensor.value());
  KILN_ASSIGN_OR_RETURN(std::vector<Expr> sizes, IntegersOf(tensor));
  for (const Expr& size : sizes) KILN_RETURN_IF_ERROR(Require(size >= 0, "the size {} is negative", {size}));
  return sizes;
}

absl::StatusOr<std::vector<Expr>> Operation::IntegersWithin(const Tensor& tensor, const ReadSizes& range) {
  KILN_RETURN_IF_ERROR(tensor.status());
  if (!IsKnown(tensor)) return ReadIntegers(emitter_.builder(), tensor.value(), range);
  KILN_ASSIGN_OR_RETURN(std::vector<Expr> integers, IntegersOf(tensor));
  for (Expr& integer : integers) {
    const Check check = range.CheckOf(integer);
    KILN_RETURN_IF_ERROR(Require(check.condition, check.message, check.details));
    if (const std::optional<int64_t> literal = integer.AsInt()) integer = std::clamp(*literal, range.min, range.max);
  }
  return integers;
}

absl::StatusOr<Expr> Operation::IntegerWithin(const Tensor& tensor, const ReadSizes& range) {
  KILN_ASSIGN_OR_RETURN(const std::vector<Expr> integers, IntegersWithin(tensor.Reshaped({}), range));
  return integers.front();
}

absl::StatusOr<int> Operation::DeclaredRank() const {
  if (const std::optional<int> rank = surroundings_.DeclaredRank()) return *rank;
  return Unsupported("only a run could tell the rank of its output; declare that output's shape in the model, or fix ",
                     "the lengths of the operands with --input-shapes");
}

absl::Status Operation::FixLength(int index, int64_t length) {
  const Expr actual = inputs_[index].type().size();
  if (actual.AsInt() == length) return absl::OkStatus();
  KILN_RETURN_IF_ERROR(Require(
      Eq(actual, length), EscapeMessage(DescribeInput(index)) + " has {} elements, but needs {}", {actual, length}));
  KILN_ASSIGN_OR_RETURN(inputs_[index], emitter_.Emit(Reshape{{length}}, {inputs_[index]}));
  return absl::OkStatus();
}

absl::StatusOr<std::vector<double>> Operation::KnownFloats(int index) {
  std::vector<double> floats;
  if (!HasInput(index) || inputs_[index].type().StaticSize() == 0) return floats;
  if (!emitter_.IsConstant(inputs_[index])) return NotKnown(index);
  KILN_RETURN_IF_ERROR(WithContext(RequireShortList(inputs_[index].type()), DescribeInput(index)));
  KILN_ASSIGN_OR_RETURN(const Array array, emitter_.Evaluate(inputs_[index]));
  for (int64_t i = 0; i < array.size(); ++i) floats.push_back(array.FloatAt(i));
  return floats;
}

// Runtimes disagree on what other numbers mean.
bool Operation::Flag(std::string_view name, bool fallback) {
  const int64_t value = Int(name, fallback ? 1 : 0);
  if (value != 0 && value != 1) flags_ = Error(name, " must be 0 or 1, but is ", value);
  return value != 0;
}

absl::StatusOr<int64_t> Operation::Count(std::string_view name, int64_t fallback) {
  const int64_t count = Int(name, fallback);
  if (count < 1 || count > std::numeric_limits<int32_t>::max()) return Error(name, " = ", count, " is out of range");
  return count;
}

absl::StatusOr<DType> Operation::ElementType(std::string_view name, DType fallback) {
  const int64_t code = Int(name, 0);
  return code == 0 ? fallback : DecodeElementType(code);
}

absl::Status Operation::CheckAttributesUnderstood() const {
  for (const auto& [name, attribute] : node_.attributes) {
    if (name == "consumed_inputs") continue;  // In the first opsets, a hint about memory.
    if (!read_.contains(name)) return Unsupported("the attribute `", name, "` is not supported");
  }
  return flags_;
}

Tensor Operation::MakeSizes(const std::vector<Expr>& sizes) const {
  return {emitter_, emitter_.EmitElements(kIndex, {std::ssize(sizes)}, sizes)};
}

absl::Status Operation::RequireOfInput(int index, const std::vector<Expr>& values, const Expr& condition,
                                       std::string message, std::vector<Expr> details) {
  constexpr size_t kMostShown = 8;
  if (CanProve(condition)) return absl::OkStatus();
  if (!HasInput(index)) return Require(condition, std::move(message), std::move(details));
  std::string subject = EscapeMessage(DescribeInput(index));
  if (!values.empty() && values.size() <= kMostShown) {
    absl::StrAppend(&subject, " is [", absl::StrJoin(std::vector<std::string>(values.size(), "{}"), ", "), "]");
    details.insert(details.begin(), values.begin(), values.end());
  }
  return Require(condition, absl::StrCat(subject, ": ", message), std::move(details));
}

// Dividing the limit by each factor cannot overflow, as multiplying them could.
absl::Status Operation::RequireCountable(const Shape& shape) {
  Expr room = int64_t{1} << 62, is_empty = false;
  for (const Expr& factor : FactorsOf(shape)) {
    room = FloorDiv(room, Max(factor, 1));
    is_empty = Or(is_empty, Eq(factor, 0));
  }
  return Require(Or(is_empty, room > 0), "a tensor of more than 2^62 elements is too large");
}

absl::Status Operation::RequireTrue(const Tensor& condition, std::string message) {
  KILN_ASSIGN_OR_RETURN(const std::vector<Expr> holds, SizesOf(condition.Reshaped({})));
  return Require(Ne(holds.front(), 0), std::move(message));
}

absl::Status Operation::RequireShape(int index, const Shape& shape) { return RequireExtents(index, shape, false); }

absl::Status Operation::RequireBroadcastsTo(int index, const Shape& shape) {
  return RequireExtents(index, shape, true);
}

absl::Status Operation::RequireExtents(int index, const Shape& shape, bool may_stretch) {
  const Shape& actual = inputs_[index].shape();
  const int missing_axes = static_cast<int>(std::ssize(shape) - std::ssize(actual));
  Expr fits = missing_axes == 0 || (may_stretch && missing_axes > 0);
  for (int axis = 0; axis < std::ssize(actual) && missing_axes >= 0; ++axis) {
    const Expr equal = Eq(actual[axis], shape[missing_axes + axis]);
    fits = And(fits, may_stretch ? Or(equal, Eq(actual[axis], 1)) : equal);
  }
  return Require(
      fits, EscapeMessage(absl::StrCat(DescribeInput(index), " has the shape ", ShapeToString(actual), ", but must ",
                                       may_stretch ? "broadcast to " : "have the shape ", ShapeToString(shape))));
}

const Attribute* Operation::Read(std::string_view name) {
  const auto found = node_.attributes.find(name);
  if (found == node_.attributes.end()) return nullptr;
  read_.insert(found->first);
  return &found->second;
}

absl::Status Operation::NotKnown(int index) const {
  return Unsupported(DescribeInput(index), " is known only at run time, but Kiln needs it when compiling");
}

std::string Operation::DescribeInput(int index) const {
  const std::string name =
      signature_.empty() ? StandardInputName(node_, opset_, index) : SignatureInputName(signature_, index);
  return absl::StrCat("the operand `", name, "` (`", node_.inputs[index], "`)");
}

std::vector<Expr> FactorsOf(const Shape& shape) {
  std::vector<Expr> factors;
  for (const Expr& extent : shape) {
    const auto* product = extent.As<Binary>();
    const bool is_product = product != nullptr && product->op == BinaryOp::kMul;
    factors = Join(factors, is_product ? FactorsOf({product->a, product->b}) : std::vector{extent});
  }
  return factors;
}

absl::StatusOr<int> ResolveAxis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) return Error("axis ", axis, " is out of range for rank ", rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

absl::StatusOr<std::vector<int>> ResolveAxes(const std::vector<int64_t>& axes, int rank) {
  std::vector<int> resolved;
  std::vector<bool> seen(rank);
  for (const int64_t each : axes) {
    KILN_ASSIGN_OR_RETURN(const int axis, ResolveAxis(each, rank));
    if (seen[axis]) return Error("the axes [", absl::StrJoin(axes, ", "), "] name one axis twice");
    seen[axis] = true;
    resolved.push_back(axis);
  }
  return resolved;
}

std::vector<int> AxisRange(int begin, int end) {
  std::vector<int> axes(std::max(end - begin, 0));
  std::iota(axes.begin(), axes.end(), begin);
  return axes;
}

absl::Status RequireRankAtLeast(const Tensor& tensor, int rank) {
  if (tensor.rank() >= rank) return absl::OkStatus();
  return Error("the input needs at least ", rank, " axes, but is ", tensor.value().type());
}

}  // namespace kiln::relax::onnx
