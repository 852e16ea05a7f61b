#include <algorithm>

#include "tir/gpu/threads.h"
#include "tir/rules/gpu/patterns.h"

namespace kiln::tir::gpu {
namespace {

// Of nodes, in all the copies of a formula.
constexpr int64_t kMostCopied = 600;
constexpr int64_t kLargestMove = 120;

int64_t NodesOf(const Expr& expr) {
  int64_t count = 0;
  Walk(expr, [&](const Expr& /*part*/) { ++count; });
  return count;
}

// Reading through it costs no more than reading its result.
bool IsMove(const Expr& value) {
  if (const auto* cast = value.As<Cast>()) return IsMove(cast->value);
  if (const auto* choice = value.As<IfThenElse>()) {
    return !ReadsData(choice->condition) && IsMove(choice->if_true) && IsMove(choice->if_false);
  }
  return (value.Is<Load>() && !MayStray(value)) || value.Is<IntImm>() || value.Is<FloatImm>();
}

bool ReadsEachOnce(const Stage& consumer, const Expr& load, const Stage& producer) {
  const Dims dims = Join(consumer.spatial, consumer.reduce);
  return std::ranges::all_of(dims, [&](const Dim& dim) { return Uses(load, dim.axis); }) &&
         (!consumer.reduces() || dims.size() <= producer.spatial.size());
}

bool ShouldInline(const Stages& stages, const Stage& producer) {
  if (producer.is_pinned || producer.reduces() || !stages.IsTemporary(producer.result)) return false;
  const int64_t nodes = NodesOf(producer.value);
  const bool is_free = IsMove(producer.value) && nodes <= kLargestMove;
  int64_t copies = 0;
  for (const size_t reader : stages.ReadersOf(producer.result)) {
    const Stage& consumer = stages.all[reader];
    // The threads of a reduction wait for each other, so none of them can stop at a bad index.
    if (!consumer.is_plain() || (consumer.reduces() && MayStray(producer.value))) return false;
    for (const Expr& load : LoadsOf(consumer.value, producer.result)) {
      if (MayStray(load) || !(is_free || ReadsEachOnce(consumer, load, producer))) return false;
      ++copies;
    }
  }
  return copies == 1 || (copies > 0 && (is_free || copies * nodes <= kMostCopied));
}

}  // namespace

Expr Inlined(const Expr& consumer, const Stage& producer) {
  return ReplaceLoads(consumer, producer.result, [&](const std::vector<Expr>& indices) {
    return Substitute(producer.value, producer.AxesAt(indices));
  });
}

// Last to first, so that each producer sees its consumers as they will be.
void InlineStages(Stages& stages) {
  for (size_t i = stages.all.size(); i-- > 0;) {
    const Stage producer = stages.all[i];
    if (!ShouldInline(stages, producer)) continue;
    for (const size_t reader : stages.ReadersOf(producer.result)) {
      stages.all[reader].value = Inlined(stages.all[reader].value, producer);
    }
    stages.all.erase(stages.all.begin() + static_cast<ptrdiff_t>(i));
  }
}

}  // namespace kiln::tir::gpu
