#include "tir/rules/cpu/bands.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "ir/expr/build.h"
#include "tir/ir/visit.h"
#include "tir/rules/cpu/stage.h"

namespace kiln::tir::cpu {
namespace {

using arith::Range;

constexpr int64_t kLeastBandsPerRow = 6;

const Store& StoreIn(const Block& stage) { return *stage.body.As<Store>(); }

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
  const Store& store = StoreIn(stage);
  return std::ranges::any_of(Accesses(MakeSeq({stage.init, stage.body})), [&](const Access& access) {
    if (access.is_write) return access.buffer != store.buffer || access.indices != store.indices;
    return access.buffer == store.buffer && (!stage.init || access.indices != store.indices);
  });
}

// The stage in loops over `box`, with axes that count from the box's start.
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

bool IsConstant(const Buffer& buffer) { return buffer->scope == Scope::kConstant; }

// What a statement at a function's root defines.
std::vector<Buffer> ResultsOf(const Stmt& stmt) {
  return stmt.Is<Allocate>() ? std::vector{stmt.As<Allocate>()->buffer} : BuffersWritten(stmt);
}

// The statements of a band, sorted by how often they must run.
struct Parts {
  std::vector<Stmt> constants, per_task, per_band;
  bool has_shared_work = false;
};

Parts SortStatements(const Stmt& body, const std::vector<Var>& band_scalars) {
  Parts parts;
  absl::flat_hash_set<Buffer> varying;
  const auto varies = [&](const Buffer& buffer) { return varying.contains(buffer); };
  const auto is_band_scalar = [&](const Var& var) { return std::ranges::count(band_scalars, var) > 0; };
  for (const Stmt& stmt : Statements(body)) {
    const std::vector<Buffer> results = ResultsOf(stmt);
    if (std::ranges::any_of(results, IsConstant)) {
      parts.constants.push_back(stmt);
    } else if (std::ranges::any_of(FreeVars(stmt), is_band_scalar) || std::ranges::any_of(BuffersRead(stmt), varies)) {
      varying.insert(results.begin(), results.end());
    }
  }
  for (const Stmt& stmt : Statements(body)) {
    const std::vector<Buffer> results = ResultsOf(stmt);
    if (std::ranges::any_of(results, IsConstant)) continue;
    const bool is_shared = std::ranges::none_of(results, varies) && std::ranges::none_of(BuffersRead(stmt), varies);
    (is_shared ? parts.per_task : parts.per_band).push_back(stmt);
    parts.has_shared_work |= is_shared && !stmt.Is<Allocate>();
  }
  return parts;
}

// As few as occupy every core, or more while they stay long, so that faster cores can take over some.
Expr RowsOfBands(const Expr& bands, int64_t outer_count, int64_t cores) {
  const int64_t wanted = DivideUp(kTasksPerCore * cores, outer_count);
  const int64_t needed = std::min(wanted, outer_count >= 2 * cores ? 1 : cores / std::gcd(outer_count, cores));
  return Max(Min(Max(Min(FloorDiv(bands, kLeastBandsPerRow), wanted), needed), bands), 1);
}

}  // namespace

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
    const Buffer& result = StoreIn(*stage).buffer;
    const auto reads_result = [&](const Block& earlier) { return !TouchesOf(result, earlier).empty(); };
    if (std::ranges::any_of(stages, reads_result)) return std::nullopt;
    has_output = unwritten.erase(result) == 0;
    stages.push_back(*stage);
  }
  return has_output && unwritten.empty() ? std::optional(stages) : std::nullopt;
}

Bands::Bands(PrimFunc kernel, std::vector<Block> stages, const Cut& cut)
    : kernel_(std::move(kernel)), stages_(std::move(stages)) {
  for (const Var& scalar : kernel_.scalars) analyzer_.BindSize(scalar);
  const Buffer& result = StoreIn(stages_.back()).buffer;
  Box box = WholeBox(result->shape);
  for (const size_t axis : cut.outer) {
    outer_.push_back({Var("outer"), result->shape[axis], {}});
    box[axis] = {outer_.back().var, 1};
  }
  band_ = {Var("band"), analyzer_.Simplify(CeilDiv(result->shape[cut.axis], cut.length)), {}};
  box[cut.axis] = {band_.var * cut.length, cut.length};
  boxes_[result] = box;
  FindBoxes();
  analyzer_ = Knowing(Knowing(analyzer_, outer_), {band_});
}

// Of one size in every band.
Box Bands::BoxAround(const Touches& touches, const Shape& shape) const {
  Box box = Hull(touches, shape, analyzer_);
  const auto is_size = [&](const Var& var) { return std::ranges::count(kernel_.scalars, var) > 0; };
  for (size_t axis = 0; axis < box.size(); ++axis) {
    if (!std::ranges::all_of(FreeVars(box[axis].extent), is_size)) box[axis] = {0, shape[axis]};
  }
  return box;
}

// Last to first, so that all readers of a stage are known before it.
void Bands::FindBoxes() {
  absl::flat_hash_map<Buffer, Touches> reads;
  for (const Block& stage : std::views::reverse(stages_)) {
    const Buffer& result = StoreIn(stage).buffer;
    const Box box = boxes_.try_emplace(result, BoxAround(reads[result], result->shape)).first->second;
    const Stmt nest = NestOver(stage, box);
    for (const Buffer& input : BuffersRead(nest)) {
      const Touches touches = TouchesOf(input, nest);
      reads[input].insert(reads[input].end(), touches.begin(), touches.end());
    }
  }
  for (const auto& [input, touches] : reads) {
    if (!boxes_.contains(input)) boxes_[input] = BoxAround(touches, input->shape);
  }
}

