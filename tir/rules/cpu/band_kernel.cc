#include "tir/rules/cpu/band_kernel.h"

#include <algorithm>
#include <numeric>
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
constexpr int64_t kRowsPerCore = 4;

// The starts and extents that differ where a band overhangs a buffer. They become scalars of its kernel.
class Edges {
 public:
  Edges(const PrimFunc& kernel, const Bands& bands) : analyzer_(Knowing(KnowingSizes(kernel.scalars), bands.loops)) {}

  Range Clip(const Range& range, const Expr& whole) {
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

  const std::vector<Bind>& scalars() const { return scalars_; }
  Expr Longest(const Expr& extent) const { return Substitute(extent, longest_); }

 private:
  // Equal values share a scalar, by which the rules see that an epilogue has the shape of its producer.
  Var ScalarFor(const Expr& value, std::string_view name) {
    const Expr simple = analyzer_.Simplify(value);
    const auto known = std::ranges::find(scalars_, simple, &Bind::value);
    return known != scalars_.end() ? known->var : scalars_.emplace_back(Var(std::string(name)), simple).var;
  }

  arith::Analyzer analyzer_;
  std::vector<Bind> scalars_;
  VarMap longest_;
};

PrimFunc Outline(const PrimFunc& kernel, const Bands& bands, Edges& edges) {
  absl::flat_hash_map<Buffer, Box> boxes;
  BufferMap pieces;
  std::vector<Stmt> stmts, nests;
  for (const Block& stage : bands.stages) {
    const Buffer& result = ResultOf(stage);
    Box& box = boxes[result];
    Shape shape;
    for (size_t axis = 0; axis < result->shape.size(); ++axis) {
      shape.push_back(box.emplace_back(edges.Clip(bands.boxes.at(result)[axis], result->shape[axis])).extent);
    }
    nests.push_back(NestOver(stage, box));
    if (&stage != &bands.stages.back())
      stmts.emplace_back(Allocate{pieces[result] = Buffer(result->name, result->dtype, shape)});
  }
  const arith::Analyzer plain;
  stmts.push_back(Relayout(MakeSeq(nests), pieces, [&](const Buffer& buffer, std::vector<Expr> indices) {
    for (size_t i = 0; i < indices.size(); ++i) indices[i] = plain.Simplify(indices[i] - boxes.at(buffer)[i].min);
    return indices;
  }));

  PrimFunc band = kernel;
  band.body = MakeSeq(stmts);
  for (const For& loop : bands.loops) band.scalars.push_back(loop.var);
  for (const Bind& edge : edges.scalars()) band.scalars.push_back(edge.var);
  Flag(band, kIsBand);
  return band;
}

bool IsConstant(const Buffer& buffer) { return buffer->scope == Scope::kConstant; }

// Makes a band's memory a worker's, with room for the longest band. A buffer whose inner extents vary is
// flattened, so that it stays as dense as its schedule took it to be.
Stmt ForOneWorker(const Stmt& body, const Edges& edges) {
  BufferMap scratch;
  const std::vector<Stmt> roots = Statements(body);
  Walk(body, [&](const Stmt& stmt) {
    if (const auto* allocate = stmt.As<Allocate>(); allocate != nullptr && !IsConstant(allocate->buffer)) {
      const Buffer& buffer = allocate->buffer;
      Shape shape;
      for (const Expr& extent : buffer->shape) shape.push_back(edges.Longest(extent));
      if (shape != buffer->shape && std::ranges::count(roots, stmt.address(), &Stmt::address) > 0)
        shape = {Product(shape)};
      scratch[buffer] = {buffer->name, buffer->dtype, shape,
                         buffer->scope == Scope::kGlobal ? Scope::kWorker : buffer->scope};
    }
  });
  return Relayout(body, scratch, [&](const Buffer& buffer, std::vector<Expr> indices) {
    if (scratch.at(buffer).rank() != buffer.rank()) indices = {FlatIndex(indices, buffer->shape)};
    return indices;
  });
}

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
  absl::flat_hash_set<Buffer> varying;
  const auto is_varying = [&](const Buffer& buffer) { return varying.contains(buffer); };
  const auto is_band_scalar = [&](const Var& var) { return std::ranges::count(band_scalars, var) > 0; };
  const auto varies = [&](const Stmt& stmt) {
    return std::ranges::any_of(ResultsOf(stmt), is_varying) || std::ranges::any_of(BuffersRead(stmt), is_varying) ||
           std::ranges::any_of(FreeVars(stmt), is_band_scalar);
  };
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (const Stmt& stmt : Statements(body)) {
      if (!varies(stmt)) continue;
      for (const Buffer& result : ResultsOf(stmt)) has_grown |= varying.insert(result).second;
    }
  }
  Parts parts;
  for (const Stmt& stmt : Statements(body)) {
    if (std::ranges::any_of(ResultsOf(stmt), IsConstant)) {
      parts.constants.push_back(stmt);
    } else if (varies(stmt)) {
      parts.per_band.push_back(stmt);
    } else {
      parts.per_task.push_back(stmt);
      parts.has_shared_work |= !stmt.Is<Allocate>();
    }
  }
  return parts;
}

