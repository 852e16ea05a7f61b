#include "tir/gpu/check_launches.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "ffi/device_program.h"
#include "ir/expr/build.h"
#include "ir/node/status.h"
#include "tir/gpu/check_sharing.h"
#include "tir/gpu/threads.h"
#include "tir/gpu/tile_instructions.h"
#include "tir/ir/visit.h"
#include "tir/transform/indexing.h"

namespace kiln::tir::gpu {
namespace {

constexpr int64_t kMostLocalBytes = int64_t{64} * 1024;

class Checker {
 public:
  Checker(const Stmt& launch, const GpuModel& gpu, const arith::Analyzer& analyzer)
      : gpu_(gpu), shape_(BlockShape::Of(launch)), cooperates_(Cooperates(launch)), analyzer_(analyzer) {
    Require(shape_.threads() <= gpu.max_threads, "a block has ", shape_.threads(), " threads, but the target allows ",
            gpu.max_threads);
    Check(launch, {});
    Require(shared_bytes_ <= gpu.shared_bytes, "a block takes ", shared_bytes_,
            " bytes of shared memory, but the target has ", gpu.shared_bytes);
  }

  const absl::Status& status() const { return status_; }

 private:
  // Where a statement stands.
  struct Context {
    std::array<const For*, 3> threads = {};
    const For* warp = nullptr;
    int depth = 0;              // How many axes are bound.
    bool is_whole_warp = true;  // Whether each thread that comes here brings its warp.
    bool is_whole_block = true;
  };

  template <class... Pieces>
  void Require(bool holds, const Pieces&... problem) {
    if (!holds && status_.ok()) status_ = Error(problem...);
  }

  // Whether threads may see different values. `varying` has the variables that do.
  static bool Varies(const Expr& expr, const absl::flat_hash_set<const void*>& varying) {
    return Contains(expr, [&](const Expr& part) {
      const auto* load = part.As<Load>();
      return load != nullptr ? load->buffer->scope == Scope::kLocal || IsSpreadOverThreads(load->buffer)
                             : varying.contains(part.address());
    });
  }

  Context Under(const Expr& condition, Context context) const {
    context.is_whole_block &= !Varies(condition, in_block_);
    context.is_whole_warp &= !Varies(condition, in_warp_);
    return context;
  }

  Context Inside(const For& loop, Context context) {
    analyzer_.BindLoop(loop.var, loop.extent);
    if (!IsWithinBlock(loop)) return Under(loop.extent, context);
    Require(loop.extent.AsInt().has_value(), "the loop `", loop.var.name(),
            "` is over threads, so its extent must be a constant");
    const int64_t extent = loop.extent.AsInt().value_or(0);
    in_block_.insert(loop.var.address());
    if (IsOverWarps(loop)) {
      Require(gpu_.has_shuffles && shape_.threads() % kWarpSize == 0 && context.depth == 0, "the loop `",
              loop.var.name(),
              "` is over warps, which needs whole warps, a target that has them, and no loop over threads around it");
      context.warp = &loop;
      context.is_whole_block &= extent * kWarpSize == shape_.threads();
      ++context.depth;
      return context;
    }
    Require(context.warp == nullptr, "the loop `", loop.var.name(),
            "` is over the threads of the block, so it cannot be inside one over warps");
    const int dimension = *ThreadDimension(loop);
    in_warp_.insert(loop.var.address());
    context.depth += std::exchange(context.threads[dimension], &loop) == nullptr ? 1 : 0;
    context.is_whole_block &= extent == shape_.extents[dimension];
    context.is_whole_warp &= extent == shape_.extents[dimension];
    return context;
  }

