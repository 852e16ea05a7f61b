// The steps that let a block run past the end of its axes, so that its last tile needs no guard.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "ir/expr/build.h"
#include "ir/node/status.h"
#include "tir/ir/visit.h"
#include "tir/schedule/block_form.h"
#include "tir/schedule/boxes.h"
#include "tir/schedule/loop_space.h"
#include "tir/schedule/mobility.h"
#include "tir/schedule/schedule.h"
#include "tir/schedule/site.h"

namespace kiln::tir {
namespace {

constexpr int64_t kLargestMultiple = int64_t{1} << 20;

bool HasChecks(const Stmt& stmt) {
  bool found = false;
  WalkExprs(stmt, [&](const Expr& part) { found |= part.Is<Checked>(); });
  return found;
}

// Whether `term` is zero where `axis` is past its end. Every factor must be, since 0 * inf is not.
bool VanishesPast(const Expr& term, const Var& axis) {
  if (const auto* load = term.As<Load>()) return std::ranges::count(load->indices, axis) > 0;
  if (const auto* cast = term.As<Cast>()) return VanishesPast(cast->value, axis);
  const auto* product = term.As<Binary>();
  if (product == nullptr || product->op != BinaryOp::kMul) return false;
  const auto is_harmless = [&](const Expr& factor) {
    return !factor.dtype().is_float() || (factor.Is<FloatImm>() && std::isfinite(factor.As<FloatImm>()->value));
  };
  const bool a_vanishes = VanishesPast(product->a, axis);
  const bool b_vanishes = VanishesPast(product->b, axis);
  return (a_vanishes && (b_vanishes || is_harmless(product->b))) || (b_vanishes && is_harmless(product->a));
}

// A load under a condition may be in bounds only because the condition has never met the padding.
bool GuardedLoadsStayWithin(const Block& block, const VarMap& bindings, absl::FunctionRef<bool(const Expr&)> is_padded,
                            const arith::Analyzer& analyzer) {
  const Stmt work = Substitute(MakeSeq({block.init, block.body}), bindings);
  return std::ranges::all_of(BuffersRead(work), [&](const Buffer& buffer) {
    return std::ranges::all_of(TouchesOf(buffer, work), [&](const Touch& touch) {
      return (touch.is_certain && !is_padded(touch.guard)) || IsWithin(touch, buffer->shape, analyzer);
    });
  });
}

class EinsumPadder {
 public:
  EinsumPadder(const PrimFunc& func, const Site& site) : func_(func), site_(site), analyzer_(AnalyzerAt(func, {})) {}

  // What takes the place of the block's nest.
  absl::StatusOr<Stmt> Pad(const std::vector<int64_t>& multiples) && {
    Block block = site_.block();
    if (!IsUnscheduled(site_)) return Error("this step must come before those that change its loops");
    KILN_RETURN_IF_ERROR(CheckSealed(func_, block));
    KILN_ASSIGN_OR_RETURN(const Store store, SelfContainedStore(block));
    if (HasChecks(site_.stmt)) return Error("it checks indices");
    if (multiples.size() != block.axes.size())
      return Error("give one multiple for each of its ", block.axes.size(), " axes");
    std::vector<For> loops = site_.loops();
    for (size_t i = 0; i < multiples.size(); ++i) {
      KILN_ASSIGN_OR_RETURN(loops[i].extent, Round(block.axes[i], multiples[i]));
      block.axes[i].extent = loops[i].extent;
    }

    Stmt padded = WithPlainIndices(block);
    for (const Access& access : Accesses(padded)) {
      if (access.buffer == store.buffer || !IsPadded(access.indices)) continue;
      const Expr load = access.buffer[access.indices];
      if (std::ranges::count(copied_, load) > 0) continue;
      copied_.push_back(load);
      KILN_ASSIGN_OR_RETURN(const Buffer copy, PadInput(access));
      padded = RewriteExprs(padded, [&](const Expr& part) { return part == load ? copy[access.indices] : part; });
    }
    Buffer result = store.buffer;
    if (IsPadded(store.indices)) {
      KILN_ASSIGN_OR_RETURN(result, PaddedBuffer(store.buffer, store.indices));
      padded = ReplaceBuffers(padded, {{store.buffer, result}});
    }
    const auto is_padded = [&](const Expr& guard) { return IsPadded(guard); };
    if (!GuardedLoadsStayWithin(*padded.As<Block>(), {}, is_padded, AnalyzerOverAxes(func_, block))) {
      return Error("a load under a condition may be out of bounds in the padding");
    }
    if (result == store.buffer) return WithStages(Nest(loops, padded), {});
    const std::vector<Axis> spatial = AxesOf(site_.block(), AxisKind::kSpatial);
    Shape written;
    for (const Expr& index : store.indices) {
      const auto axis = std::ranges::find(spatial, index, [](const Axis& a) -> const Expr& { return a.var; });
      if (axis == spatial.end() || std::ranges::count(store.indices, index) > 1) {
        return Error("each index of its result must be an axis of its own");
      }
      written.push_back(axis->extent);
    }
    const Block crop = FillBlock(result->name, store.buffer, written, [&](const auto& at) { return result[at]; });
    return WithStages(Nest(loops, padded), NestOver(crop, WholeBox(written), true, analyzer_).stmt);
  }