// As few as occupy every core, or more while they stay long, so that faster cores can take over some.
Expr RowsOfBands(const Expr& bands, int64_t outer_count, int64_t cores) {
  const int64_t wanted = DivideUp(kRowsPerCore * cores, outer_count);
  const int64_t needed = std::min(wanted, outer_count >= 2 * cores ? 1 : cores / std::gcd(outer_count, cores));
  return Max(Min(Max(Min(FloorDiv(bands, kLeastBandsPerRow), wanted), needed), bands), 1);
}

}  // namespace

PrimFunc RunInBands(const PrimFunc& kernel, const Bands& bands, int cores,
                    absl::FunctionRef<PrimFunc(const PrimFunc&)> schedule) {
  Edges edges(kernel, bands);
  const PrimFunc scheduled = schedule(Outline(kernel, bands, edges));
  const For& band = bands.loops.back();
  std::vector<Var> band_scalars = {band.var};
  for (const Bind& edge : edges.scalars()) band_scalars.push_back(edge.var);
  Parts parts = SortStatements(ForOneWorker(scheduled.body, edges), band_scalars);
  parts.per_band.insert(parts.per_band.begin(), edges.scalars().begin(), edges.scalars().end());

  // A task runs one band, or a row of those that share some work.
  Shape tasks;
  int64_t outer_count = 1;
  for (size_t i = 0; i + 1 < bands.loops.size(); ++i) {
    outer_count *= std::max<int64_t>(tasks.emplace_back(bands.loops[i].extent).AsInt().value_or(1), 1);
  }
  const Expr rows = RowsOfBands(band.extent, outer_count, cores);
  tasks.push_back(parts.has_shared_work ? rows : band.extent);
  const Var task("task");
  const std::vector<Expr> position = UnflatIndex(task, tasks);
  std::vector<Stmt> body;
  for (size_t i = 0; i + 1 < bands.loops.size(); ++i) body.emplace_back(Bind{bands.loops[i].var, position[i]});
  body.insert(body.end(), parts.per_task.begin(), parts.per_task.end());
  if (parts.has_shared_work) {
    const auto first_of = [&](const Expr& row) { return FloorDiv(band.extent * row, rows); };
    const Var step("step");
    parts.per_band.insert(parts.per_band.begin(), Bind{band.var, first_of(position.back()) + step});
    body.emplace_back(For{step, first_of(position.back() + 1) - first_of(position.back()), MakeSeq(parts.per_band)});
  } else {
    body.emplace_back(Bind{band.var, position.back()});
    body.insert(body.end(), parts.per_band.begin(), parts.per_band.end());
  }

  PrimFunc whole = kernel;
  parts.constants.emplace_back(For{task, Product(tasks), MakeSeq(body), LoopKind::kParallel});
  whole.body = MakeSeq(parts.constants);
  return whole;
}

}  // namespace kiln::tir::cpu
