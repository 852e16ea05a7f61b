// A GPU computes one element per thread, but moves up to 16 bytes at once. So a vectorised loop is unrolled, around
// copies to and from registers. The loops that stay vectorised are all plain copies between aligned, contiguous runs.
//
//   for v in T.vectorized(4):              for v in T.vectorized(4): loaded[v] = A[i * 4 + v]
//     B[i * 4 + v] = f(A[i * 4 + v])  =>   for v in T.unroll(4): stored[v] = f(loaded[v])
//                                          for v in T.vectorized(4): B[i * 4 + v] = stored[v]

#include <algorithm>
#include <bit>
#include <vector>

#include "arith/analyzer.h"
#include "ffi/device_program.h"
#include "ir/expr/build.h"
#include "tir/gpu/passes.h"
#include "tir/gpu/threads.h"
#include "tir/ir/visit.h"
#include "tir/transform/indexing.h"
#include "tir/transform/passes.h"

namespace kiln::tir::gpu {
namespace {

constexpr int64_t kLeastBytes = 4;
constexpr int64_t kMostBytes = 64;

class Stager {
 public:
  explicit Stager(const PrimFunc& kernel) : analyzer_(AnalyzerFor(kernel)) {}

  Stmt Visit(const Stmt& stmt) {
    const auto* loop = stmt.As<For>();
    if (loop != nullptr) analyzer_.BindLoop(loop->var, loop->extent);
    if (const auto* bind = stmt.As<Bind>()) analyzer_.BindValue(bind->var, bind->value);
    if (loop != nullptr && loop->kind == LoopKind::kVectorized) return Stage(*loop, loop->body);
    return MapChildren(stmt, [&](const Stmt& child) { return Visit(child); });
  }

 private:
  static Stmt Over(const For& loop, LoopKind kind, const Stmt& body) {
    return Clone(For{loop.var, loop.extent, body, kind});
  }

  Stmt Stage(const For& loop, const Stmt& body) {
    const auto is_same_in_all_lanes = [&](const Expr& test) { return !Uses(test, loop.var) && !ReadsData(test); };
    if (const auto* branch = body.As<If>(); branch != nullptr && is_same_in_all_lanes(branch->condition)) {
      return MakeIf(branch->condition, Stage(loop, branch->then_case),
                    branch->else_case ? Stage(loop, branch->else_case) : Stmt());
    }
    const auto* store = body.As<Store>();
    if (store == nullptr) return Over(loop, LoopKind::kUnrolled, Visit(body));
    if (const auto* choice = store->value.As<IfThenElse>(); choice && is_same_in_all_lanes(choice->condition)) {
      return MakeIf(choice->condition, Stage(loop, Store{store->buffer, store->indices, choice->if_true}),
                    Stage(loop, Store{store->buffer, store->indices, choice->if_false}));
    }
    return StageStore(loop, *store);
  }

  Stmt StageStore(const For& loop, const Store& store) {
    const bool stores_vector = IsVector(loop, store.buffer, store.indices);
    if (const auto* load = store.value.As<Load>(); load && stores_vector &&
                                                   IsVector(loop, load->buffer, load->indices) &&
                                                   !(IsInRegisters(load->buffer) && IsInRegisters(store.buffer))) {
      return Over(loop, LoopKind::kVectorized, store);
    }
    std::vector<Stmt> stmts;
    const auto registers = [&](const char* name, DType dtype) {
      const Buffer buffer(name, dtype, {loop.extent}, Scope::kLocal);
      stmts.emplace_back(Allocate{buffer});
      return buffer;
    };
    absl::flat_hash_map<Expr, Expr> loaded;
    ForEachCertainLoad(store.value, [&](const Expr& expr) {
      const Load& load = *expr.As<Load>();
      if (loaded.contains(expr) || IsInRegisters(load.buffer) || !IsVector(loop, load.buffer, load.indices)) return;
      const Buffer copy = registers("loaded", load.dtype);
      stmts.push_back(Over(loop, LoopKind::kVectorized, Store{copy, {loop.var}, expr}));
      loaded[expr] = copy[{loop.var}];
    });
    const Expr value =
        Rewrite(store.value, [&](const Expr& expr) { return loaded.contains(expr) ? loaded[expr] : expr; });
    if (!stores_vector || IsInRegisters(store.buffer)) {
      stmts.push_back(Over(loop, LoopKind::kUnrolled, Store{store.buffer, store.indices, value}));
      return MakeSeq(stmts);
    }
    const Buffer copy = registers("stored", store.buffer->dtype);
    stmts.push_back(Over(loop, LoopKind::kUnrolled, Store{copy, {loop.var}, value}));
    stmts.push_back(Over(loop, LoopKind::kVectorized, Store{store.buffer, store.indices, copy[{loop.var}]}));
    return MakeSeq(stmts);
  }

  // Those that are made whatever the values are, at indices that can be computed beforehand.
  static void ForEachCertainLoad(const Expr& expr, ExprVisitor visit) {
    if (expr.Is<Load>()) return visit(expr);
    if (const auto* choice = expr.As<IfThenElse>()) return ForEachCertainLoad(choice->condition, visit);
    if (const auto* let = expr.As<Let>(); let && let->var.dtype() == kIndex)
      return ForEachCertainLoad(let->value, visit);
    if (!expr.Is<Checked>()) ForEachChild(expr, [&](const Expr& child) { ForEachCertainLoad(child, visit); });
  }

  static bool IsInRegisters(const Buffer& buffer) {
    return buffer->scope == Scope::kLocal || IsSpreadOverThreads(buffer);
  }

  // A buffer may be one row of a stack, so it starts at a multiple of a vector only if its size is one too.
  bool IsVector(const For& loop, const Buffer& buffer, const std::vector<Expr>& indices) const {
    const int64_t lanes = loop.extent.AsInt().value_or(0);
    const int64_t bytes = lanes * buffer->dtype.bytes();
    if (bytes < kLeastBytes || bytes > kMostBytes || !std::has_single_bit(static_cast<uint64_t>(lanes)) || lanes == 1 ||
        buffer->scope == Scope::kFragment || std::ranges::any_of(indices, ReadsData)) {
      return false;
    }
    const size_t first_axis = buffer->scope == Scope::kThread ? 1 : 0;
    if (first_axis == 1 && !indices[0].Is<Variable>()) return false;
    const absl::Span<const Expr> shape = absl::MakeConstSpan(buffer->shape).subspan(first_axis);
    const auto affine =
        analyzer_.AffineIn(FlatIndex(absl::MakeConstSpan(indices).subspan(first_axis), shape), loop.var);
    const int64_t step = std::min<int64_t>(bytes, ffi::kDeviceVectorBytes) / buffer->dtype.bytes();
    const auto is_aligned = [&](const Expr& offset) { return analyzer_.CanProveEqual(FloorMod(offset, step), 0); };
    return affine && affine->coefficient.AsInt() == 1 && is_aligned(affine->rest) && is_aligned(Product(shape));
  }

  arith::Analyzer analyzer_;
};

}  // namespace

PrimFunc StageVectors(const PrimFunc& kernel) { return WithBody(kernel, Stager(kernel).Visit(kernel.body)); }

}  // namespace kiln::tir::gpu