  void Check(const Stmt& stmt, Context context) {
    const auto* loop = stmt.As<For>();
    if (loop != nullptr && TileInstruction::Marks(*loop)) return CheckInstruction(*loop, context);
    ForEachChild(stmt, [](const Stmt& /*child*/) {}, [&](const Expr& expr) { Check(expr, context); });
    stmt.Visit(Overloaded{
        [&](const For& node) { context = Inside(node, context); },
        [&](const If& branch) { context = Under(branch.condition, context); },
        [&](const Bind& bind) {
          analyzer_.BindValue(bind.var, bind.value);
          for (auto* varying : {&in_block_, &in_warp_}) {
            if (Varies(bind.value, *varying)) varying->insert(bind.var.address());
          }
        },
        [&](const Allocate& allocate) { CheckAllocation(allocate.buffer, context); },
        [&](const Store& store) { CheckStore(store, context); },
        [&](const Assert& check) { CheckMayFail(check.details.size()); },
        [&](const Barrier& /*barrier*/) {
          Require(context.is_whole_block, "threads share memory under a condition that only some of them meet");
        },
        [](const auto& /*other*/) {},
    });
    // Under `if thread == 0`, simplifying may have put 0 for the thread.
    const auto check_part = [&](const Stmt& part) {
      const auto* branch = stmt.As<If>();
      const Expr known = branch == nullptr                ? Expr(true)
                         : part.SameAs(branch->then_case) ? branch->condition
                                                          : Not(branch->condition);
      const arith::Analyzer::Assumption assumption(analyzer_, known);
      Check(part, context);
    };
    ForEachChild(stmt, check_part, [](const Expr& /*expr*/) {});
  }

  void Check(const Expr& expr, const Context& context) {
    Require(!expr.dtype().is_vector(), "`", expr, "` is a vector; on a GPU, write a vectorized loop instead");
    if (expr.dtype() == kFloat64 && !gpu_.has_float64 && status_.ok()) {
      status_ = absl::UnimplementedError("it computes in float64, which the target lacks");
    }
    if (const auto* check = expr.As<Checked>()) CheckMayFail(check->details.size());
    if (const auto* load = expr.As<Load>()) {
      const std::optional<int64_t> mask = ShuffleMask(*load);
      Require(!load->mask, "`", expr, "` has a mask; on a GPU, write a condition instead");
      Require(!mask || (gpu_.has_shuffles && context.is_whole_warp && *mask > 0 && *mask < kWarpSize), "`", expr,
              "` is another thread's, which only a whole warp can read, and only from within itself");
      CheckOwner(load->buffer, mask ? std::vector{load->indices[0].As<Binary>()->a} : load->indices, context);
    }
    const auto* choice = expr.As<IfThenElse>();
    const Context inner = choice != nullptr ? Under(choice->condition, context) : context;
    ForEachChild(expr, [&](const Expr& child) { Check(child, inner); });
  }

  void CheckMayFail(size_t details) {
    Require(!cooperates_, "its threads work together, so none can stop at a failed check");
    Require(details <= ffi::DeviceStatus::kMostDetails, "a check reports more than ", ffi::DeviceStatus::kMostDetails,
            " values");
  }

  void CheckAllocation(const Buffer& buffer, const Context& context) {
    const std::optional<int64_t> size = Product(buffer->shape).AsInt();
    Require(size >= 0, "the size of `", buffer->name, "` is not a constant, and is not known before the kernel starts");
    depths_[buffer] = context.depth;
    if (!(size >= 0)) return;
    Require(buffer->scope != Scope::kThread || (context.depth == 0 && buffer.rank() > 0), "`", buffer->name,
            "` is spread over threads, so it needs an axis for them, and must be allocated outside their loops");
    if (buffer->scope == Scope::kShared) shared_bytes_ += SharedBytes(buffer);
    Require(buffer->scope != Scope::kLocal || *size <= kMostLocalBytes / buffer->dtype.bytes(), "each thread's `",
            buffer->name, "` has ", *size, " elements, which take more than ", kMostLocalBytes, " bytes");
  }

  void CheckStore(const Store& store, const Context& context) {
    Require(!store.mask, "a store to `", store.buffer->name, "` has a mask; on a GPU, write a condition instead");
    CheckOwner(store.buffer, store.indices, context);
    Require(store.buffer->scope != Scope::kLocal || depths_[store.buffer] == context.depth, "threads write `",
            store.buffer->name, "`, which outlives their loop; give it the scope \"shared\", or allocate it inside");
    const auto is_stored = [&](const Expr& part) {
      return part.Is<Load>() && part.As<Load>()->buffer == store.buffer && ShuffleMask(*part.As<Load>());
    };
    Require(!Contains(store.value, is_stored), "threads read `", store.buffer->name,
            "` from each other while they write it");
  }