 private:
  struct Extents {
    Expr real, padded;
  };

  absl::StatusOr<Expr> Round(const Axis& axis, int64_t multiple) {
    if (multiple < 1 || multiple > kLargestMultiple) return Error("a multiple must be from 1 to ", kLargestMultiple);
    if (analyzer_.CanProveEqual(FloorMod(axis.extent, multiple), 0)) return axis.extent;
    if (axis.kind == AxisKind::kReduce) {
      const absl::StatusOr<Accumulation> sum = AccumulationOf(site_.block());
      if (!sum.ok() || sum->op != BinaryOp::kAdd || !VanishesPast(sum->term, axis.var)) {
        return Error("it must be a sum of products in which `", axis.var.name(), "` indexes every factor");
      }
    } else if (std::ranges::count(site_.block().body.As<Store>()->indices, axis.var) == 0) {
      return Error("`", axis.var.name(), "` is not an index of its result");
    }
    extents_[axis.var] = {axis.extent, analyzer_.Simplify(CeilDiv(axis.extent, multiple) * multiple)};
    return extents_[axis.var].padded;
  }

  bool IsPadded(const Expr& index) const {
    return std::ranges::any_of(FreeVars(index), [&](const Var& var) { return extents_.contains(var); });
  }

  bool IsPadded(const std::vector<Expr>& indices) const {
    return std::ranges::any_of(indices, [&](const Expr& index) { return IsPadded(index); });
  }

  absl::StatusOr<Buffer> PaddedBuffer(const Buffer& buffer, const std::vector<Expr>& indices) {
    Shape shape = buffer->shape;
    for (size_t i = 0; i < indices.size(); ++i) {
      if (!IsPadded(indices[i])) continue;
      if (!indices[i].Is<Variable>()) return Error("the index ", indices[i], " is more than an axis");
      shape[i] = extents_.at(Var::Of(indices[i])).padded;
    }
    Buffer padded(buffer->name + "_pad", buffer->dtype, shape);
    before_.emplace_back(Allocate{padded});
    return padded;
  }

  absl::StatusOr<Buffer> PadInput(const Access& access) {
    const Buffer& input = access.buffer;
    if (!IsDefinedAt(func_, site_, input, WholeBox(input->shape))) {
      return Error("`", input->name, "` may not all be written");
    }
    KILN_ASSIGN_OR_RETURN(Buffer copy, PaddedBuffer(input, access.indices));
    const Block fill = FillBlock(copy->name, copy, copy->shape, [&](const std::vector<Expr>& at) {
      Expr is_real = true;
      for (size_t i = 0; i < at.size(); ++i) {
        if (!IsPadded(access.indices[i])) continue;
        const Expr& real = extents_.at(Var::Of(access.indices[i])).real;
        is_real = And(is_real, at[i] < analyzer_.Simplify(Min(real, input->shape[i])));
      }
      return MakeIfThenElse(is_real, input[at], Zero(input->dtype));
    });
    before_.push_back(NestOver(fill, WholeBox(copy->shape), true, analyzer_).stmt);
    return copy;
  }

  Stmt WithStages(const Stmt& nest, const Stmt& after) const { return MakeSeq({MakeSeq(before_), nest, after}); }

