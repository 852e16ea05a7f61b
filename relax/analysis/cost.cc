#include "relax/analysis/cost.h"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "arith/analyzer.h"
#include "ir/expr/build.h"
#include "ir/expr/visit.h"
#include "tir/ir/visit.h"

namespace kiln::relax {
namespace {

// For kAdd, kMul and kMin. Counts are floats so as not to overflow, and expressions do not fold those.
Expr Combine(BinaryOp op, const Expr& a, const Expr& b) {
  const auto *x = a.As<FloatImm>(), *y = b.As<FloatImm>();
  if (x != nullptr && y != nullptr) {
    return op == BinaryOp::kAdd   ? x->value + y->value
           : op == BinaryOp::kMul ? x->value * y->value
                                  : std::min(x->value, y->value);
  }
  if (x == nullptr) return y == nullptr ? MakeBinary(op, a, b) : Combine(op, b, a);
  if (x->value == 0) return op == BinaryOp::kAdd ? b : a;
  return x->value == 1 && op == BinaryOp::kMul ? b : MakeBinary(op, a, b);
}

Expr Times(const Expr& a, const Expr& b) { return Combine(BinaryOp::kMul, a, b); }

void Add(Expr& total, const Expr& more) { total = total ? Combine(BinaryOp::kAdd, total, more) : more; }

// A step of a quantised layer counts as a float's would, unlike arithmetic on indices.
bool IsSumOfIntegerProduct(const Expr& expr) {
  const auto* sum = expr.As<Binary>();
  if (sum == nullptr || sum->op != BinaryOp::kAdd || !sum->dtype.is_integer() || !sum->a.Is<Load>()) return false;
  const auto* product = sum->b.As<Binary>();
  return product != nullptr && product->op == BinaryOp::kMul && ReadsData(product->a) && ReadsData(product->b);
}

double FlopsOf(const Expr& expr) {
  if (const auto* choice = expr.As<IfThenElse>()) {
    return FlopsOf(choice->condition) + std::max(FlopsOf(choice->if_true), FlopsOf(choice->if_false));
  }
  const auto* call = expr.As<Call>();
  const int own = call != nullptr ? (call->intrinsic == Intrinsic::kMulAdd ? 2 : 1) : int{expr.Is<Binary>()};
  double flops = expr.dtype().is_float() ? own * expr.dtype().lanes : 0;
  if (call != nullptr && IsDotProduct(call->intrinsic))
    flops = static_cast<double>(call->args.size() - 1) * (call->intrinsic == Intrinsic::kDotBytes ? 4 : 2) *
            expr.dtype().lanes;
  if (IsSumOfIntegerProduct(expr)) flops = 2 * expr.dtype().lanes;
  ForEachChild(expr, [&](const Expr& child) { flops += FlopsOf(child); });
  return flops;
}

class Counter {
 public:
  explicit Counter(const tir::PrimFunc& kernel) : kernel_(kernel) {}

  std::optional<KernelCost> Count() && {
    Visit(kernel_.body, 1.0);
    for (const Buffer& param : kernel_.params) {
      if (!accesses_.contains(param)) continue;
      Expr size = 1.0;
      for (const Expr& extent : param->shape) size = Times(size, Largest(extent));
      Add(cost_.bytes,
          Times(Combine(BinaryOp::kMin, size, accesses_[param]), static_cast<double>(param->dtype.bytes())));
    }
    return is_bounded_ ? std::optional(cost_) : std::nullopt;
  }

 private:
  Expr Largest(const Expr& extent) {
    const auto is_scalar = [&](const Var& var) { return std::ranges::count(kernel_.scalars, var) > 0; };
    if (!extent.AsInt() && !ReadsData(extent) && std::ranges::all_of(FreeVars(extent), is_scalar)) {
      return MakeCast(kFloat64, extent);
    }
    const std::optional<int64_t> largest = analyzer_.BoundsOf(extent).max;
    is_bounded_ = is_bounded_ && largest.has_value();
    return static_cast<double>(std::max<int64_t>(largest.value_or(0), 0));
  }

  void Visit(const tir::Stmt& stmt, Expr runs) {
    absl::flat_hash_map<Buffer, double> accesses;
    if (const auto* loop = stmt.As<tir::For>()) {
      runs = Times(runs, Largest(loop->extent));
      analyzer_.BindLoop(loop->var, loop->extent);
    } else if (const auto* store = stmt.As<tir::Store>()) {
      accesses[store->buffer] = store->value.dtype().lanes;
      Add(cost_.stores, Times(runs, accesses[store->buffer]));
    }
    const auto count = [&](const Expr& expr) {
      Add(cost_.flops, Times(runs, FlopsOf(expr)));
      Walk(expr, [&](const Expr& part) {
        if (const auto* load = part.As<Load>()) accesses[load->buffer] += part.dtype().lanes;
      });
    };
    tir::ForEachChild(stmt, [&](const tir::Stmt& child) { Visit(child, runs); }, count);
    for (const auto& [buffer, each_run] : accesses) Add(accesses_[buffer], Times(runs, each_run));
  }

  const tir::PrimFunc& kernel_;
  arith::Analyzer analyzer_;
  bool is_bounded_ = true;
  KernelCost cost_ = {0.0, 0.0, 0.0};
  absl::flat_hash_map<Buffer, Expr> accesses_;
};

}  // namespace

std::optional<KernelCost> CostOf(const tir::PrimFunc& kernel) { return Counter(kernel).Count(); }

std::optional<int64_t> AsCount(const Expr& count) {
  const auto* literal = count.As<FloatImm>();
  return literal != nullptr ? std::optional(static_cast<int64_t>(std::min(literal->value, 0x1p62))) : std::nullopt;
}

}  // namespace kiln::relax
