#include "relax/transform/plan_memory.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "ffi/abi.h"
#include "ir/expr/build.h"
#include "ir/expr/visit.h"
#include "ir/node/status.h"
#include "relax/analysis/lifetimes.h"
#include "relax/ir/core_ops.h"
#include "relax/ir/host_ops.h"

namespace kiln::relax {
namespace {

// Hands out slots, preferring the one freed last, which is the likeliest to be in the cache.
class SlotPool {
 public:
  explicit SlotPool(const arith::Analyzer& analyzer) : analyzer_(analyzer) {}

  int Take(const TensorType& type) {
    const Expr bytes = analyzer_.Simplify(type.bytes());
    std::optional<int> slot = TakeFree([&](const Sizes& sizes) { return Fits(bytes, sizes) && !Wastes(bytes, sizes); });
    if (slot) return *slot;
    slot = TakeFree([&](const Sizes& sizes) { return sizes.size() < kMostSizes && !Wastes(bytes, sizes); });
    if (!slot) {
      slots_.push_back({bytes});
      return static_cast<int>(slots_.size()) - 1;
    }
    std::erase_if(slots_[*slot], [&](const Expr& size) { return AtMost(size, bytes); });
    slots_[*slot].push_back(bytes);
    return *slot;
  }

  void Release(int slot) { free_.push_back(slot); }

  std::vector<Expr> SlotBytes() const {
    std::vector<Expr> all;
    for (const Sizes& sizes : slots_) {
      Expr& largest = all.emplace_back(sizes[0]);
      for (size_t i = 1; i < sizes.size(); ++i) largest = Max(largest, sizes[i]);
    }
    return all;
  }

 private:
  // Sizes in bytes of which none is known to be the largest.
  using Sizes = std::vector<Expr>;

  static constexpr size_t kMostSizes = 6;
  static constexpr int kMostCandidates = 32;

  // A far smaller tensor is often a long-lived one, such as a mask, and would keep the slot from better use.
  static constexpr int kMostWaste = 16;

  std::optional<int> TakeFree(absl::FunctionRef<bool(const Sizes&)> is_suitable) {
    const auto oldest = free_.end() - std::min<ptrdiff_t>(std::ssize(free_), kMostCandidates);
    for (auto candidate = free_.end(); candidate != oldest;) {
      const int slot = *--candidate;
      if (!is_suitable(slots_[slot])) continue;
      free_.erase(candidate);
      return slot;
    }
    return std::nullopt;
  }

  bool Fits(const Expr& bytes, const Sizes& sizes) {
    return std::ranges::any_of(sizes, [&](const Expr& size) { return AtMost(bytes, size); });
  }

  bool Wastes(const Expr& bytes, const Sizes& sizes) {
    constexpr int64_t kHuge = int64_t{1} << 56;
    return bytes.AsInt().value_or(0) < kHuge && Fits(bytes * kMostWaste + 1, sizes);
  }

  bool AtMost(const Expr& a, const Expr& b) {
    if (a.AsInt() && b.AsInt()) return a.AsInt() <= b.AsInt();
    const auto [entry, is_new] = proofs_.try_emplace({a, b});
    if (is_new) entry->second = a == b || analyzer_.CanProve(a <= b);
    return entry->second;
  }

  arith::Analyzer analyzer_;
  std::vector<Sizes> slots_;
  std::vector<int> free_;  // The latest is last.
  absl::flat_hash_map<std::pair<Expr, Expr>, bool> proofs_;
};

// Reading state needs no copy unless the state is written while the tensor is needed, or the tensor is a result.
void ViewStateWhereSafe(Function& function) {
  const Lifetimes lifetimes(function);
  const int end = static_cast<int>(function.bindings.size());
  absl::flat_hash_map<Value, int> next_write;
  for (int i = end - 1; i >= 0; --i) {
    Binding& binding = function.bindings[i];
    if (binding.op.Is<ReadState>()) {
      const int limit = next_write.try_emplace(binding.inputs[0], end).first->second;
      if (lifetimes.LastUse(binding.outputs[0]) < limit) binding.op = ReadState{.is_view = true};
      continue;
    }
    for (const Value& input : binding.inputs) {
      if (input.is_state()) next_write[input] = i;
    }
  }
}

class Planner {
 public:
  static absl::Status Plan(Function& function, WeightLayout& weights) {
    ViewStateWhereSafe(function);
    return Planner(function, weights).Run();
  }

