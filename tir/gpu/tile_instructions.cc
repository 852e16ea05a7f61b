#include "tir/gpu/tile_instructions.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "ir/expr/build.h"
#include "ir/node/status.h"
#include "tir/ir/visit.h"

namespace kiln::tir::gpu {
namespace {

constexpr std::string_view kInstruction = "instruction";
constexpr auto kOpNames = std::to_array<std::string_view>({"clear", "load", "load_transposed", "multiply", "store"});
constexpr auto kOps =
    std::to_array({TileOp::kClear, TileOp::kLoad, TileOp::kLoadTransposed, TileOp::kMultiply, TileOp::kStore});

std::string Spelling(TileOp op) { return absl::StrCat("\"", kOpNames[static_cast<int>(op)], "\""); }
bool TakesFactors(TileOp op) { return op != TileOp::kClear && op != TileOp::kStore; }

std::string NameOf(MatrixUnit unit, TileOp op, DType dtype) {
  return absl::StrCat(unit == MatrixUnit::kTensorCores ? "tensor_core_" : "simdgroup_", kOpNames[static_cast<int>(op)],
                      TakesFactors(op) ? "_" + dtype.name() : "");
}

// The buffers are in the order of the table in the header, from left to right.
PrimFunc Describe(MatrixUnit unit, TileOp op, DType dtype) {
  const int side = TileSide(unit);
  const auto tile = [&](const char* name, DType type) { return Buffer(name, type, {side, side}); };
  const Var i("i"), j("j"), k("k");
  const Buffer to = tile("to", op == TileOp::kMultiply ? kFloat32 : dtype), a = tile("a", dtype), b = tile("b", dtype);
  PrimFunc func{NameOf(unit, op, dtype), {to, a}};
  Stmt body;
  if (op == TileOp::kClear) {
    func.params.pop_back();
    body = Store{to, {i, j}, Zero(dtype)};
  } else if (op == TileOp::kMultiply) {
    func.params.push_back(b);
    const Expr right = unit == MatrixUnit::kTensorCores ? b[{j, k}] : b[{k, j}];
    body = For{k, side, Store{to, {i, j}, to[{i, j}] + MakeCast(kFloat32, a[{i, k}]) * MakeCast(kFloat32, right)}};
  } else {
    body = Store{to, {i, j}, op == TileOp::kLoadTransposed ? a[{j, i}] : a[{i, j}]};
  }
  func.body = For{i, side, For{j, side, body}};
  return func;
}

class Matcher {
 public:
  Matcher(const For& outer, MatrixUnit unit, const arith::Analyzer& analyzer) : unit_(unit), analyzer_(analyzer) {
    for (body_ = outer; body_.Is<For>() && body_.As<For>()->extent.AsInt() == side();
         body_ = Stmt(body_.As<For>()->body)) {
      loops_.push_back(body_.As<For>()->var);
      analyzer_.BindLoop(loops_.back(), side());
    }
  }

  std::optional<TileInstruction> Match(TileOp op) {
    const auto* store = body_.As<Store>();
    if (store == nullptr || loops_.size() != (op == TileOp::kMultiply ? 3 : 2)) return std::nullopt;
    found_.op = op;
    return Matches(op, store->buffer[store->indices], store->value) ? std::optional(found_) : std::nullopt;
  }

 private:
  int side() const { return TileSide(unit_); }

  bool Matches(TileOp op, const Expr& to, const Expr& value) {
    const Var &i = loops_[0], &j = loops_[1];
    const bool is_factor = Multiplies(unit_, to.dtype()), is_sum = to.dtype() == kFloat32;
    switch (op) {
      case TileOp::kClear: return is_sum && IsFragment(to, i, j) && value == Zero(kFloat32);
      case TileOp::kLoad: return is_factor && IsFragment(to, i, j) && IsMemory(value, i, j) && IsLoadable();
      case TileOp::kLoadTransposed: return is_factor && IsFragment(to, i, j) && IsMemory(value, j, i) && IsLoadable();
      case TileOp::kStore: return is_sum && IsFragment(value, i, j) && IsMemory(to, i, j);
      case TileOp::kMultiply: return is_sum && IsFragment(to, i, j) && IsProductAddedTo(to, value);
    }
  }

  bool IsProductAddedTo(const Expr& sum, const Expr& value) {
    const auto* added = value.As<Binary>();
    if (added == nullptr || added->op != BinaryOp::kAdd || added->a != sum) return false;
    const auto* product = added->b.As<Binary>();
    if (product == nullptr || product->op != BinaryOp::kMul) return false;
    const auto stored = [](const Expr& factor) { return factor.Is<Cast>() ? factor.As<Cast>()->value : factor; };
    const Expr a = stored(product->a), b = stored(product->b);
    const Var &i = loops_[0], &j = loops_[1], &k = loops_[2];
    return a.dtype() == b.dtype() && Multiplies(unit_, a.dtype()) && IsFragment(a, i, k) &&
           (unit_ == MatrixUnit::kTensorCores ? IsFragment(b, j, k) : IsFragment(b, k, j));
  }

  bool IsFixed(const Expr& expr) const {
    return !ReadsData(expr) && std::ranges::none_of(loops_, [&](const Var& loop) { return Uses(expr, loop); });
  }

