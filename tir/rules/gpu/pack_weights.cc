// A contraction's weights lie along its depth, whatever the number of rows, so that all entries share one layout.
// Those of a window lie along the channels, as its threads do.

#include <algorithm>
#include <ranges>
#include <vector>

#include "ir/expr/build.h"
#include "tir/rules/gpu/contraction.h"
#include "tir/rules/gpu/patterns.h"

namespace kiln::tir::gpu {
namespace {

// Of a factor that is one constant, perhaps converted.
Expr WeightIn(const Expr& factor) {
  if (const auto* cast = factor.As<Cast>()) return WeightIn(cast->value);
  const auto* load = factor.As<Load>();
  const bool is_weight =
      load != nullptr && load->buffer->scope == Scope::kConstant && std::ranges::none_of(load->indices, ReadsData);
  return is_weight ? factor : Expr();
}

}  // namespace

Stmt PackWeights(Stages& stages, Stage& stage) {
  const std::optional<Contraction> product = Contraction::Of(stage);
  if (!product) return {};
  const auto moves_both = [&](const Dim& dim) { return dim.axis == stage.spatial.back().axis; };
  const bool is_window = std::ranges::any_of(product->batch, moves_both);
  std::vector<Stmt> nests;
  for (const Expr& factor : {product->left, product->right}) {
    const Expr weight = WeightIn(factor);
    if (!weight) continue;
    Dims dims = is_window ? Join(stage.reduce, stage.spatial) : Join(stage.spatial, stage.reduce);
    std::erase_if(dims, [&](const Dim& dim) { return !Uses(weight, dim.axis); });
    const Buffer& stored = weight.As<Load>()->buffer;
    const std::optional<int64_t> size = SizeOf(dims).AsInt();
    const bool is_reordering = size && size <= Product(stored->shape).AsInt() && FreeVars(weight).size() == dims.size();
    if (dims.size() < 2 || !is_reordering || stages.IsContiguous(weight, dims.back())) continue;

    const Buffer packed =
        stages.NewTemporary(stored->name + "_packed", stored->dtype, ExtentsOf(dims), Scope::kConstant);
    std::vector<Expr> indices;
    for (const Dim& dim : dims) indices.push_back(dim.axis);
    Stmt nest = Store{packed, indices, weight};
    for (const Dim& dim : std::views::reverse(dims)) nest = For{dim.axis, dim.extent, nest};
    nests.push_back(nest);
    stage.value = Rewrite(stage.value, [&](const Expr& part) { return part == weight ? packed[indices] : part; });
  }
  return MakeSeq(nests);
}

}  // namespace kiln::tir::gpu
