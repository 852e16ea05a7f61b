#include "tir/rules/cpu/stage.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "arith/analyzer.h"
#include "ir/expr/build.h"
#include "ir/node/status.h"
#include "tir/ir/visit.h"
#include "tir/rules/cpu/band_kernel.h"

namespace kiln::tir::cpu {
namespace {

constexpr int64_t kTypicalExtent = 64;
constexpr int64_t kLargestEstimate = int64_t{1} << 29;  // Keeps products of a few estimates from overflowing.
constexpr int64_t kCostOfMathFunction = 16;

// A fork and join takes about as long as 1,000 vector operations, and moves the data between caches.
constexpr double kLeastParallelWork = 6000;
constexpr double kDoubtAboutWork = 16;  // The factor within which a tuner may know better.

// Whether `expr` uses `axis` other than to index a load.
bool UsesDirectly(const Expr& expr, const Var& axis) {
  if (expr.Is<Load>()) return false;
  bool found = expr.SameAs(axis);
  ForEachChild(expr, [&](const Expr& child) { found = found || UsesDirectly(child, axis); });
  return found;
}

int64_t CostOf(const Expr& expr) {
  if (expr.Is<Load>()) return 1;
  if (const auto* choice = expr.As<IfThenElse>()) {
    return (ReadsData(choice->condition) ? CostOf(choice->condition) : 0) +
           std::max(CostOf(choice->if_true), CostOf(choice->if_false));
  }
  int64_t cost = expr.Is<Binary>() || expr.Is<Select>() || expr.Is<Cast>() || expr.Is<Call>() ? 1 : 0;
  if (IsMathFunction(expr)) cost = kCostOfMathFunction;
  ForEachChild(expr, [&](const Expr& child) { cost += CostOf(child); });
  return cost;
}

}  // namespace

absl::StatusOr<Stage> Stage::Of(const Schedule& schedule, std::string_view block_name, size_t shared_loops) {
  KILN_ASSIGN_OR_RETURN(const Block block, schedule.GetBlock(block_name));
  KILN_ASSIGN_OR_RETURN(const std::vector<For> loops, schedule.LoopsOf(block_name));
  const auto* store = block.body.As<Store>();
  if (store == nullptr) return Error("block `", block.name, "` is not a single store");

  Stage stage;
  stage.name = block.name;
  stage.value = store->value;
  stage.scalars_ = schedule.func().scalars;
  for (const For& loop : absl::MakeConstSpan(loops).subspan(shared_loops)) {
    const auto axis = std::ranges::find_if(block.axes, [&](const Axis& a) { return Uses(a.binding, loop.var); });
    if (axis == block.axes.end()) return Error("loop `", loop.var.name(), "` moves no axis of `", block.name, "`");
    (axis->kind == AxisKind::kSpatial ? stage.spatial : stage.reduce).push_back({axis->var, loop.var, loop.extent});
  }

  arith::Analyzer analyzer = KnowingSizes(stage.scalars_);
  for (const Axis& axis : block.axes) analyzer.BindLoop(axis.var, axis.extent);
  for (const Access& access : Accesses(block.body)) {
    const Operand operand{access.buffer, access.buffer[access.indices],
                          analyzer.Simplify(FlatIndex(access.indices, access.buffer->shape))};
    if (access.buffer == store->buffer) {
      stage.result = operand;
    } else if (std::ranges::count(stage.inputs, operand.element, &Operand::element) == 0) {
      stage.inputs.push_back(operand);
    }
  }
  return stage;
}

std::optional<Expr> Stage::Stride(const Operand& operand, const Dim& dim) const {
  const auto affine = KnowingSizes(scalars_).AffineIn(operand.offset, dim.axis);
  return affine ? std::optional(affine->coefficient) : std::nullopt;
}

bool Stage::IsMergeable(const Operand& operand, const Dim& outer, const Dim& inner) const {
  const std::optional<Expr> outer_stride = Stride(operand, outer);
  const std::optional<Expr> inner_stride = Stride(operand, inner);
  return outer_stride && inner_stride &&
         KnowingSizes(scalars_).CanProveEqual(*outer_stride, *inner_stride * inner.extent);
}

Dims Stage::MergeableTail(const Dims& dims) const {
  size_t first = dims.size();
  std::optional<Dim> inner;
  for (; first > 0; --first) {
    const Dim& outer = dims[first - 1];
    if (outer.is_unit()) continue;
    const auto merges = [&](const Operand& operand) { return IsMergeable(operand, outer, *inner); };
    if (inner && (UsesDirectly(value, outer.axis) || UsesDirectly(value, inner->axis) || !merges(result) ||
                  !std::ranges::all_of(inputs, merges))) {
      break;
    }
    inner = outer;
  }
  return {dims.begin() + static_cast<ptrdiff_t>(first), dims.end()};
}

int Stage::Lanes(const CpuModel& cpu) const {
  int widest = std::max(result.buffer->dtype.bytes(), 2);
  for (const Operand& input : inputs) {
    if (spatial.empty() || !reduce.empty() || Moves(input, spatial.back())) {
      widest = std::max(widest, input.buffer->dtype.bytes());
    }
  }
  return cpu.vector_bytes / widest;
}

int64_t Stage::CostPerIteration() const { return CostOf(value); }

double Stage::TotalCost() const {
  return static_cast<double>(CostPerIteration() + 1) * static_cast<double>(Estimate(spatial) * Estimate(reduce));
}

arith::Analyzer KnowingSizes(const std::vector<Var>& scalars) {
  arith::Analyzer analyzer;
  for (const Var& scalar : scalars) analyzer.BindSize(scalar);
  return analyzer;
}

bool IsMathFunction(const Expr& expr) { return expr.Is<Call>() && expr.As<Call>()->intrinsic >= Intrinsic::kExp; }

bool Moves(const Operand& operand, const Dim& dim) { return !dim.is_unit() && Uses(operand.offset, dim.axis); }

Dims NonUnit(Dims dims) {
  std::erase_if(dims, [](const Dim& dim) { return dim.is_unit(); });
  return dims;
}

std::vector<Var> LoopsOf(const Dims& dims) {
  std::vector<Var> loops;
  for (const Dim& dim : dims) loops.push_back(dim.loop);
  return loops;
}

int64_t Estimate(const Expr& extent) {
  return std::clamp<int64_t>(extent.AsInt().value_or(kTypicalExtent), 1, kLargestEstimate);
}

int64_t Estimate(const Dims& dims) {
  int64_t product = 1;
  bool seen_symbol = false;
  for (const Dim& dim : dims) {
    // Of several symbolic extents, such as a batch and a length, usually one is large.
    const bool is_symbolic = !dim.extent.AsInt();
    product = std::min(product * (is_symbolic && seen_symbol ? 2 : Estimate(dim.extent)), kLargestEstimate);
    seen_symbol |= is_symbolic;
  }
  return product;
}

bool IsWorthThreads(double vector_operations) { return vector_operations >= kLeastParallelWork; }

absl::Status SpreadOverCores(Schedule& schedule, const std::vector<Var>& loops, double vector_operations,
                             Decisions& decisions) {
  // A band has one core. Fusing its loops would only keep their indices from being hoisted.
  if (HasFlag(schedule.func(), kIsBand)) return absl::OkStatus();
  if (loops.empty() || !IsWorthThreads(vector_operations * kDoubtAboutWork)) return absl::OkStatus();
  const bool is_certain = IsWorthThreads(vector_operations / kDoubtAboutWork);
  if (!is_certain && !decisions.ChooseWhether("parallel", IsWorthThreads(vector_operations))) return absl::OkStatus();
  KILN_ASSIGN_OR_RETURN(const Var fused, schedule.Fuse(loops));
  return schedule.Parallel(fused);
}

}  // namespace kiln::tir::cpu