  bool Counts(const For* loop, const Expr& index) const {
    return loop != nullptr && analyzer_.CanProveEqual(index, loop->var);
  }

  void CheckOwner(const Buffer& buffer, const std::vector<Expr>& indices, const Context& context) {
    Require(buffer->scope != Scope::kFragment, "`", buffer->name,
            "` is a fragment, which only tensorized loops can touch");
    if (buffer->scope != Scope::kThread || indices.empty()) return;
    Require(Counts(context.threads[0], indices[0]) && shape_.threads() == shape_.extents[0], "`", buffer->name, "[",
            indices[0],
            ", ...]` is not the running thread's own, as what is in the scope \"thread\" must be, with all threads "
            "along x; use \"shared\"");
  }

  void CheckInstruction(const For& loop, const Context& context) {
    const absl::StatusOr<TileInstruction> instruction = TileInstruction::Of(loop, gpu_.matrices, analyzer_);
    Require(instruction.ok(), instruction.status().message());
    Require(context.warp != nullptr && context.depth == 1 && context.is_whole_warp, "the tensorized loop `",
            loop.var.name(), "` must be run by whole warps: inside a loop over \"", kWarpAxis,
            "\", and outside any over threads");
    if (!status_.ok()) return;
    for (const auto& [buffer, tile] : instruction->fragments) {
      Require(depths_[buffer] > 0 || (tile.size() > 2 && Counts(context.warp, tile[0])), "the first index of `",
              buffer->name, "` must be that of the warp");
    }
  }

  const GpuModel& gpu_;
  BlockShape shape_;
  bool cooperates_;
  arith::Analyzer analyzer_;
  absl::flat_hash_set<const void*> in_block_, in_warp_;  // The variables that differ among its threads.
  absl::flat_hash_map<Buffer, int> depths_;
  int64_t shared_bytes_ = 0;
  absl::Status status_;
};

}  // namespace

int64_t SharedBytes(const Buffer& buffer) {
  constexpr int64_t kVector = ffi::kDeviceVectorBytes;
  const int64_t size = std::clamp<int64_t>(Product(buffer->shape).AsInt().value_or(0), 1, int64_t{1} << 40);
  return (size * buffer->dtype.bytes() + kVector - 1) / kVector * kVector;
}

bool Cooperates(const Stmt& launch) {
  bool found = false;
  Walk(launch,
       [&](const Stmt& stmt) { found |= stmt.Is<Barrier>() || (stmt.Is<For>() && IsOverWarps(*stmt.As<For>())); });
  WalkExprs(launch, [&](const Expr& expr) { found |= expr.Is<Load>() && ShuffleMask(*expr.As<Load>()); });
  return found;
}

absl::Status CheckLaunches(const PrimFunc& kernel, const GpuModel& gpu) {
  arith::Analyzer analyzer = AnalyzerFor(kernel);
  for (const Stmt& stmt : Statements(kernel.body)) {
    absl::Status status;
    if (const auto* bind = stmt.As<Bind>(); bind != nullptr && !ReadsData(bind->value)) {
      analyzer.BindValue(bind->var, bind->value);
    } else if (stmt.Is<For>() && IsOverBlocks(*stmt.As<For>())) {
      status = Checker(stmt, gpu, analyzer).status();
      status.Update(CheckSharing(stmt));
    } else if (const auto* allocate = stmt.As<Allocate>()) {
      status = Error("it allocates `", allocate->buffer->name, "` for all its launches, which only its caller can do");
    } else {
      status = Error("a statement is not a loop over blocks; `bind-threads` must come first");
    }
    KILN_RETURN_IF_ERROR(WithContext(status, "the kernel `", kernel.name, "` cannot run on the GPU"));
  }
  return absl::OkStatus();
}

}  // namespace kiln::tir::gpu
