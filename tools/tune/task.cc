#include "tools/tune/task.h"

#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "arith/analyzer.h"
#include "ir/expr/visit.h"
#include "relax/ir/builder.h"
#include "relax/ir/core_ops.h"
#include "tir/script/dialect.h"

namespace kiln::tune {
namespace {

class Extractor {
 public:
  Extractor(const relax::Function& entry, absl::Span<const run::Value> inputs) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Array* array = inputs[i].array();
      const Shape& shape = entry.params[i].shape();
      for (size_t axis = 0; array != nullptr && axis < shape.size() && axis < array->shape().size(); ++axis) {
        for (const relax::Symbol& symbol : entry.symbols) {
          if (shape[axis] == symbol.var) symbols_[symbol.var] = array->shape()[axis];
        }
      }
    }
    ForEachBinding(entry, [&](const relax::Binding& binding) {
      if (const auto* constant = binding.op.As<relax::Constant>()) constants_[binding.outputs[0]] = constant->value;
    });
  }

  std::optional<Task> TaskOf(const tir::PrimFunc& kernel, const relax::Binding& binding) const {
    relax::CallTir call = *binding.op.As<relax::CallTir>();
    const std::optional<std::vector<int64_t>> sizes = Evaluate(call.scalars);
    if (!sizes || HasFlag(kernel, tir::kIsScheduled)) return std::nullopt;
    call.scalars = relax::ShapeOf(*sizes);
    for (relax::TensorType& type : call.outputs) {
      if (!MakeStatic(type)) return std::nullopt;
    }

    relax::Builder builder(kernel.name == "main" ? "caller" : "main");
    relax::Values arguments;
    for (const relax::Value& input : binding.inputs) {
      relax::TensorType type = input.type();
      if (input.is_state() || input.is_container() || !MakeStatic(type)) return std::nullopt;
      const bool is_weight = kernel.params[arguments.size()]->scope == Scope::kConstant && constants_.contains(input);
      arguments.push_back(is_weight ? builder.EmitConstant(constants_.at(input))
                                    : builder.AddParam(absl::StrCat("input_", arguments.size()), type));
    }
    const absl::StatusOr<relax::Values> outputs = builder.EmitAll(call, arguments);
    if (!outputs.ok()) return std::nullopt;
    std::vector<relax::Result> results;
    for (const relax::Value& output : *outputs) results.push_back({absl::StrCat("output_", results.size()), output});
    return Task{kernel, *sizes, builder.Finish(std::move(results))};
  }

 private:
  std::optional<std::vector<int64_t>> Evaluate(Shape exprs) const {
    for (Expr& expr : exprs) expr = arith::Analyzer().Simplify(Substitute(expr, symbols_));
    return relax::StaticShape(exprs);
  }

  bool MakeStatic(relax::TensorType& type) const {
    const std::optional<std::vector<int64_t>> extents = Evaluate(type.shape);
    if (extents) type.shape = relax::ShapeOf(*extents);
    return extents.has_value();
  }

  VarMap symbols_;
  absl::flat_hash_map<relax::Value, Array> constants_;
};

}  // namespace

Module Task::ModuleWith(tir::PrimFunc scheduled) const {
  tir::Flag(scheduled, tir::kIsScheduled);
  Module module;
  module.Put(std::move(scheduled));
  module.Put(caller);
  return module;
}

std::vector<Task> ExtractTasks(const Module& module, const std::string& entry, absl::Span<const run::Value> inputs) {
  const relax::Function& function = *module.Find<relax::Function>(entry);
  const Extractor extractor(function, inputs);
  std::vector<Task> tasks;
  absl::flat_hash_set<std::string> taken;
  for (const relax::Function* other : module.All<relax::Function>()) {
    ForEachBinding(*other, [&](const relax::Binding& binding) {
      if (other != &function && binding.op.Is<relax::CallTir>()) taken.insert(binding.op.As<relax::CallTir>()->kernel);
    });
  }
  ForEachBinding(function, [&](const relax::Binding& binding) {
    const auto* call = binding.op.As<relax::CallTir>();
    if (call == nullptr || taken.contains(call->kernel)) return;
    if (std::optional<Task> task = extractor.TaskOf(*module.Find<tir::PrimFunc>(call->kernel), binding)) {
      tasks.push_back(*std::move(task));
      taken.insert(call->kernel);
    }
  });
  return tasks;
}

}  // namespace kiln::tune
