#include "relax/transform/fold_constants.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "ir/node/status.h"
#include "relax/analysis/folding_budget.h"
#include "relax/ir/core_ops.h"
#include "relax/ir/region.h"
#include "relax/transform/kernels.h"
#include "relax/transform/share_subexpressions.h"
#include "tir/ir/stmt.h"

namespace kiln::relax {
namespace {

// A result is worth storing up to this size, or this many times its inputs: enough to widen bytes into doubles.
constexpr int64_t kAlwaysFoldBytes = int64_t{16} << 20;
constexpr int64_t kMostGrowth = 8;

// The kernel that evaluates a binding whose inputs are constant, or nothing to leave it for run time.
using KernelChooser = absl::FunctionRef<std::optional<tir::PrimFunc>(const Binding&)>;

bool HasStaticOutputs(const Binding& binding) {
  return std::ranges::all_of(binding.outputs, [](const Value& v) { return v.type().StaticBytes().has_value(); });
}

std::vector<int64_t> ExtentsOf(const Value& value) {
  return StaticShape(value.shape()).value_or(std::vector<int64_t>());
}

void MakeConstantIfEmpty(Binding& binding) {
  if (binding.op.is_host() || HasEffect(binding)) return;
  if (binding.outputs.size() != 1 || binding.outputs[0].type().StaticSize() != 0) return;
  binding.op = Constant{Array::Zeros(binding.outputs[0].dtype(), ExtentsOf(binding.outputs[0]))};
  binding.inputs.clear();
}

bool BlowsUp(const Binding& binding) {
  int64_t input_bytes = 0;
  for (const Value& input : binding.inputs) input_bytes += input.type().StaticBytes().value_or(0);
  const int64_t limit = std::max(kAlwaysFoldBytes, kMostGrowth * input_bytes);
  return std::ranges::any_of(binding.outputs, [&](const Value& output) { return output.type().StaticBytes() > limit; });
}

class Folder {
 public:
  Folder(Evaluator& evaluator, KernelChooser choose_kernel, int64_t budget_bytes)
      : evaluator_(evaluator), choose_kernel_(choose_kernel), spare_bytes_(budget_bytes) {}

  absl::StatusOr<Function> Run(Function function) {
    for (const Binding& binding : function.bindings) {
      for (const Value& input : binding.inputs) ++uses_left_[input];
      if (const auto* constant = binding.op.As<Constant>()) spare_bytes_ -= constant->value.bytes();
    }
    for (const Result& result : function.results) ++uses_left_[result.value];

    for (Binding& binding : function.bindings) {
      const absl::Status status = Visit(binding);
      KILN_RETURN_IF_ERROR(WithContext(status, Describe(binding)));
      for (const Value& input : binding.inputs) {
        if (--uses_left_[input] == 0) Forget(input);
      }
      binding = {};
    }
    for (const Result& result : function.results) DefineIfKnown(result.value);
    function.bindings = std::move(kept_);
    return RemoveDeadBindings(std::move(function));
  }

 private:
  struct Known {
    Array array;
    bool is_defined = false;
  };

  absl::Status Visit(const Binding& binding) {
    KILN_ASSIGN_OR_RETURN(const std::vector<Array> arrays, TryEvaluate(binding));
    for (size_t i = 0; i < arrays.size(); ++i) {
      known_[binding.outputs[i]] = {arrays[i].Reshaped(ExtentsOf(binding.outputs[i]))};
      if (!binding.op.Is<Constant>()) spare_bytes_ -= arrays[i].bytes();
    }
    if (arrays.empty()) {
      for (const Value& input : binding.inputs) DefineIfKnown(input);
      kept_.push_back(binding);
    }
    return absl::OkStatus();
  }

  // No arrays if the binding stays.
  absl::StatusOr<std::vector<Array>> TryEvaluate(const Binding& binding) {
    std::vector<Array> none;
    if (const auto* constant = binding.op.As<Constant>()) return std::vector{constant->value};
    if (binding.op.is_host() || !HasStaticOutputs(binding)) return none;
    std::vector<Array> inputs;
    for (const Value& input : binding.inputs) {
      const auto found = known_.find(input);
      if (found == known_.end()) return none;
      inputs.push_back(found->second.array);
    }
    if (binding.op.Is<Reshape>()) return inputs[0].bytes() <= spare_bytes_ ? inputs : none;
    const std::optional<tir::PrimFunc> kernel = choose_kernel_(binding);
    if (!kernel || !kernel->scalars.empty() || BytesToEvaluate(*kernel, inputs.size()) > spare_bytes_) return none;
    return evaluator_.Run(*kernel, inputs);
  }

  // A constant is defined just before its first use at run time, and so not at all if it has none.
  void DefineIfKnown(const Value& value) {
    const auto found = known_.find(value);
    if (found == known_.end() || std::exchange(found->second.is_defined, true)) return;
    kept_.push_back({Constant{found->second.array}, {}, {value}});
  }

