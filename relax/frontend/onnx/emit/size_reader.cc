#include "relax/frontend/onnx/emit/size_reader.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "absl/log/check.h"
#include "ir/expr/build.h"
#include "ir/expr/visit.h"
#include "ir/node/status.h"
#include "relax/ir/core_ops.h"
#include "relax/ir/evaluate.h"
#include "relax/ir/host_ops.h"
#include "relax/op/elementwise.h"
#include "relax/op/gather.h"
#include "relax/op/generate.h"
#include "relax/op/movement.h"

namespace kiln::relax::onnx {
namespace {

constexpr int kMaxTerms = 256;
constexpr int kMaxDepth = 8;
constexpr int64_t kLongestShortList = 64;

bool IsShortList(const Value& value) {
  return value.dtype() == kIndex && value.type().StaticSize().value_or(kLongestShortList + 1) <= kLongestShortList;
}

Value EmitList(Builder& builder, const Elements& elements) {
  return builder.Apply(FromExprs{kIndex, {std::ssize(elements)}, elements}, {});
}

}  // namespace

bool IsLong(const Expr& expr) {
  int terms = 0;
  return Contains(expr, [&](const Expr&) { return ++terms > kMaxTerms; });
}

Shape Settle(Builder& builder, Shape sizes) {
  std::vector<Expr*> compound;
  for (Expr& size : sizes) {
    size = builder.analyzer().Simplify(size);
    if (!size.AsInt() && !size.Is<Variable>()) compound.push_back(&size);
  }
  for (size_t first = 0; first < compound.size(); first += kLongestShortList) {
    Elements batch(std::min<size_t>(compound.size() - first, kLongestShortList));
    for (size_t i = 0; i < batch.size(); ++i) batch[i] = *compound[first + i];
    const absl::StatusOr<Elements> symbols = ReadIntegers(builder, EmitList(builder, batch));
    CHECK_OK(symbols.status());
    for (size_t i = 0; i < batch.size(); ++i) *compound[first + i] = (*symbols)[i];
  }
  return sizes;
}

Expr SizeReader::AsSize(const Expr& element) const {
  const auto found = parts_above_zero_.find(element);
  return found == parts_above_zero_.end() ? element : found->second;
}

absl::StatusOr<Elements> SizeReader::Read(const Value& value, Known known, int depth) {
  if (std::optional<Elements> elements = known(value)) return *std::move(elements);
  if (const auto list = lists_.find(value); list != lists_.end()) {
    if (const auto* earlier = builder_.ProducerOp<FromExprs>(list->second)) return earlier->elements;
  }
  std::optional<Elements> elements = ReadThroughProducer(value, known, depth);
  if (!elements) {
    KILN_ASSIGN_OR_RETURN(elements, DefineSymbols(value));
  }
  lists_[value] = EmitList(builder_, *elements);
  return *std::move(elements);
}

// Not through arithmetic, which wraps where that on symbols is assumed not to.
std::optional<Elements> SizeReader::ReadThroughProducer(const Value& value, Known known, int depth) {
  const Binding* producer = builder_.Producer(value);
  if (producer == nullptr || depth == kMaxDepth || !IsShortList(value)) return std::nullopt;
  const Op& op = producer->op;
  const bool only_moves = op.Is<Reshape>() || op.Is<Concat>() || op.Is<Slice>() || op.Is<Gather>();
  if (!only_moves || !std::ranges::all_of(producer->inputs, IsShortList)) return std::nullopt;
  std::vector<Elements> operands;
  for (const Value& input : producer->inputs) {
    absl::StatusOr<Elements> elements = Read(input, known, depth + 1);
    if (!elements.ok()) return std::nullopt;
    operands.push_back(*std::move(elements));
  }
  return ExecuteSymbolically(Legalize(op, TypesOf(producer->inputs), {value.type()}), operands);
}

absl::StatusOr<Elements> SizeReader::DefineSymbols(const Value& value) {
  const Value wide = value.dtype() == kIndex ? value : builder_.Apply(AsType{kIndex}, {value});
  const Value least = builder_.EmitConstant(Array::Of<int64_t>(kIndex, {}, {-kLargestSize}));
  const Value negated =
      builder_.Apply(Elementwise{Fn::kNegate}, {builder_.Apply(Elementwise{Fn::kMax}, {wide, least})});
  // In this order, no check on a size comes before the check that it is not negative.
  KILN_ASSIGN_OR_RETURN(const Elements below_zero, ReadIntegers(builder_, negated, {.clamp = true}));
  KILN_ASSIGN_OR_RETURN(Elements elements, ReadIntegers(builder_, wide, {.clamp = true}));
  for (size_t i = 0; i < elements.size(); ++i) {
    const Expr above_zero = std::exchange(elements[i], elements[i] - below_zero[i]);
    parts_above_zero_.emplace(elements[i], above_zero);
  }
  return elements;
}

}  // namespace kiln::relax::onnx
