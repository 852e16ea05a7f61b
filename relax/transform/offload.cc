#include "relax/transform/offload.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "ir/expr/print.h"
#include "ir/node/status.h"
#include "relax/ir/core_ops.h"
#include "relax/ir/host_ops.h"
#include "relax/ir/region.h"
#include "relax/ir/rewrite.h"
#include "relax/pattern/match.h"
#include "relax/transform/outline.h"

namespace kiln::relax {
namespace {

// The positions of a match's operators, in order. The last is its root.
using Group = std::vector<int>;

// Calls out cannot take these.
bool HasNarrowElements(const Values& values) {
  return std::ranges::any_of(values, [](const Value& value) { return value.dtype().bits < 8; });
}

// Sweeps one function from its end, so that a match takes its operators before any smaller one inside it can.
class Partitioner {
 public:
  Partitioner(const Function& function, const BackEnd& back_end)
      : function_(function), back_end_(back_end), graph_(function), is_taken_(function.bindings.size()) {
    for (const Binding& binding : function.bindings) graph_.Append(binding);
  }

  absl::StatusOr<Function> Run() {
    std::vector<Binding> bindings;
    for (int root = static_cast<int>(function_.bindings.size()) - 1; root >= 0; --root) {
      if (!is_taken_[root]) bindings.push_back(TakeMatchAt(root).value_or(function_.bindings[root]));
      KILN_RETURN_IF_ERROR(status_);
    }
    std::ranges::reverse(bindings);
    return RemoveDeadBindings(
        {function_.name, function_.params, function_.symbols, std::move(bindings), function_.results});
  }

 private:
  std::optional<Binding> TakeMatchAt(int root) {
    std::optional<Binding> call;
    FindGroup(root, back_end_.patterns.size(), [&](size_t pattern, const Group& group) {
      if (!YieldsToEarlier(pattern, group)) call = CallFor(pattern, group);
      if (!call) return false;
      for (const int position : group) is_taken_[position] = true;
      return true;
    });
    return call;
  }

  // Whether the back end wants an earlier pattern's match that ends inside `group` and starts outside it.
  bool YieldsToEarlier(size_t pattern, const Group& group) {
    return std::any_of(group.begin(), group.end() - 1, [&](int inner) {
      return FindGroup(inner, pattern, [&](size_t earlier, const Group& rival) {
        return !std::ranges::includes(group, rival) && !YieldsToEarlier(earlier, rival) && CallFor(earlier, rival);
      });
    });
  }

  // Offers `accept` what the first `patterns` match at `root`, until it takes one.
  bool FindGroup(int root, size_t patterns, absl::FunctionRef<bool(size_t, const Group&)> accept) const {
    for (size_t i = 0; i < patterns; ++i) {
      const auto offer = [&](const Match& match) {
        const Group group = GroupOf(match);
        return CanLeave(group) && accept(i, group);
      };
      if (FindMatch(back_end_.patterns[i].pattern, graph_, function_.bindings[root], offer)) return true;
    }
    return false;
  }

  Group GroupOf(const Match& match) const {
    const Graph& graph = graph_.original();
    Group group;
    for (const Binding* binding : match.bindings()) {
      if (!binding->op.Is<Constant>()) group.push_back(graph.IndexOf(*graph.Producer(binding->outputs[0])));
    }
    std::ranges::sort(group);
    group.erase(std::ranges::unique(group).begin(), group.end());
    return group;
  }

  // Only the root's outputs are used elsewhere, so no operator here can belong to a match that is taken already.
  bool CanLeave(const Group& group) const {
    absl::flat_hash_map<Value, int> uses;
    for (const int position : group) {
      for (const Value& input : function_.bindings[position].inputs) ++uses[input];
    }
    const auto stays_inside = [&](const Value& value) { return uses[value] == graph_.original().UseCount(value); };
    return !group.empty() && std::ranges::all_of(group, [&](int position) {
      const Binding& binding = function_.bindings[position];
      if (binding.op.is_host() || binding.op.Is<CallTir>()) return false;
      return position == group.back() || std::ranges::all_of(binding.outputs, stays_inside);
    });
  }

  // Nothing if the back end declines, or has failed.
  const std::optional<Binding>& CallFor(size_t pattern, const Group& group) {
    const auto [known, is_new] = calls_.try_emplace({pattern, group});
    if (!is_new || !status_.ok()) return known->second;
    const std::string& name = back_end_.patterns[pattern].name;
    absl::StatusOr<std::optional<Binding>> call = Generate(name, group);
    status_ = WithContext(call.status(), Describe(function_.bindings[group[0]]), ": the back end `", back_end_.name,
                          "` failed on its pattern `", name, "`");
    if (call.ok()) known->second = *std::move(call);
    return known->second;
  }

  absl::StatusOr<std::optional<Binding>> Generate(const std::string& pattern, const Group& group) const {
    std::vector<const Binding*> bindings;
    for (const int position : group) bindings.push_back(&function_.bindings[position]);
    const Values& outputs = bindings.back()->outputs;
    std::optional<Outlined> outlined = Outline(graph_, bindings);
    if (!outlined || HasNarrowElements(outlined->arguments) || HasNarrowElements(outputs)) return std::nullopt;

    Composite composite = {pattern, std::move(outlined->function), {}};
    for (const Value& argument : outlined->arguments)
      composite.is_constant.push_back(graph_.ConstantOf(argument) != nullptr);
    KILN_ASSIGN_OR_RETURN(const std::optional<std::string> code, back_end_.generate(composite));
    if (!code) return std::nullopt;
    if (code->find('\0') != std::string::npos) return Error("its code holds a null character");
    const CallPacked call = {absl::StrCat(back_end_.name, ":", *code), {}, TypesOf(outputs)};
    return Binding{call, outlined->arguments, outputs, SourcesOf(bindings)};
  }

  static std::vector<std::string> SourcesOf(const std::vector<const Binding*>& bindings) {
    std::vector<std::string> sources;
    absl::flat_hash_set<std::string_view> seen;
    for (const Binding* binding : bindings) {
      for (const std::string& source : binding->sources) {
        if (seen.insert(source).second) sources.push_back(source);
      }
    }
    return sources;
  }

  const Function& function_;
  const BackEnd& back_end_;
  Rewriter graph_;  // Holds all of the function, unchanged, for patterns to look at.
  std::vector<bool> is_taken_;
  absl::flat_hash_map<std::pair<size_t, Group>, std::optional<Binding>> calls_;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<Module> Offload(Module module, const BackEnd& back_end) {
  if (back_end.name.empty() || back_end.name.find_first_of(std::string_view(":\0", 2)) != std::string::npos) {
    return Error("a back end needs a name without a colon or a null character, not ", QuoteString(back_end.name));
  }
  if (!back_end.generate) return Error("the back end `", back_end.name, "` has no function that generates code");
  const auto partition = [&](Function function) {
    // A call out has an effect, so nothing would drop one that took the place of dead operators.
    const Function live = RemoveDeadBindings(std::move(function));
    return Partitioner(live, back_end).Run();
  };
  for (Function* function : module.AllMutable<Function>()) {
    if (std::ranges::any_of(function->bindings, [](const Binding& binding) { return !binding.places.empty(); })) {
      return Error("offloading must come before `plan-memory`: the memory of `", function->name,
                   "` is planned already");
    }
    KILN_ASSIGN_OR_RETURN(*function, TransformWithRegions(std::move(*function), partition));
  }
  return module;
}

}  // namespace kiln::relax
