#include "relax/transform/outline.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "ir/expr/visit.h"
#include "relax/op/table.h"

namespace kiln::relax {
namespace {

class Outliner {
 public:
  explicit Outliner(const Builder& graph) : graph_(graph) {}

  std::optional<Outlined> Run(const std::vector<const Binding*>& bindings) {
    const Values arguments = ArgumentsOf(bindings);
    AddSymbols(arguments);
    for (const Value& argument : arguments) {
      TensorType type = argument.type();
      for (Expr& extent : type.shape) extent = Translate(extent);
      copies_[argument] = function_.params.emplace_back(absl::StrCat("x", function_.params.size()), std::move(type));
    }
    for (const Binding* binding : bindings) {
      if (!Copy(*binding)) return std::nullopt;
    }
    for (const Value& output : bindings.back()->outputs) {
      function_.results.push_back({absl::StrCat("y", function_.results.size()), copies_.at(output)});
    }
    return Outlined{std::move(function_), arguments};
  }

 private:
  bool StaysInside(const Value& value) const {
    const Array* constant = graph_.ConstantOf(value);
    return constant != nullptr && constant->size() == 1;
  }

  Values ArgumentsOf(const std::vector<const Binding*>& bindings) const {
    Values arguments;
    absl::flat_hash_set<Value> known;
    for (const Binding* binding : bindings) {
      for (const Value& input : binding->inputs) {
        if (known.insert(input).second && !StaysInside(input)) arguments.push_back(input);
      }
      known.insert(binding->outputs.begin(), binding->outputs.end());
    }
    return arguments;
  }

  void AddSymbols(const Values& arguments) {
    Shape extents;
    for (const Value& argument : arguments)
      extents.insert(extents.end(), argument.shape().begin(), argument.shape().end());
    for (const Expr& extent : extents) {
      if (extent.Is<Variable>() && !Knows(Var::Of(extent))) AddSymbol(Var::Of(extent), extent);
    }
    for (const Expr& extent : extents) {
      if (KnowsAll(FreeVars(extent)) || stand_ins_.contains(extent)) continue;
      const Var stand_in(absl::StrCat("size", stand_ins_.size()));
      stand_ins_.emplace(extent, stand_in);
      AddSymbol(stand_in, extent);
    }
  }

  void AddSymbol(const Var& var, const Expr& extent) {
    arith::Bounds bounds = graph_.analyzer().BoundsOf(extent);
    bounds.min = std::max<int64_t>(bounds.min.value_or(0), 0);
    function_.symbols.push_back({var, bounds});
    analyzer_.BindSize(var, bounds);
  }

  bool Knows(const Var& var) const {
    return std::ranges::any_of(function_.symbols, [&](const Symbol& symbol) { return symbol.var == var; });
  }

  bool KnowsAll(const std::vector<Var>& vars) const {
    return std::ranges::all_of(vars, [&](const Var& var) { return Knows(var); });
  }

  Expr Translate(const Expr& expr) const {
    if (const auto found = stand_ins_.find(expr); found != stand_ins_.end()) return found->second;
    return MapChildren(expr, [&](const Expr& child) { return Translate(child); });
  }

  bool Copy(const Binding& binding) {
    Binding copy = {binding.op, {}, {}, binding.sources};
    for (const Value& input : binding.inputs) {
      if (!copies_.contains(input) && !Copy(*graph_.Producer(input))) return false;
      copy.inputs.push_back(copies_.at(input));
    }
    ValueTypes types = ValueTypesOf(binding.outputs);
    if (!stand_ins_.empty() && !Retype(copy, types)) return false;
    for (size_t i = 0; i < types.size(); ++i) {
      copies_[binding.outputs[i]] = copy.outputs.emplace_back(binding.outputs[i]->name, types[i]);
    }
    return KnowsAll(SymbolsUsed(function_.bindings.emplace_back(std::move(copy))));
  }

  // Simplified extents need not show an argument's any more, so they are inferred anew. The graph has the checks.
  bool Retype(Binding& copy, ValueTypes& types) const {
    copy.op = MapExprs(copy.op, [&](const Expr& expr) { return Translate(expr); });
    std::vector<Check> checks;
    InferContext context(analyzer_, checks);
    absl::StatusOr<ValueTypes> inferred = copy.op.Infer(ValueTypesOf(copy.inputs), context);
    if (!inferred.ok()) return false;
    types = *std::move(inferred);
    for (ValueType& type : types) {
      for (Expr& extent : type.tensor.shape) extent = analyzer_.Simplify(extent);
    }
    return true;
  }

  const Builder& graph_;
  Function function_ = {.name = "main"};
  arith::Analyzer analyzer_;
  absl::flat_hash_map<Expr, Var> stand_ins_;
  absl::flat_hash_map<Value, Value> copies_;
};

}  // namespace

std::optional<Outlined> Outline(const Builder& graph, const std::vector<const Binding*>& bindings) {
  return Outliner(graph).Run(bindings);
}

}  // namespace kiln::relax