  bool Divides(int64_t factor, const Expr& expr) const { return analyzer_.CanProveEqual(FloorMod(expr, factor), 0); }

  bool IsFragment(const Expr& element, const Var& row, const Var& column) {
    const auto* load = element.As<Load>();
    if (load == nullptr || load->buffer->scope != Scope::kFragment || load->buffer.rank() < 2) return false;
    std::vector<Expr> tile = load->indices;
    for (const size_t axis : {tile.size() - 2, tile.size() - 1}) {
      const Expr origin = analyzer_.Simplify(tile[axis] - (axis + 1 == tile.size() ? column : row));
      if (!Divides(side(), origin) || !Divides(side(), load->buffer->shape[axis])) return false;
      tile[axis] = analyzer_.Simplify(FloorDiv(origin, side()));
    }
    found_.fragments.push_back({load->buffer, tile});
    return std::ranges::all_of(tile, [&](const Expr& index) { return IsFixed(index); });
  }

  bool IsMemory(const Expr& element, const Var& row, const Var& column) {
    const auto* load = element.As<Load>();
    if (load == nullptr || load->buffer.rank() != 1) return false;
    const auto rows = analyzer_.AffineIn(load->indices[0] - column, row);
    if (!rows) return false;
    found_.memory = {load->buffer, analyzer_.Simplify(rows->rest), rows->coefficient};
    const Scope scope = load->buffer->scope;
    return (scope == Scope::kShared || scope == Scope::kGlobal) && IsFixed(found_.memory.offset) &&
           IsFixed(rows->coefficient);
  }

  // Tensor cores read rows of 16 aligned bytes.
  bool IsLoadable() const {
    const TileInstruction::Rows& rows = found_.memory;
    const int64_t step = unit_ == MatrixUnit::kTensorCores ? 8 : 1;
    return rows.buffer->scope == Scope::kShared && Divides(step, rows.offset) && Divides(step, rows.stride);
  }

  MatrixUnit unit_;
  arith::Analyzer analyzer_;
  std::vector<Var> loops_;
  Stmt body_;
  TileInstruction found_ = {};
};

}  // namespace

int TileSide(MatrixUnit unit) { return unit == MatrixUnit::kTensorCores ? 16 : 8; }

bool Multiplies(MatrixUnit unit, DType dtype) {
  if (unit == MatrixUnit::kTensorCores) return dtype == kFloat16 || dtype == kBFloat16;
  return unit == MatrixUnit::kSimdgroups && dtype == kFloat32;
}

const TensorIntrinsic& TileIntrinsic(MatrixUnit unit, TileOp op, DType dtype) {
  // Making one runs it on samples.
  static std::mutex mutex;
  static std::map<std::string, TensorIntrinsic> made;
  const std::scoped_lock lock(mutex);
  const std::string name = NameOf(unit, op, dtype);
  if (const auto found = made.find(name); found != made.end()) return found->second;
  const PrimFunc description = Describe(unit, op, TakesFactors(op) ? dtype : kFloat32);
  PrimFunc implementation = description;
  For marked = *Clone(description.body).As<For>();
  marked.annotations.push_back({std::string(kInstruction), Spelling(op)});
  implementation.body = marked;
  return made.emplace(name, TensorIntrinsic::Make(description, implementation).value()).first->second;
}

const TensorIntrinsic* FindTileIntrinsic(std::string_view name) {
  for (const MatrixUnit unit : {MatrixUnit::kTensorCores, MatrixUnit::kSimdgroups}) {
    for (const DType dtype : {kFloat16, kBFloat16, kFloat32}) {
      for (const TileOp op : kOps) {
        if (Multiplies(unit, dtype) && NameOf(unit, op, dtype) == name) return &TileIntrinsic(unit, op, dtype);
      }
    }
  }
  return nullptr;
}

bool TileInstruction::Marks(const For& loop) {
  return std::ranges::count(loop.annotations, kInstruction, &Annotation::key) > 0;
}

absl::StatusOr<TileInstruction> TileInstruction::Of(const For& loop, MatrixUnit unit, const arith::Analyzer& analyzer) {
  const std::string& name = std::ranges::find(loop.annotations, kInstruction, &Annotation::key)->value;
  if (unit == MatrixUnit::kNone)
    return Error("the target has no matrix unit for the instruction ", name, "; metal has one, and cuda from sm_80 on");
  const auto* op = std::ranges::find(kOps, name, Spelling);
  if (op != kOps.end()) {
    if (std::optional<TileInstruction> found = Matcher(loop, unit, analyzer).Match(*op)) return *std::move(found);
  }
  const std::string_view rule =
      name.starts_with("\"load") ? "; it reads shared memory, in which tensor cores need rows at multiples of 16 bytes"
                                 : "";
  return Error("the loops that write `",
               BuffersWritten(loop.body).empty() ? "nothing" : BuffersWritten(loop.body)[0]->name,
               "` are not the target's instruction ", name, " on aligned tiles of ", TileSide(unit), " by ",
               TileSide(unit), " in the scope \"fragment\"", rule);
}

}  // namespace kiln::tir::gpu