bool Bands::Sweeps(const Buffer& buffer) const {
  return std::ranges::any_of(BoxOf(buffer), [&](const Range& range) { return Uses(range.min, band_.var); });
}

// Equal values share a scalar, by which the rules see that an epilogue has the shape of its producer.
Var Bands::ScalarFor(const Expr& value, std::string_view name) {
  const Expr simple = analyzer_.Simplify(value);
  const auto known = std::ranges::find(edges_, simple, &Bind::value);
  return known != edges_.end() ? known->var : edges_.emplace_back(Var(std::string(name)), simple).var;
}

Range Bands::Clip(const Range& range, const Expr& whole) {
  const Expr end = range.min + range.extent;
  const bool starts_inside = analyzer_.CanProve(range.min >= 0);
  if (starts_inside && analyzer_.CanProve(end <= whole)) return range;
  const Expr start = starts_inside ? range.min : Max(range.min, 0);
  // All that the rules know of a scalar is that it is not negative, and they do better by loops that are sure to run.
  const bool has_one = analyzer_.CanProve(start < whole) && analyzer_.CanProve(start < end);
  const Expr extent = Min(end, whole) - start;
  const Var more = ScalarFor(has_one ? extent - 1 : Max(extent, 0), "extent");
  const Expr most = range.extent - int{has_one};
  const auto [longest, is_new] = longest_.try_emplace(more, most);
  if (!is_new) longest->second = Max(longest->second, most);
  return {starts_inside ? start : ScalarFor(start, "start"), more + int{has_one}};
}

PrimFunc Bands::Outline() {
  absl::flat_hash_map<Buffer, Box> boxes;
  BufferMap pieces;
  std::vector<Stmt> allocations, nests;
  for (const Block& stage : stages_) {
    const Buffer& result = StoreIn(stage).buffer;
    Box box;
    Shape shape;
    for (size_t axis = 0; axis < result->shape.size(); ++axis) {
      shape.push_back(box.emplace_back(Clip(BoxOf(result)[axis], result->shape[axis])).extent);
    }
    nests.push_back(NestOver(stage, box));
    if (&stage == &stages_.back()) break;
    boxes[result] = box;
    allocations.emplace_back(Allocate{pieces[result] = Buffer(result->name, result->dtype, shape)});
  }
  const arith::Analyzer plain;
  allocations.push_back(Relayout(MakeSeq(nests), pieces, [&](const Buffer& buffer, std::vector<Expr> indices) {
    for (size_t i = 0; i < indices.size(); ++i) indices[i] = plain.Simplify(indices[i] - boxes.at(buffer)[i].min);
    return indices;
  }));

  PrimFunc band = kernel_;
  band.body = MakeSeq(allocations);
  for (const For& loop : outer_) band.scalars.push_back(loop.var);
  band.scalars.push_back(band_.var);
  for (const Bind& edge : edges_) band.scalars.push_back(edge.var);
  Flag(band, kIsBand);
  return band;
}

PrimFunc Bands::Assemble(const PrimFunc& band, const CpuModel& cpu) const {
  BufferMap scratch;
  const Stmt serial = Rewrite(band.body, [&](const Stmt& stmt) -> Stmt {
    if (const auto* allocate = stmt.As<Allocate>(); allocate != nullptr && !IsConstant(allocate->buffer)) {
      const Buffer& buffer = allocate->buffer;
      scratch[buffer] = Buffer(buffer->name, buffer->dtype, Substitute(buffer->shape, longest_),
                               buffer->scope == Scope::kGlobal ? Scope::kWorker : buffer->scope);
    }
    const auto* loop = stmt.As<For>();
    return loop != nullptr && loop->kind == LoopKind::kParallel ? For{loop->var, loop->extent, loop->body} : stmt;
  });
  std::vector<Var> band_scalars = {band_.var};
  for (const Bind& edge : edges_) band_scalars.push_back(edge.var);
  Parts parts = SortStatements(ReplaceBuffers(serial, scratch), band_scalars);
  parts.per_band.insert(parts.per_band.begin(), edges_.begin(), edges_.end());

  // A task runs a row of the bands that share some work, such as packing an operand.
  Shape tasks;
  int64_t known_tasks = 1;
  for (const For& loop : outer_) known_tasks *= tasks.emplace_back(loop.extent).AsInt().value_or(1);
  const Expr rows = RowsOfBands(band_.extent, known_tasks, cpu.cores);
  tasks.push_back(parts.has_shared_work ? rows : band_.extent);
  const Var task("task");
  const std::vector<Expr> position = UnflatIndex(task, tasks);
  std::vector<Stmt> body;
  for (size_t i = 0; i < outer_.size(); ++i) body.emplace_back(Bind{outer_[i].var, position[i]});
  body.insert(body.end(), parts.per_task.begin(), parts.per_task.end());
  if (parts.has_shared_work) {
    const auto first_of = [&](const Expr& row) { return FloorDiv(band_.extent * row, rows); };
    const Var step("step");
    parts.per_band.insert(parts.per_band.begin(), Bind{band_.var, first_of(position.back()) + step});
    body.emplace_back(For{step, first_of(position.back() + 1) - first_of(position.back()), MakeSeq(parts.per_band)});
  } else {
    body.emplace_back(Bind{band_.var, position.back()});
    body.insert(body.end(), parts.per_band.begin(), parts.per_band.end());
  }

  PrimFunc whole = kernel_;
  parts.constants.emplace_back(For{task, Product(tasks), MakeSeq(body), LoopKind::kParallel});
  whole.body = MakeSeq(parts.constants);
  return whole;
}

}  // namespace kiln::tir::cpu
