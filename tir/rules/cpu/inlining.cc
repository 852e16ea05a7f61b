#include <algorithm>
#include <ranges>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "ir/expr/visit.h"
#include "tir/ir/visit.h"
#include "tir/rules/cpu/patterns.h"

namespace kiln::tir::cpu {
namespace {

// Reading through such a stage costs no more than reading its result.
bool IsFree(const Expr& value) {
  if (const auto* cast = value.As<Cast>()) return cast->value.Is<Load>() && IsFree(cast->value);
  if (const auto* load = value.As<Load>()) return std::ranges::none_of(load->indices, ReadsData);
  return value.Is<IntImm>() || value.Is<FloatImm>();
}

bool IsPadding(const Expr& value) {
  const auto* choice = value.As<IfThenElse>();
  return choice != nullptr && IsFree(choice->if_true) && IsFree(choice->if_false);
}

// Whether `consumer` reads each element of `input` about once.
bool ReadsOnce(const Stage& consumer, const Operand& input, const Stage& producer) {
  const Dims dims = NonUnit(Concat({consumer.spatial, consumer.reduce}));
  return std::ranges::all_of(dims, [&](const Dim& dim) { return Moves(input, dim); }) &&
         (consumer.reduce.empty() || dims.size() <= NonUnit(producer.spatial).size());
}

// An index with division in it would hide the structure of a reduction, and its vectors would be gathered.
bool IsAffine(const Stage& stage, const Operand& input) {
  return std::ranges::all_of(Concat({stage.spatial, stage.reduce}),
                             [&](const Dim& dim) { return stage.Stride(input, dim).has_value(); });
}

bool ShouldInline(const Stage& producer, const std::vector<Stage>& later_stages, bool with_all_padding) {
  const bool is_affine = std::ranges::all_of(producer.inputs, [&](const Operand& o) { return IsAffine(producer, o); });
  int readers = 0;
  for (const Stage& consumer : later_stages) {
    for (const Operand& input : consumer.inputs) {
      if (input.buffer != producer.result.buffer) continue;
      const Pattern pattern = Classify(consumer);
      if (IsFree(producer.value) && (is_affine || pattern == Pattern::kElementwise)) continue;
      // A window reads each element only a few times, so a padded copy would double its traffic.
      const bool pads_window =
          (with_all_padding || pattern == Pattern::kWindow) && IsPadding(producer.value) && is_affine;
      if (++readers > 1 || !(pads_window || ReadsOnce(consumer, input, producer))) return false;
    }
  }
  return true;
}

// Nothing tells how often loops without blocks read an element.
void CollectReadByPlainLoops(const Stmt& stmt, absl::flat_hash_set<Buffer>& buffers) {
  if (stmt.Is<Block>()) return;
  const auto note = [&](const Expr& expr) {
    if (const auto* load = expr.As<Load>()) buffers.insert(load->buffer);
  };
  ForEachChild(
      stmt, [&](const Stmt& child) { CollectReadByPlainLoops(child, buffers); },
      [&](const Expr& expr) { Walk(expr, note); });
}

}  // namespace

// Last to first, so that the branches of a diamond have merged by the time that their common input is considered.
void InlineStages(Schedule& schedule, bool with_all_padding) {
  absl::flat_hash_set<Buffer> read_by_plain_loops;
  CollectReadByPlainLoops(schedule.func().body, read_by_plain_loops);
  std::vector<Stage> kept;
  const std::vector<std::string> blocks = schedule.Blocks();
  for (const std::string& block : std::views::reverse(blocks)) {
    const absl::StatusOr<Stage> stage = Stage::Of(schedule, block);
    if (!stage.ok()) continue;
    const bool is_table = read_by_plain_loops.contains(stage->result.buffer) && !IsFree(stage->value);
    if (!stage->reduce.empty() || is_table || !ShouldInline(*stage, kept, with_all_padding) ||
        !schedule.ComputeInline(block).ok()) {
      kept.push_back(*stage);
      continue;
    }
    for (Stage& consumer : kept) {
      const auto reads_it = [&](const Operand& input) { return input.buffer == stage->result.buffer; };
      if (std::ranges::any_of(consumer.inputs, reads_it)) consumer = *Stage::Of(schedule, consumer.name);
    }
  }
}

}  // namespace kiln::tir::cpu