  void Forget(const Value& value) {
    const auto entry = known_.extract(value);
    if (entry && !entry.mapped().is_defined) spare_bytes_ += entry.mapped().array.bytes();
  }

  Evaluator& evaluator_;
  KernelChooser choose_kernel_;
  int64_t spare_bytes_;  // The budget, less the arrays that are still needed or that the result will store.
  absl::flat_hash_map<Value, int> uses_left_;
  absl::flat_hash_map<Value, Known> known_;
  std::vector<Binding> kept_;
};

// Entries that share a weight would each pack a copy of it.
class SharingEvaluator : public Evaluator {
 public:
  explicit SharingEvaluator(Evaluator& evaluator) : evaluator_(evaluator) {}

  absl::StatusOr<std::vector<Array>> Run(const tir::PrimFunc& kernel, const std::vector<Array>& inputs) override {
    Question question = {kernel.name, {}};
    for (const Array& input : inputs) question.second.emplace_back(Constant{input});
    if (const auto known = answers_.find(question); known != answers_.end()) return known->second;
    KILN_ASSIGN_OR_RETURN(const std::vector<Array> outputs, evaluator_.Run(kernel, inputs));
    return answers_[question] = outputs;
  }

 private:
  using Question = std::pair<std::string, std::vector<Op>>;

  Evaluator& evaluator_;
  absl::flat_hash_map<Question, std::vector<Array>> answers_;
};

absl::StatusOr<Function> FoldWithin(int64_t budget_bytes, Function function, Evaluator& evaluator) {
  const auto legalize = [](const Binding& binding) -> std::optional<tir::PrimFunc> {
    if (binding.op.Is<CallTir>() || BlowsUp(binding)) return std::nullopt;
    return Legalize(binding.op, TypesOf(binding.inputs), TypesOf(binding.outputs));
  };
  // What one region adds is lost to those after it.
  return TransformWithRegions(std::move(function), [&](Function part) {
    const int64_t before = FoldingBudget::For(part).constant_bytes();
    for (Binding& binding : part.bindings) MakeConstantIfEmpty(binding);
    absl::StatusOr<Function> folded =
        Folder(evaluator, legalize, budget_bytes).Run(RemoveDeadBindings(std::move(part)));
    if (folded.ok()) budget_bytes -= FoldingBudget::For(*folded).constant_bytes() - before;
    return folded;
  });
}

}  // namespace

absl::StatusOr<Function> FoldConstants(Function function, Evaluator& evaluator) {
  const int64_t budget_bytes = FoldingBudget::For(function).bytes();
  return FoldWithin(budget_bytes, std::move(function), evaluator);
}

Pass FoldConstantsPass(Evaluator& evaluator) {
  // Otherwise what one run made would earn the next a larger budget.
  const auto budgets = std::make_shared<absl::flat_hash_map<std::string, int64_t>>();
  const auto fold = [budgets, &evaluator](Module module) -> absl::StatusOr<Module> {
    for (Function* function : module.AllMutable<Function>()) {
      const auto [budget, is_first] = budgets->try_emplace(function->name);
      if (is_first) budget->second = FoldingBudget::For(*function).bytes();
      KILN_ASSIGN_OR_RETURN(*function, FoldWithin(budget->second, std::move(*function), evaluator));
    }
    return module;
  };
  return {"fold-constants", fold};
}

absl::StatusOr<Module> PrepareWeights(Module module, Evaluator& evaluator) {
  const auto find_preparation = [&](const Binding& binding) -> std::optional<tir::PrimFunc> {
    const auto* call = binding.op.As<CallTir>();
    if (call == nullptr) return std::nullopt;
    const tir::PrimFunc& kernel = *module.Find<tir::PrimFunc>(call->kernel);
    return tir::HasFlag(kernel, tir::kPreparesWeights) ? std::optional(kernel) : std::nullopt;
  };
  // Other calls stay apart: equal copies are how equal results get storage of their own.
  const auto is_weight = [&](const Binding& binding) { return binding.op.Is<Constant>() || find_preparation(binding); };
  // Kernels cannot do without their packed weights, and packing only pads what the budget has already allowed.
  constexpr int64_t kUnlimited = std::numeric_limits<int64_t>::max();
  // It keeps the weights as they were, which one entry can do without.
  SharingEvaluator sharing(evaluator);
  Evaluator& chosen = module.All<Function>().size() > 1 ? sharing : evaluator;
  const auto prepare = [&](Function part) {
    part = ShareSubexpressionsIf(part, is_weight);
    return Folder(chosen, find_preparation, kUnlimited).Run(std::move(part));
  };
  for (Function* function : module.AllMutable<Function>()) {
    KILN_ASSIGN_OR_RETURN(*function, TransformWithRegions(std::move(*function), prepare));
  }
  RemoveUncalledKernels(module);
  return module;
}

}  // namespace kiln::relax
