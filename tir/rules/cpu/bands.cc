#include "tir/rules/cpu/bands.h"

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "ir/expr/build.h"
#include "tir/ir/visit.h"
#include "tir/rules/cpu/stage.h"

namespace kiln::tir::cpu {
namespace {

// The block inside `nest`, if it has a loop for each axis and stores at its spatial axes, which come first.
std::optional<Block> PlainStage(Stmt nest) {
  std::vector<For> loops;
  for (; nest.Is<For>(); nest = loops.back().body) loops.push_back(*nest.As<For>());
  const auto* block = nest.As<Block>();
  const auto* store = block != nullptr ? block->body.As<Store>() : nullptr;
  if (store == nullptr || block->predicate.AsInt() != 1 || loops.size() != block->axes.size()) return std::nullopt;
  const size_t rank = store->indices.size();
  for (size_t i = 0; i < loops.size(); ++i) {
    const Axis& axis = block->axes[i];
    const bool fills = i < rank && store->indices[i] == axis.var && store->buffer->shape[i] == axis.extent;
    if (axis.binding != loops[i].var || axis.extent != loops[i].extent || loops[i].kind != LoopKind::kSerial ||
        !(axis.kind == AxisKind::kSpatial ? fills : i >= rank && block->init)) {
      return std::nullopt;
    }
  }
  return rank <= loops.size() ? std::optional(*block) : std::nullopt;
}

// Whether a stage reads of its own result only the element that it has started to sum.
bool BuildsOnItself(const Block& stage) {
  const Store& store = *stage.body.As<Store>();
  return std::ranges::any_of(Accesses(MakeSeq({stage.init, stage.body})), [&](const Access& access) {
    if (access.is_write) return access.buffer != store.buffer || access.indices != store.indices;
    return access.buffer == store.buffer && (!stage.init || access.indices != store.indices);
  });
}

Box BoxOfFixedSize(const PrimFunc& kernel, const Touches& touches, const Shape& shape) {
  Box box = Hull(touches, shape, KnowingSizes(kernel.scalars));
  const auto is_size = [&](const Var& var) { return std::ranges::count(kernel.scalars, var) > 0; };
  for (size_t axis = 0; axis < box.size(); ++axis) {
    if (!std::ranges::all_of(FreeVars(box[axis].extent), is_size)) box[axis] = {0, shape[axis]};
  }
  return box;
}

}  // namespace

const Buffer& ResultOf(const Block& stage) { return stage.body.As<Store>()->buffer; }

Stmt NestOver(Block stage, const Box& box) {
  VarMap positions;
  for (size_t i = 0; i < box.size(); ++i) {
    positions[stage.axes[i].var] = box[i].min + stage.axes[i].var;
    stage.axes[i].extent = box[i].extent;
  }
  stage.body = Substitute(stage.body, positions);
  if (stage.init) stage.init = Substitute(stage.init, positions);
  Stmt nest = stage;
  for (const Axis& axis : std::views::reverse(stage.axes)) nest = For{Var::Of(axis.binding), axis.extent, nest};
  return nest;
}

std::optional<std::vector<Block>> PlainStages(const PrimFunc& kernel) {
  std::vector<Block> stages;
  absl::flat_hash_set<Buffer> unwritten;
  bool has_output = false;
  for (const Stmt& stmt : Statements(kernel.body)) {
    if (const auto* allocate = stmt.As<Allocate>()) {
      if (allocate->buffer->scope != Scope::kGlobal || !allocate->alignments.empty()) return std::nullopt;
      unwritten.insert(allocate->buffer);
      continue;
    }
    const std::optional<Block> stage = PlainStage(stmt);
    if (!stage || has_output || BuildsOnItself(*stage)) return std::nullopt;
    const Buffer& result = ResultOf(*stage);
    const auto reads_result = [&](const Block& earlier) { return !TouchesOf(result, earlier).empty(); };
    if (std::ranges::any_of(stages, reads_result)) return std::nullopt;
    has_output = unwritten.erase(result) == 0;
    stages.push_back(*stage);
  }
  return has_output && unwritten.empty() ? std::optional(stages) : std::nullopt;
}

Bands CutIntoBands(const PrimFunc& kernel, std::vector<Block> stages, const std::vector<Cut>& cuts) {
  Bands bands{std::move(stages)};
  const Buffer& result = ResultOf(bands.stages.back());
  bands.boxes[result] = WholeBox(result->shape);
  for (const auto& [axis, length] : cuts) {
    bands.loops.push_back(
        {Var("band"), KnowingSizes(kernel.scalars).Simplify(CeilDiv(result->shape[axis], length)), {}});
    bands.boxes[result][axis] = {bands.loops.back().var * length, length};
  }

  absl::flat_hash_map<Buffer, Touches> reads;
  const auto box_of = [&](const Buffer& buffer) {
    if (!bands.boxes.contains(buffer)) bands.boxes[buffer] = BoxOfFixedSize(kernel, reads[buffer], buffer->shape);
    return bands.boxes.at(buffer);
  };
  // Last to first, so that all readers of a stage are known before it.
  for (const Block& stage : std::views::reverse(bands.stages)) {
    const Stmt nest = NestOver(stage, box_of(ResultOf(stage)));
    for (const Buffer& input : BuffersRead(nest)) {
      const Touches touches = TouchesOf(input, nest);
      reads[input].insert(reads[input].end(), touches.begin(), touches.end());
    }
  }
  for (const Buffer& param : kernel.params) box_of(param);
  return bands;
}

bool Bands::Sweep(const Buffer& buffer) const {
  return std::ranges::any_of(boxes.at(buffer),
                             [&](const arith::Range& range) { return Uses(range.min, loops.back().var); });
}

}  // namespace kiln::tir::cpu
