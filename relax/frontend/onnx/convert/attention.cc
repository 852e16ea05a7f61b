#include "relax/frontend/onnx/convert/attention.h"

#include <cmath>
#include <memory>

#include "absl/strings/str_cat.h"
#include "ir/expr/build.h"
#include "relax/frontend/onnx/convert/converter.h"
#include "relax/op/matmul.h"
#include "relax/op/normalize.h"

namespace kiln::relax::onnx {
namespace {

absl::Status RequireMatching(Operation& node, const Shape& query, const Shape& key, const Shape& value) {
  const auto require_equal = [&](const Expr& a, const Expr& b, std::string_view what) {
    return node.Require(Eq(a, b), absl::StrCat(what, " differ: {} and {}"), {a, b});
  };
  KILN_RETURN_IF_ERROR(require_equal(query[0], key[0], "the batch sizes of the query and the key"));
  KILN_RETURN_IF_ERROR(require_equal(query[0], value[0], "the batch sizes of the query and the value"));
  KILN_RETURN_IF_ERROR(require_equal(key[1], value[1], "the numbers of heads of the key and the value"));
  KILN_RETURN_IF_ERROR(require_equal(key[2], value[2], "the lengths of the key and the value"));
  KILN_RETURN_IF_ERROR(require_equal(query[3], key[3], "the head sizes of the query and the key"));
  if (query[1] == key[1]) return absl::OkStatus();
  return node.Require(And(key[1] > 0, Eq(FloorMod(query[1], Max(key[1], 1)), 0)),
                      "the query's {} heads cannot share the key's {} evenly", {query[1], key[1]});
}

// Each head of `b` multiplies as many neighbouring heads of `a`, and is not copied for that.
Tensor MultiplyHeads(Operation& node, const Tensor& a, const Tensor& b) {
  KILN_RETURN_IF_ERROR(a.status());
  KILN_RETURN_IF_ERROR(b.status());
  const Expr &batch = a.shape()[0], &heads = a.shape()[1], &rows = a.shape()[2], &depth = a.shape()[3];
  const Expr &shared = b.shape()[1], &columns = b.shape()[3];
  if (heads == shared) return a.Apply(Matmul{}, {b.Reshaped({batch, heads, depth, columns})});
  return a.Reshaped({batch, shared, node.Simplify(FloorDiv(heads, Max(shared, 1))), rows, depth})
      .Apply(Matmul{}, {b.Reshaped({batch, shared, 1, depth, columns})})
      .Reshaped({batch, heads, rows, columns});
}

Tensor Scaled(Operation& node, const Tensor& products, std::optional<double> scale, const Expr& features) {
  if (scale || !products.ok()) return products * scale.value_or(1);
  if (features.AsInt()) return products * (1 / std::sqrt(*features.AsInt()));
  return products / node.MakeSize(features).As(products.dtype()).Map(Fn::kSqrt);
}

// The subgraph, if the node has it, gives a tensor of the type that it takes.
Tensor Modified(Operation& node, std::string_view attribute, const Tensor& x) {
  const auto* subgraph = node.Find<std::shared_ptr<const Graph>>(attribute);
  if (subgraph == nullptr || !x.ok()) return x;
  const absl::StatusOr<Values> outputs = node.surroundings().TranslateSubgraph(**subgraph, {x.value()});
  KILN_RETURN_IF_ERROR(WithContext(outputs.status(), attribute));
  if (outputs->size() != 1) return Error(attribute, " must have one output, but has ", outputs->size());
  const Value& y = outputs->front();
  if (y.is_container() || y.dtype() != x.dtype() || y.rank() != x.rank()) {
    return Error(attribute, " must give ", x.value().type(), ", but gives ", y.value_type());
  }
  for (int axis = 0; axis < x.rank(); ++axis) {
    KILN_RETURN_IF_ERROR(node.Require(Eq(x.shape()[axis], y.shape()[axis]),
                                      absl::StrCat(attribute, " changes axis ", axis, " from {} to {}"),
                                      {x.shape()[axis], y.shape()[axis]}));
  }
  return Tensor(node.emitter(), y).Reshaped(x.shape());
}

Outputs ConvertFlexAttention(Operation& node) {
  for (const Tensor& input : node.InputsFrom(0)) {
    if (input.rank() != 4) return Error("the inputs need 4 axes, but one is ", input.value().type());
  }
  DType precision = node.Input(0).dtype() == kFloat64 ? kFloat64 : kFloat32;
  if (const auto* code = node.Find<int64_t>("softmax_precision")) {
    KILN_ASSIGN_OR_RETURN(precision, DecodeElementType(*code));
    if (!precision.is_float()) return Error("softmax_precision must be a type of floats, not ", precision);
  }
  std::optional<double> scale;
  if (const auto* given = node.Find<float>("scale")) scale = *given;
  return Attend(node, {node.Input(0), node.Input(1), node.Input(2)}, scale, [&](const Tensor& scores) {
    return Modified(node, "prob_mod", Modified(node, "score_mod", scores.As(precision)).Apply(Softmax{3}));
  });
}

constexpr Converter kConverters[] = {
    {.op_type = "FlexAttention",
     .first_opset = 1,
     .convert = ConvertFlexAttention,
     .last_opset = 1,
     .domain = "ai.onnx.preview"},
};

}  // namespace

absl::Span<const Converter> AttentionConverters() { return kConverters; }

Tensor SplitHeads(Operation& node, const Tensor& x, const Expr& heads) {
  KILN_RETURN_IF_ERROR(x.status());
  const Shape& shape = x.shape();
  KILN_RETURN_IF_ERROR(
      node.Require(Eq(FloorMod(shape[2], heads), 0), "cannot split {} features into {} heads", {shape[2], heads}));
  return x.Reshaped({shape[0], shape[1], heads, node.Simplify(FloorDiv(shape[2], heads))}).Transposed({0, 2, 1, 3});
}

Tensor MergeHeads(const Tensor& x) {
  KILN_RETURN_IF_ERROR(x.status());
  const Shape& shape = x.shape();
  return x.Transposed({0, 2, 1, 3}).Reshaped({shape[0], shape[2], shape[1] * shape[3]});
}

absl::Status Heads::status() const { return !query.ok() ? query.status() : !key.ok() ? key.status() : value.status(); }

Tensor Attend(Operation& node, const Heads& heads, std::optional<double> scale, Weigh weigh) {
  KILN_RETURN_IF_ERROR(heads.status());
  const auto& [query, key, value] = heads;
  KILN_RETURN_IF_ERROR(RequireMatching(node, query.shape(), key.shape(), value.shape()));
  const Tensor products = MultiplyHeads(node, query.Widened(), key.Widened().Transposed({0, 1, 3, 2}));
  const Tensor scores = Scaled(node, products, scale, query.shape()[3]);
  KILN_RETURN_IF_ERROR(scores.status());
  const Tensor weights = weigh(scores);
  KILN_RETURN_IF_ERROR(weights.status());
  return MultiplyHeads(node, weights, value.As(weights.dtype())).As(query.dtype());
}

}  // namespace kiln::relax::onnx