 private:
  Planner(Function& function, WeightLayout& weights)
      : function_(function), weights_(weights), lifetimes_(function), pool_(AnalyzerFor(function)) {
    for (const Symbol& symbol : function.symbols) initial_symbols_.insert(symbol.var);
  }

  absl::Status Run() {
    int64_t tensors = 0;
    for (int i = 0; i < std::ssize(function_.results); ++i) {
      if (function_.results[i].value.is_container()) continue;
      results_.try_emplace(lifetimes_.OwnerOf(function_.results[i].value), i);
      ++tensors;
    }
    for (int i = 0; i < std::ssize(function_.bindings); ++i) {
      Binding& binding = function_.bindings[i];
      KILN_RETURN_IF_ERROR(PlaceOutputs(binding));
      tensors -= std::ranges::count(binding.places, Place::Kind::kResult, &Place::kind);
      // Only now, since no kernel may write what it reads.
      for (const Value& ended : lifetimes_.EndingAt(i)) {
        if (const auto slot = slots_.extract(ended)) pool_.Release(slot.mapped());
      }
    }
    function_.slots = pool_.SlotBytes();
    return tensors == 0 ? absl::OkStatus()
                        : Error("a result has no storage of its own: `fuse` or `legalize` must come first");
  }

  absl::Status PlaceOutputs(Binding& binding) {
    if (!binding.op.is_host() && !binding.op.Is<Constant>() && !IsView(binding) && !FillsOutputs(binding)) {
      return Error(Describe(binding), " is not legalised");
    }
    binding.places.clear();
    for (const Value& output : binding.outputs) binding.places.push_back(PlaceOf(binding, output));
    for (Function& region : binding.regions) KILN_RETURN_IF_ERROR(Plan(region, weights_));
    return absl::OkStatus();
  }

  Place PlaceOf(const Binding& binding, const Value& output) {
    if (const auto* constant = binding.op.As<Constant>())
      return {Place::Kind::kWeight, weights_.OffsetOf(constant->value)};
    if (IsView(binding)) return {Place::Kind::kView};
    if (output.is_container() || !FillsOutputs(binding)) return {Place::Kind::kBlock};
    if (const auto result = results_.find(output); result != results_.end())
      return {Place::Kind::kResult, result->second};
    const auto is_initial = [&](const Var& var) { return initial_symbols_.contains(var); };
    for (const Expr& extent : output.shape()) {
      if (!std::ranges::all_of(FreeVars(extent), is_initial)) return {Place::Kind::kBlock};
    }
    return {Place::Kind::kSlot, slots_[output] = pool_.Take(output.type())};
  }

  Function& function_;
  WeightLayout& weights_;
  Lifetimes lifetimes_;
  SlotPool pool_;
  absl::flat_hash_set<Var> initial_symbols_;
  absl::flat_hash_map<Value, int> results_, slots_;
};

}  // namespace

int64_t WeightLayout::OffsetOf(const Array& array) {
  constexpr int64_t kAlignment = kKilnAlignment;
  const auto [entry, is_new] = offsets_.try_emplace(Constant{array.Reshaped({array.size()})}, end_);
  if (is_new) end_ += (array.bytes() + kAlignment - 1) / kAlignment * kAlignment;
  return entry->second;
}

absl::StatusOr<Module> PlanMemory(Module module) {
  WeightLayout weights;
  return PlanMemoryWith(weights, std::move(module));
}

absl::StatusOr<Module> PlanMemoryWith(WeightLayout& weights, Module module) {
  for (Function* function : module.AllMutable<Function>()) KILN_RETURN_IF_ERROR(Planner::Plan(*function, weights));
  return module;
}

}  // namespace kiln::relax
