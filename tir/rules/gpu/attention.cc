#include "tir/rules/gpu/attention.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "ir/expr/build.h"
#include "tir/gpu/threads.h"
#include "tir/rules/gpu/patterns.h"

namespace kiln::tir::gpu {
namespace {

constexpr size_t kMostStages = 10;

// The first four reductions, with the stages between them inlined, and how many stages that takes.
std::pair<std::vector<Stage>, size_t> FourReductions(const Stages& stages) {
  std::vector<Stage> reductions, between;
  size_t end = 0;
  for (; end < std::min(stages.all.size(), kMostStages) && reductions.size() < 4; ++end) {
    Stage stage = stages.all[end];
    if (!stage.is_plain() || stage.is_pinned || MayStray(stage.value)) return {};
    for (const Stage& producer : between) stage.value = Inlined(stage.value, producer);
    (stage.reduces() ? reductions : between).push_back(stage);
  }
  for (size_t i = 0; i + 1 < end; ++i) {
    const std::vector<size_t> readers = stages.ReadersOf(stages.all[i].result);
    if (!stages.IsTemporary(stages.all[i].result) || (!readers.empty() && readers.back() >= end)) return {};
  }
  return {reductions, end};
}

// Null unless `expr` reads just one element of `buffer`.
Expr OnlyLoad(const Expr& expr, const Buffer& buffer) {
  const std::vector<Expr> loads = LoadsOf(expr, buffer);
  return !loads.empty() && std::cmp_equal(std::ranges::count(loads, loads[0]), loads.size()) ? loads[0] : Expr();
}

// The term of `row`, a reduction over the keys, for the element of it that `weight` reads. Null if it is no such.
Expr TermOf(const Stage& row, BinaryOp combine, const Expr& weight, const Dim& key) {
  const Expr load = OnlyLoad(weight, row.result);
  if (!load || Uses(load, key.axis) || row.combine != combine || row.reduce.size() != 1 ||
      row.reduce[0].extent != key.extent)
    return {};
  VarMap axes = row.AxesAt(load.As<Load>()->indices);
  axes[row.reduce[0].axis] = key.axis;
  return Substitute(row.value, axes);
}

}  // namespace

std::optional<Attention> Attention::AtStartOf(const Stages& stages) {
  if (!Contraction::Of(stages.all.front())) return std::nullopt;
  const auto [reductions, count] = FourReductions(stages);
  if (reductions.size() != 4) return std::nullopt;
  const Stage &scores = reductions[0], &peak = reductions[1], &total = reductions[2], &last = reductions[3];
  const std::optional<Contraction> mix = Contraction::Of(last);
  if (!mix || !mix->IsWorthTiles() || mix->depth.size() != 1) return std::nullopt;
  const Dim& key = mix->depth[0];

  const Expr score = OnlyLoad(mix->left, scores.result);
  const Expr logit = TermOf(peak, BinaryOp::kMax, mix->left, key);
  const Expr term = TermOf(total, BinaryOp::kAdd, mix->left, key);
  if (!score || !logit || !term || logit.dtype() != kFloat32 || peak.identity != Lowest(kFloat32) ||
      OnlyLoad(logit, scores.result) != score ||
      term != MakeCall(Intrinsic::kExp, {logit - OnlyLoad(mix->left, peak.result)})) {
    return std::nullopt;
  }
  const auto is_read_by_values = [&](const Stage& stage) { return Reads(mix->right, stage.result); };
  if (std::ranges::any_of(reductions, is_read_by_values)) return std::nullopt;

  // Which of the two factors is the query, the first contraction cannot tell by itself.
  const auto* product = scores.value.As<Binary>();
  const VarMap axes = scores.AxesAt(score.As<Load>()->indices);
  Contraction of_scores = {
      Substitute(product->a, axes), Substitute(product->b, axes), mix->batch, mix->rows, {key}, scores.reduce};
  if (Uses(of_scores.left, key.axis)) std::swap(of_scores.left, of_scores.right);
  const auto moves_keys = [&](const Dim& query) { return Uses(of_scores.right, query.axis); };
  if (Uses(of_scores.left, key.axis) || std::ranges::any_of(mix->rows, moves_keys)) return std::nullopt;
  return Attention{count, last, of_scores, *mix, logit, scores.result, peak.result, total.result};
}

}  // namespace kiln::tir::gpu
