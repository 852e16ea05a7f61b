#include "relax/gradient/gradient.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "ir/node/status.h"
#include "relax/gradient/rules.h"
#include "relax/op/detach.h"

namespace kiln::relax {
namespace {

using ValueSet = absl::flat_hash_set<Value>;

constexpr int kMostAxes = 32;  // A rule may need twice as many.

bool IsFloatTensor(const Value& value) {
  return !value.is_container() && !value.is_state() && value.dtype().is_float();
}
bool IsDiscrete(const Value& value) { return value.dtype().is_integer() || value.dtype().is_bool(); }

absl::StatusOr<Value> FindParameter(const Function& function, const std::string& name) {
  const auto found = std::ranges::find_if(function.params, [&](const Value& param) { return param->name == name; });
  if (found == function.params.end()) {
    return Error("it has no parameter `", name, "`; its floats are: ", absl::StrJoin(FloatParameters(function), ", "));
  }
  if (!IsFloatTensor(*found)) return Error("`", name, "` is ", found->value_type(), ", not a tensor of floats");
  return *found;
}

bool Carries(const Binding& binding, size_t input, const ValueSet& dependants) {
  return dependants.contains(binding.inputs[input]) && !(input == 0 && binding.op.Is<Detach>());
}

// The values that change smoothly with `parameters`, if only by way of state.
ValueSet FindDependants(const Function& function, const Values& parameters) {
  ValueSet dependants(parameters.begin(), parameters.end());
  for (const Binding& binding : function.bindings) {
    bool depends = false;
    for (size_t i = 0; i < binding.inputs.size(); ++i) depends |= Carries(binding, i, dependants);
    if (!depends) continue;
    for (const Value& input : binding.inputs) {
      if (input.is_state()) dependants.insert(input);
    }
    for (const Value& output : binding.outputs) {
      if (!IsDiscrete(output)) dependants.insert(output);
    }
  }
  return dependants;
}

absl::StatusOr<Term> ShareOfInput(Builder& builder, const Binding& binding, size_t input, const Term& gradient) {
  const auto has_room = [](const Value& value) { return value.rank() <= kMostAxes; };
  if (IsFloatTensor(binding.inputs[input]) && binding.outputs.size() == 1 && IsFloatTensor(gradient.value()) &&
      std::ranges::all_of(binding.inputs, has_room)) {
    Step step = {binding.op, {}, {builder, binding.outputs[0]}, gradient, input};
    for (const Value& value : binding.inputs) step.inputs.emplace_back(builder, value);
    for (const auto family : {ThroughElementwise, ThroughMovement, ThroughReduction, ThroughLinear}) {
      if (const std::optional<Term> share = family(step)) return *share;
    }
  }
  const std::string node = binding.sources.empty() ? "" : absl::StrCat(" in ", Describe(binding));
  return absl::UnimplementedError(absl::StrCat("`", binding.op.name(), "`", node, " has no gradient by its input ",
                                               input, ", of type ", binding.inputs[input].value_type()));
}

std::string NameOfGradient(std::string name, absl::flat_hash_set<std::string>& taken) {
  name += "_grad";
  while (!taken.insert(name).second) name += "_";
  return name;
}

}  // namespace

std::vector<std::string> FloatParameters(const Function& function) {
  std::vector<std::string> names;
  for (const Value& param : function.params) {
    if (IsFloatTensor(param)) names.push_back(param->name);
  }
  return names;
}

absl::StatusOr<Function> Differentiate(const Function& function, const std::vector<std::string>& parameters,
                                       int result) {
  const auto refuse = [&](const absl::Status& why) {
    return WithContext(why, "cannot differentiate `", function.name, "`");
  };
  if (!function.slots.empty()) return refuse(Error("its memory is planned already"));
  if (result < 0 || result >= std::ssize(function.results)) {
    return refuse(Error("it has no result number ", result, ", but ", function.results.size(), " in all"));
  }
  const auto& [name, target] = function.results[result];
  if (!IsFloatTensor(target)) return refuse(Error("`", name, "` is ", target.value_type(), ", not a tensor of floats"));
  if (parameters.empty()) return refuse(Error("there is no parameter to differentiate by"));
  Values variables;
  for (const std::string& parameter : parameters) {
    const absl::StatusOr<Value> variable = FindParameter(function, parameter);
    KILN_RETURN_IF_ERROR(refuse(variable.status()));
    if (std::ranges::count(variables, *variable) > 0) return refuse(Error("`", parameter, "` is named twice"));
    variables.push_back(*variable);
  }

  absl::flat_hash_set<std::string> names;
  for (const Value& param : function.params) names.insert(param->name);
  for (const Result& other : function.results) names.insert(other.name);

  Builder builder(function);
  for (const Binding& binding : function.bindings) builder.Append(binding);
  absl::flat_hash_map<Value, Term> gradients;
  gradients.emplace(target, target.rank() == 0
                                ? Term(builder, target).Scalar(1)
                                : Term(builder, builder.AddParam(NameOfGradient(name, names), target.type())));
  const ValueSet dependants = FindDependants(function, variables);
  for (const Binding& binding : std::views::reverse(function.bindings)) {
    const auto output = std::ranges::find_if(binding.outputs, [&](const Value& it) { return gradients.contains(it); });
    if (output == binding.outputs.end()) continue;
    builder.SetSources(binding.sources);
    for (size_t i = 0; i < binding.inputs.size(); ++i) {
      if (!Carries(binding, i, dependants)) continue;
      const absl::StatusOr<Term> share = ShareOfInput(builder, binding, i, gradients.at(*output));
      KILN_RETURN_IF_ERROR(refuse(share.status()));
      const auto [sum, is_first] = gradients.emplace(binding.inputs[i], *share);
      if (!is_first) sum->second = sum->second + *share;
    }
  }

  builder.SetSources({});
  std::vector<Result> results = function.results;
  for (const Value& variable : variables) {
    const Term gradient = gradients.contains(variable) ? gradients.at(variable) : Term(builder, variable).Zeros();
    results.push_back({NameOfGradient(variable->name, names), gradient.value()});
  }
  Function adjoint = builder.Finish(std::move(results));
  adjoint.name += "_adjoint";
  return adjoint;
}

}  // namespace kiln::relax
