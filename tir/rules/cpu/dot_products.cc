// C[i, j] += int32(A[i, k]) * int32(B[k, j])    ->    Words[w, j] = the bits of B[4 * w, j] to B[4 * w + 3, j]
//                                                     C[i, j] += dot_bytes(the bits of A[i, 4 * w...], Words[w, j])
//
// A dot product is a scalar operation on words, so the other rules tile and pack the result like any contraction.

#include "ir/math/dot_products.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "ir/expr/build.h"
#include "ir/expr/visit.h"
#include "tir/ir/visit.h"
#include "tir/rules/cpu/patterns.h"
#include "tir/te/builder.h"

namespace kiln::tir::cpu {
namespace {

constexpr int64_t kSignsOfBytes = static_cast<int32_t>(0x80808080);

struct Factors {
  Expr row, column;  // Before they are widened. Only the second moves along the last axis.
};

std::optional<Factors> FactorsOf(const Stage& stage) {
  const auto* sum = stage.value.As<Binary>();
  if (sum == nullptr || sum->op != BinaryOp::kAdd || sum->dtype != kInt32 || sum->a != stage.result.element)
    return std::nullopt;
  const auto* product = sum->b.As<Binary>();
  if (product == nullptr || product->op != BinaryOp::kMul || !product->a.Is<Cast>() || !product->b.Is<Cast>())
    return std::nullopt;
  const Var columns = NonUnit(stage.spatial).back().axis;
  Factors factors = {product->a.As<Cast>()->value, product->b.As<Cast>()->value};
  if (Uses(factors.row, columns)) std::swap(factors.row, factors.column);
  return Uses(factors.row, columns) || !factors.column.Is<Load>() ? std::nullopt : std::optional(factors);
}

// `count` neighbours along `depth`, each widened to its share of `word`. Adjacent loads become one in the end.
Expr Pack(const Expr& element, const Var& depth, int count, DType word = kInt32) {
  if (const auto* padded = element.As<IfThenElse>(); padded != nullptr && !Uses(padded->condition, depth)) {
    return MakeIfThenElse(padded->condition, Pack(padded->if_true, depth, count), Pack(padded->if_false, depth, count));
  }
  const auto bits = static_cast<uint8_t>(word.bits / count);
  Expr packed;
  for (int field = 0; field < count; ++field) {
    const Expr value = MakeCast({kDLUInt, bits}, Substitute(element, {{depth, depth * count + field}}));
    const Expr placed = MakeBinary(BinaryOp::kShiftLeft, MakeCast(word, value), field * bits);
    packed = field == 0 ? MakeCast(word, value) : Or(packed, placed);
  }
  return packed;
}

class Tensorizer {
 public:
  Tensorizer(const PrimFunc& kernel, const Stage& stage, Factors factors)
      : kernel_(kernel), stage_(stage), factors_(std::move(factors)), depth_(stage.reduce.back()) {}

  std::optional<PrimFunc> Run(const CpuModel& cpu) {
    const DType row = factors_.row.dtype(), column = factors_.column.dtype();
    const auto is_byte = [](DType dtype) { return dtype == kInt8 || dtype == kUInt8; };
    const auto is_short = [&](DType dtype) { return is_byte(dtype) || dtype == kInt16; };
    const int64_t depth = depth_.extent.AsInt().value_or(1);
    if (cpu.dots_bytes && depth % 4 == 0 && is_byte(row) && column == kInt8) return OfBytes();
    if (cpu.dots_shorts && depth % 2 == 0 && is_short(row) && is_short(column)) return OfShorts();
    return std::nullopt;
  }

  // In a band, a weight may yet be addressed by the band's number.
  bool HasKnownColumns() const {
    const auto is_scalar = [&](const Var& var) { return std::ranges::count(kernel_.scalars, var) > 0; };
    const auto is_static = [](const Dim& dim) { return dim.extent.AsInt().has_value(); };
    return factors_.column.As<Load>()->buffer->scope == Scope::kConstant &&
           std::ranges::none_of(FreeVars(factors_.column), is_scalar) && std::ranges::all_of(ColumnDims(), is_static);
  }

 private:
  // The instruction takes the rows as unsigned. Signed ones get 128 added, and the sums start from what undoes that.
  PrimFunc OfBytes() {
    Expr row = Pack(factors_.row, depth_.axis, 4), start;
    if (factors_.row.dtype().is_signed()) {
      row = MakeBinary(BinaryOp::kXor, row, kSignsOfBytes);
      start = Tabulate("offsets", MakeCast(kInt32, factors_.column) * INT8_MIN, /*sums=*/true);
    }
    depth_.extent = FloorDiv(depth_.extent, 4);
    const Expr column = Tabulate("words", Pack(factors_.column, depth_.axis, 4));
    return With(MakeCall(Intrinsic::kDotBytes, {Zero(kInt32), row, column}), start);
  }

  // Weights of one byte stay that small, and are widened as they are loaded.
  PrimFunc OfShorts() {
    depth_.extent = FloorDiv(depth_.extent, 2);
    const Expr column = factors_.column.dtype() == kInt8
                            ? SpreadBytes(Tabulate("pairs", Pack(factors_.column, depth_.axis, 2, kInt16)))
                            : Tabulate("words", Pack(factors_.column, depth_.axis, 2));
    return With(MakeCall(Intrinsic::kDotShorts, {Zero(kInt32), Pack(factors_.row, depth_.axis, 2), column}), {});
  }