  const PrimFunc& func_;
  const Site& site_;
  arith::Analyzer analyzer_;
  absl::flat_hash_map<Var, Extents> extents_;  // Of the axes that grow.
  std::vector<Expr> copied_;
  std::vector<Stmt> before_;
};

}  // namespace

absl::Status Schedule::PadEinsum(std::string_view block, const std::vector<int64_t>& multiples) {
  KILN_ASSIGN_OR_RETURN(const Site site, FindBlock(func_, block));
  const absl::StatusOr<Stmt> padded = EinsumPadder(func_, site).Pad(multiples);
  KILN_RETURN_IF_ERROR(WithContext(padded.status(), "cannot pad `", block, "`"));
  return Commit(WithDistinctBlockNames(Replace(func_.body, site.root(), *padded)), site.AllLoops());
}

absl::Status Schedule::PadTile(std::string_view block, const Var& loop) {
  KILN_ASSIGN_OR_RETURN(const Site site, FindBlock(func_, block));
  Block padded = site.block();
  KILN_RETURN_IF_ERROR(CheckSealed(func_, padded));
  KILN_ASSIGN_OR_RETURN(const Store store, ElementStore(padded));
  const std::vector<For> all = site.loops();
  if (!UsesAny(loop, all)) return Error("`", loop.name(), "` is not a loop around `", block, "`");
  const std::vector<For> freed = LoopsBehind(loop, padded, all);
  const VarMap bindings = BindingsOf(padded);
  const Expr element = Substitute(store.buffer[store.indices], bindings);

  // An index that is a whole loop stays in bounds, and a store with such indices touches only the padding.
  const auto is_whole_loop = [&](const Expr& index, const Expr& extent) {
    return std::ranges::any_of(all, [&](const For& l) { return l.var == index && l.extent == extent; });
  };
  const Expr remaining_guards = GuardsWithout(padded, freed);
  bool is_safe = !IsParameter(func_, store.buffer) && SelfContainedStore(padded).ok() && !HasChecks(site.stmt) &&
                 !Writes(Replace(func_.body, site.stmt, {}), store.buffer);
  VarMap at_start;
  Expr is_running = remaining_guards;
  for (const For& l : freed) {
    at_start[l.var] = 0;
    is_running = And(is_running, l.extent > 0);
    is_safe &= !Drives(l.var, padded, AxisKind::kReduce) && (Uses(element, l.var) || Allocates(l.body, store.buffer));
  }
  arith::Analyzer analyzer = AnalyzerAt(func_, site);
  const arith::Analyzer::Assumption running(analyzer, is_running);
  const auto is_freed = [&](const Expr& guard) { return UsesAny(guard, freed); };
  const bool first_runs = std::ranges::all_of(Conjuncts(padded.predicate), [&](const Expr& guard) {
    return !is_freed(guard) || analyzer.CanProve(Substitute(guard, at_start));
  });
  for (const Access& access : Accesses(WithPlainIndices(site.stmt))) {
    const std::vector<Expr> indices = Substitute(access.indices, bindings);
    // The padding may repeat an access of the first iteration, if that runs and the buffer outlives it.
    const auto renews = [&](const For& l) { return Allocates(l.body, access.buffer); };
    if (!UsesAny(access.buffer[indices], freed) && first_runs && std::ranges::none_of(freed, renews)) continue;
    Box element_read;
    for (size_t axis = 0; axis < indices.size(); ++axis) {
      const Expr& index = indices[axis];
      const Expr& extent = access.buffer->shape[axis];
      const auto is_within = [&] { return analyzer.CanProve(index >= 0) && analyzer.CanProve(index < extent); };
      is_safe &= UsesAny(index, freed) ? is_whole_loop(index, extent) : first_runs || is_within();
      element_read.push_back({index, 1});
    }
    is_safe = is_safe && (access.buffer == store.buffer ||
                          IsDefinedAt(func_, site, access.buffer, element_read, remaining_guards));
  }
  if (!is_safe || !GuardedLoadsStayWithin(padded, bindings, is_freed, analyzer)) {
    return Error("cannot pad `", block, "` along `", loop.name(),
                 "`: stage what it accesses with pack_read and pack_write");
  }
  padded.predicate = remaining_guards;
  func_.body = Replace(func_.body, site.stmt, padded);
  return absl::OkStatus();
}

}  // namespace kiln::tir
