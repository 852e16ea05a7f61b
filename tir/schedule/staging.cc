// The steps that give a block private copies of what it reads and writes.

#include <algorithm>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "ir/expr/build.h"
#include "ir/node/status.h"
#include "tir/ir/visit.h"
#include "tir/schedule/block_form.h"
#include "tir/schedule/loop_space.h"
#include "tir/schedule/reduction_loops.h"
#include "tir/schedule/schedule.h"
#include "tir/schedule/site.h"

namespace kiln::tir {
namespace {

// Refuses a load that the block does not make in every iteration, at indices that only its axes decide.
absl::Status CheckPlainLoad(const PrimFunc& func, const Block& block, const Expr& load) {
  KILN_RETURN_IF_ERROR(CheckSealed(func, block));
  KILN_RETURN_IF_ERROR(StoreOf(block).status());
  const auto is_load = [&](const Expr& part) { return part == load; };
  bool is_found = false;
  bool is_conditional = false;
  WalkExprs(block.body, [&](const Expr& part) {
    is_found |= is_load(part);
    is_conditional |= part.Is<IfThenElse>() && Contains(part, is_load);
    if (const auto* let = part.As<Let>()) is_conditional |= Uses(load, let->var);
  });
  if (!is_found || !load.Is<Load>() || is_conditional || std::ranges::any_of(load.As<Load>()->indices, ReadsData)) {
    return Error("block `", block.name, "` must load ", load, " under no condition, at indices that are not data");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Schedule::Stage> Schedule::ReadAt(std::string_view block, const Expr& load, const Var& loop,
                                                 Scope scope) {
  KILN_ASSIGN_OR_RETURN(const Site site, FindBlock(func_, block));
  KILN_ASSIGN_OR_RETURN(const Site outermost, FindLoop(func_, loop));
  KILN_ASSIGN_OR_RETURN(const std::vector<For> inner, LoopsBetween(outermost.stmt, site));
  KILN_RETURN_IF_ERROR(CheckPlainLoad(func_, site.block(), load));
  const Buffer& buffer = load.As<Load>()->buffer;
  if (Writes(outermost.stmt, buffer)) return Error("cannot copy `", buffer->name, "`: `", loop.name(), "` writes it");

  const std::vector<For> dims = LoopsBehind(Substitute(load, BindingsOf(site.block())), site.block(), inner);
  // The reader gets an axis for each of them, which must not change when its init runs.
  const auto reduces = [&](const For& l) { return Drives(l.var, site.block(), AxisKind::kReduce); };
  if (site.block().init && std::ranges::any_of(dims, reduces)) {
    KILN_RETURN_IF_ERROR(
        WithContext(SortLoops(func_, site, FirstReduceLoop(site)).status(), "cannot copy `", buffer->name, "`"));
  }
  const auto is_dim = [&](const For& l) { return UsesAny(l.var, dims); };
  const Buffer copy = BufferOver(buffer->name + "_packed", buffer->dtype, dims, scope);
  KILN_RETURN_IF_ERROR(CheckFits(func_, copy));

  // The copy runs over whole loops, so it is simplest with one axis per loop.
  std::vector<For> visible = dims;
  for (const For& outer : outermost.loops()) visible.push_back(outer);
  Block fill{UnusedBlockName(func_, copy->name), {}, true, {}, {}};
  std::vector<Expr> position = ExposeLoops(fill, visible);
  VarMap as_axes;
  for (size_t i = 0; i < visible.size(); ++i) as_axes[visible[i].var] = position[i];
  position.resize(dims.size());
  const std::vector<For> others = Filter(inner, std::not_fn(is_dim));
  const Expr is_read = GuardsWithout(site.block(), others);
  // An index may be out of bounds only because nothing reads it. A constant's shape does not vary like that.
  for (const For& other : scope == Scope::kConstant ? std::vector<For>() : others) {
    if (UsesAny(other.extent, inner)) return Error("cannot copy `", buffer->name, "`: the loops are not a box");
    if (!AnalyzerAt(func_, outermost).CanProve(other.extent > 0))
      fill.predicate = And(fill.predicate, other.extent > 0);
  }
  const Expr value = MakeIfThenElse(is_read, Substitute(load, BindingsOf(site.block())), Zero(buffer->dtype));
  fill.body = Store{copy, position, Substitute(value, as_axes)};
  const NewNest nest = NestCopy(fill, dims, copy);
  if (scope == Scope::kConstant &&
      (buffer->scope != scope || !outermost.stmt.SameAs(outermost.root()) || !FreeVars(nest.stmt).empty())) {
    return Error("cannot copy `", buffer->name, "` when compiling: the copy depends on what is known only at run time");
  }

  Block reader = site.block();
  const Expr element = copy[ExposeLoops(reader, dims)];
  reader.body = RewriteExprs(reader.body, [&](const Expr& part) { return part == load ? element : part; });
  const Stmt staged = MakeSeq({Allocate{copy}, nest.stmt, Replace(outermost.stmt, site.stmt, reader)});
  KILN_RETURN_IF_ERROR(Commit(Replace(func_.body, outermost.stmt, staged), outermost.AllLoops()));
  return nest.stage;
}

absl::StatusOr<Schedule::Stage> Schedule::WriteAt(std::string_view block, const Var& loop, Scope scope) {
  KILN_ASSIGN_OR_RETURN(const Site site, FindBlock(func_, block));
  KILN_ASSIGN_OR_RETURN(const Site outermost, FindLoop(func_, loop));
  if (scope == Scope::kConstant) return Error("cannot collect the result of `", block, "` when compiling");
  KILN_ASSIGN_OR_RETURN(const ReductionLoops loops, SortLoops(func_, site, outermost.stmt));
  KILN_ASSIGN_OR_RETURN(const Store store, SelfContainedStore(site.block()));
  const Stmt others = Replace(outermost.stmt, site.stmt, {});
  if (ReadsOrWrites(others, store.buffer) || Allocates(others, store.buffer)) {
    return Error("cannot hold back `", store.buffer->name, "`: other blocks in `", loop.name(), "` use it");
  }
  const Buffer tile = BufferOver(store.buffer->name + "_tile", store.buffer->dtype, loops.spatial, scope);
  KILN_RETURN_IF_ERROR(CheckFits(func_, tile));

  Block writer = site.block();
  const std::vector<Expr> position = ExposeLoops(writer, loops.spatial);
  const Block drain = SpatialPart(writer, UnusedBlockName(func_, absl::StrCat(block, "_store")), loops.reducing,
                                  Store{store.buffer, store.indices, tile[position]});
  Redirect(writer, store, tile, position);
  const NewNest nest = NestCopy(drain, loops.spatial, tile);
  const Stmt staged = MakeSeq({Allocate{tile}, Replace(outermost.stmt, site.stmt, writer), nest.stmt});
  KILN_RETURN_IF_ERROR(Commit(Replace(func_.body, outermost.stmt, staged), outermost.AllLoops()));
  return nest.stage;
}

}  // namespace kiln::tir