  // Batches, then the reduction, then the columns.
  Dims ColumnDims(bool with_reduction = true) const {
    Dims dims = NonUnit(stage_.spatial);
    std::erase_if(dims, [&](const Dim& dim) { return !Uses(factors_.column, dim.axis); });
    if (with_reduction) {
      dims.insert(dims.end() - 1, stage_.reduce.begin(), stage_.reduce.end() - 1);
      dims.insert(dims.end() - 1, depth_);
    }
    return dims;
  }

  // Adds a stage that stores `value`, or its sum over the reduction, and returns the load that stands for it.
  Expr Tabulate(std::string_view name, const Expr& value, bool sums = false) {
    const Dims dims = ColumnDims(!sums), over = sums ? stage_.reduce : Dims();
    Shape shape, depth;
    te::Indices position;
    for (const Dim& dim : dims) {
      shape.push_back(dim.extent);
      position.push_back(dim.axis);
    }
    for (const Dim& dim : over) depth.push_back(dim.extent);
    const auto term = [&](const te::Indices& i, const te::Indices& r) {
      VarMap axes;
      for (const Dim& dim : stage_.spatial) axes[dim.axis] = 0;
      for (size_t axis = 0; axis < dims.size(); ++axis) axes[dims[axis].axis] = i[axis];
      for (size_t axis = 0; axis < over.size(); ++axis) axes[over[axis].axis] = r[axis];
      return Substitute(value, axes);
    };
    te::Builder te;
    const Buffer result = sums ? te.Reduce(name, te::Reducer::kSum, shape, depth, term)
                               : te.Compute(name, shape, [&](const te::Indices& i) { return term(i, {}); });
    const Buffer table(result->name, result->dtype, shape, HasKnownColumns() ? Scope::kConstant : Scope::kGlobal);
    tables_.emplace_back(Allocate{table});
    tables_.push_back(ReplaceBuffers(te.Finish("", {}, {result}).body, {{result, table}}));
    return table[position];
  }

  PrimFunc With(const Expr& term, const Expr& start) const {
    const auto shorten = [&](const Stmt& stmt) -> Stmt {
      if (const auto* loop = stmt.As<For>(); loop != nullptr && loop->var == depth_.loop)
        return For{loop->var, depth_.extent, loop->body};
      if (!stmt.Is<Block>()) return stmt;
      Block block = *stmt.As<Block>();
      std::ranges::find(block.axes, depth_.axis, &Axis::var)->extent = depth_.extent;
      const Store store = *block.body.As<Store>();
      block.body = Store{store.buffer, store.indices, stage_.result.element + term};
      if (start) block.init = Store{store.buffer, store.indices, start};
      return block;
    };
    std::vector<Stmt> roots;
    for (const Stmt& root : Statements(kernel_.body)) {
      const bool is_stage = BuffersWritten(root) == std::vector{stage_.result.buffer};
      if (is_stage) roots.insert(roots.end(), tables_.begin(), tables_.end());
      roots.push_back(is_stage ? Rewrite(root, shorten) : root);
    }
    PrimFunc changed = kernel_;
    changed.body = MakeSeq(roots);
    return changed;
  }

  const PrimFunc& kernel_;
  const Stage& stage_;
  Factors factors_;
  Dim depth_;
  std::vector<Stmt> tables_;
};

// A root of its own, with one whole loop for each axis, that alone writes its result and starts it from zero.
bool IsPlainSum(const Schedule& schedule, const Stage& stage) {
  const Block block = *schedule.GetBlock(stage.name);
  const auto* init = block.init ? block.init.As<Store>() : nullptr;
  if (init == nullptr || init->value.AsInt() != 0 || block.predicate.AsInt() != 1) return false;
  const Dims dims = Concat({stage.spatial, stage.reduce});
  const auto is_plain = [&](const Axis& axis) {
    const auto dim = std::ranges::find(dims, axis.var, &Dim::axis);
    return dim != dims.end() && axis.binding == dim->loop && axis.extent == dim->extent;
  };
  int writers = 0, blocks = 0;
  for (const Stmt& root : Statements(schedule.func().body)) {
    if (std::ranges::count(BuffersWritten(root), stage.result.buffer) == 0) continue;
    ++writers;
    Walk(root, [&](const Stmt& stmt) { blocks += stmt.Is<Block>() ? 1 : stmt.Is<Seq>() || stmt.Is<If>() ? 2 : 0; });
  }
  return writers == 1 && blocks == 1 && std::ranges::all_of(block.axes, is_plain);
}

}  // namespace

void UseDotProducts(Schedule& schedule, const CpuModel& cpu, bool only_with_weights) {
  for (const std::string& block : schedule.Blocks()) {
    const absl::StatusOr<Stage> stage = Stage::Of(schedule, block);
    if (!stage.ok() || stage->result.buffer->dtype != kInt32 || Classify(*stage) != Pattern::kContraction) continue;
    const std::optional<Factors> factors = FactorsOf(*stage);
    if (!factors || !Uses(factors->column, NonUnit(stage->spatial).back().axis) || !IsPlainSum(schedule, *stage))
      continue;
    Tensorizer tensorizer(schedule.func(), *stage, *factors);
    if (only_with_weights && !tensorizer.HasKnownColumns()) continue;
    if (std::optional<PrimFunc> changed = tensorizer.Run(cpu)) schedule = Schedule(*std::move(changed));
  }
}

}  // namespace kiln::tir::cpu
