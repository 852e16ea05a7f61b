#include "tir/rules/gpu/stage.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "ir/expr/build.h"
#include "tir/ir/visit.h"

namespace kiln::tir::gpu {
namespace {

constexpr int64_t kTypicalExtent = 128;
constexpr int64_t kTypicalFurtherExtent = 8;  // Of each symbolic axis after the first, such as a batch.
constexpr int64_t kLargestEstimate = int64_t{1} << 30;

// A result that is split among threads starts from the identity in each.
bool IsIdentity(BinaryOp op, const Expr& start) {
  if (op == BinaryOp::kMin || op == BinaryOp::kMax) return start.Is<IntImm>() || start.Is<FloatImm>();
  return (op == BinaryOp::kAdd || op == BinaryOp::kMul) &&
         start == IntConst(start.dtype(), op == BinaryOp::kMul ? 1 : 0);
}

bool ReadReduction(const Block& block, const Store& update, Stage& stage) {
  const auto* init = block.init.As<Store>();
  const auto* combined = update.value.As<Binary>();
  const Expr element = update.buffer[update.indices];
  if (init == nullptr || combined == nullptr || init->buffer[init->indices] != element ||
      (combined->a != element && combined->b != element) || !IsIdentity(combined->op, init->value)) {
    return false;
  }
  stage.combine = combined->op;
  stage.identity = init->value;
  stage.value = combined->a == element ? combined->b : combined->a;
  // Its only term.
  if (stage.reduce.empty()) stage.value = MakeBinary(stage.combine, stage.identity, stage.value);
  return true;
}

// Loops around one block, each of which is one of its axes, that fill a whole buffer.
std::optional<Stage> ReadPlain(const Stmt& nest) {
  absl::flat_hash_map<Expr, Expr> extents;
  Stmt body = nest;
  for (; body.Is<For>() && body.As<For>()->kind == LoopKind::kSerial; body = Stmt(body.As<For>()->body)) {
    extents[body.As<For>()->var] = body.As<For>()->extent;
  }
  const auto* block = body.As<Block>();
  const auto* store = block != nullptr ? block->body.As<Store>() : nullptr;
  if (store == nullptr || store->mask || store->value.dtype().is_vector()) return std::nullopt;
  if (block->predicate && block->predicate.AsInt() != 1) return std::nullopt;

  Stage stage{.result = store->buffer, .value = store->value};
  VarMap units;
  for (const Axis& axis : block->axes) {
    const auto loop = extents.extract(axis.binding);
    if (loop ? loop.mapped() != axis.extent : axis.binding.AsInt() != 0 || axis.extent.AsInt() != 1)
      return std::nullopt;
    if (axis.extent.AsInt() == 1) {
      units[axis.var] = 0;
    } else if (axis.kind == AxisKind::kReduce) {
      stage.reduce.push_back({axis.var, axis.extent});
    }
  }
  if (!extents.empty() || (block->init ? !ReadReduction(*block, *store, stage) : stage.reduces())) return std::nullopt;
  stage.value = Substitute(stage.value, units);
  stage.indices = Substitute(store->indices, units);
  for (int i = 0; i < store->buffer.rank(); ++i) {
    const Expr& extent = store->buffer->shape[i];
    if (extent.AsInt() == 1 && stage.indices[i].AsInt() == 0) continue;
    const auto axis = std::ranges::find(block->axes, stage.indices[i], &Axis::var);
    if (axis == block->axes.end() || axis->kind != AxisKind::kSpatial || axis->extent != extent ||
        std::ranges::count(stage.indices, stage.indices[i]) > 1) {
      return std::nullopt;
    }
    stage.spatial.push_back({axis->var, extent});
  }
  const bool has_all_axes = stage.spatial.size() + stage.reduce.size() + units.size() == block->axes.size();
  return has_all_axes && !Reads(stage.value, stage.result) ? std::optional(stage) : std::nullopt;
}

// Whether each of its variables is an axis or a size, and its extents are known before it starts.
bool IsClosed(const Stage& stage, const std::vector<Var>& scalars) {
  const Dims dims = Join(stage.spatial, stage.reduce);
  const auto is_scalar = [&](const Var& var) { return std::ranges::count(scalars, var) > 0; };
  const auto is_known = [&](const Var& var) { return is_scalar(var) || std::ranges::count(dims, var, &Dim::axis) > 0; };
  const auto is_box = [&](const Dim& dim) {
    return !ReadsData(dim.extent) && std::ranges::all_of(FreeVars(dim.extent), is_scalar) &&
           dim.extent.AsInt().value_or(1) > 0;
  };
  return std::ranges::all_of(FreeVars(stage.value), is_known) && std::ranges::all_of(dims, is_box);
}

}  // namespace

Shape ExtentsOf(const Dims& dims) {
  Shape extents;
  for (const Dim& dim : dims) extents.push_back(dim.extent);
  return extents;
}

Expr SizeOf(const Dims& dims) { return Product(ExtentsOf(dims)); }

Dims Join(Dims first, const Dims& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

int64_t Estimate(const Dims& dims) {
  int64_t size = 1, typical = kTypicalExtent;
  for (const Dim& dim : dims) {
    const int64_t extent = dim.extent.AsInt() ? *dim.extent.AsInt() : std::exchange(typical, kTypicalFurtherExtent);
    size = std::min(size * std::clamp<int64_t>(extent, 1, kLargestEstimate), kLargestEstimate);
  }
  return size;
}

VarMap Stage::AxesAt(const std::vector<Expr>& other) const {
  VarMap axes;
  for (size_t i = 0; i < indices.size(); ++i) {
    if (indices[i].Is<Variable>()) axes[Var::Of(indices[i])] = other[i];
  }
  return axes;
}

bool Reads(const Expr& expr, const Buffer& buffer) { return !LoadsOf(expr, buffer).empty(); }

std::vector<Expr> LoadsOf(const Expr& expr, const Buffer& buffer) {
  std::vector<Expr> loads;
  Walk(expr, [&](const Expr& part) {
    if (part.Is<Load>() && part.As<Load>()->buffer == buffer) loads.push_back(part);
  });
  return loads;
}

Expr ReplaceLoads(const Expr& expr, const Buffer& buffer, absl::FunctionRef<Expr(const std::vector<Expr>&)> element) {
  return Rewrite(expr, [&](const Expr& part) {
    const auto* load = part.As<Load>();
    return load != nullptr && load->buffer == buffer ? element(load->indices) : part;
  });
}

std::optional<Stage> Follow(const Stage& consumer, const std::vector<Stage>& producers) {
  if (!consumer.is_plain() || consumer.is_pinned) return std::nullopt;
  VarMap axes;
  for (const Stage& producer : producers) {
    for (const Expr& load : LoadsOf(consumer.value, producer.result)) {
      for (size_t i = 0; i < producer.indices.size(); ++i) {
        if (!producer.indices[i].Is<Variable>()) continue;
        const auto dim = std::ranges::find(consumer.spatial, load.As<Load>()->indices[i], &Dim::axis);
        if (dim == consumer.spatial.end() || dim->extent != producer.result->shape[i]) return std::nullopt;
        if (axes.try_emplace(dim->axis, producer.indices[i]).first->second != producer.indices[i]) return std::nullopt;
      }
    }
  }
  const auto is_read = [&](const Stage& producer) { return Reads(consumer.value, producer.result); };
  if (std::ranges::none_of(producers, is_read) || axes.size() != producers[0].spatial.size()) return std::nullopt;
  Stage follower = consumer;
  std::erase_if(follower.spatial, [&](const Dim& dim) { return axes.contains(dim.axis); });
  follower.indices = Substitute(follower.indices, axes);
  follower.value = Substitute(follower.value, axes);
  return follower;
}

std::optional<Stages> Stages::Of(const PrimFunc& kernel) {
  Stages stages;
  stages.kernel_ = kernel;
  for (const Var& scalar : kernel.scalars) stages.analyzer_.BindSize(scalar);
  std::vector<Stmt> nests;
  for (const Stmt& stmt : Statements(kernel.body)) {
    if (stmt.Is<Bind>()) return std::nullopt;
    stmt.Is<Allocate>() ? stages.temporaries_.push_back(*stmt.As<Allocate>()) : nests.push_back(stmt);
  }
  absl::flat_hash_map<Buffer, size_t> last_write;
  absl::flat_hash_map<Buffer, int> writers;
  for (size_t i = 0; i < nests.size(); ++i) {
    for (const Buffer& buffer : BuffersWritten(nests[i])) {
      last_write[buffer] = i;
      ++writers[buffer];
    }
  }
  absl::flat_hash_set<Buffer> read_so_far;
  for (size_t i = 0; i < nests.size(); ++i) {
    std::optional<Stage> stage = ReadPlain(nests[i]);
    const std::vector<Buffer> read = BuffersRead(nests[i]);
    if (stage && IsClosed(*stage, kernel.scalars) && stage->result->scope != Scope::kConstant) {
      const auto changes_later = [&](const Buffer& buffer) {
        return last_write.contains(buffer) && last_write[buffer] > i;
      };
      stage->is_pinned =
          writers[stage->result] > 1 || read_so_far.contains(stage->result) || std::ranges::any_of(read, changes_later);
    } else {
      stage = Stage{.loops = nests[i], .is_pinned = true};
    }
    stages.all.push_back(*std::move(stage));
    read_so_far.insert(read.begin(), read.end());
  }
  return stages;
}

std::vector<size_t> Stages::ReadersOf(const Buffer& buffer) const {
  std::vector<size_t> readers;
  for (size_t i = 0; i < all.size(); ++i) {
    const bool reads =
        all[i].is_plain() ? Reads(all[i].value, buffer) : std::ranges::count(BuffersRead(all[i].loops), buffer) > 0;
    if (reads) readers.push_back(i);
  }
  return readers;
}

bool Stages::IsTemporary(const Buffer& buffer) const {
  return std::ranges::count(temporaries_, buffer, &Allocate::buffer) > 0;
}

Buffer Stages::NewTemporary(std::string name, DType dtype, Shape shape, Scope scope) {
  return temporaries_.emplace_back(Buffer(std::move(name), dtype, std::move(shape), scope)).buffer;
}

bool Stages::IsContiguous(const Expr& expr, const Dim& dim) const {
  return Contains(expr, [&](const Expr& part) {
    const auto* load = part.As<Load>();
    if (load == nullptr || !Uses(part, dim.axis)) return false;
    const auto affine = analyzer_.AffineIn(analyzer_.Simplify(FlatIndex(load->indices, load->buffer->shape)), dim.axis);
    return affine && affine->coefficient.AsInt() == 1;
  });
}

bool Stages::Divides(int64_t factor, const Expr& extent) const {
  return analyzer_.CanProveEqual(FloorMod(extent, factor), 0);
}

PrimFunc Stages::Finish(const std::vector<Stmt>& launches) const {
  absl::flat_hash_set<Buffer> used;
  for (const Access& access : Accesses(MakeSeq(launches))) used.insert(access.buffer);
  std::vector<Stmt> stmts;
  for (const Allocate& temporary : temporaries_) {
    if (used.contains(temporary.buffer)) stmts.emplace_back(temporary);
  }
  // A formula may stand in several places, with the variables that it defines.
  for (const Stmt& launch : launches) stmts.push_back(Clone(launch));
  PrimFunc finished = kernel_;
  finished.body = MakeSeq(stmts);
  return finished;
}

}  // namespace kiln::tir::gpu
