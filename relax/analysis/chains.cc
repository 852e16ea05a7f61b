#include "relax/analysis/chains.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "relax/op/integer_products.h"
#include "relax/op/matmul.h"
#include "relax/op/normalize.h"

namespace kiln::relax {
namespace {

bool IsMatmul(const Binding& binding) { return binding.op.Is<Matmul>(); }
bool IsConv(const Binding& binding) { return ConvOf(binding.op) != nullptr; }

bool IsRowSoftmax(const Binding& binding) {
  return binding.op.Is<Softmax>() && binding.op.As<Softmax>()->axis == binding.outputs[0].rank() - 1;
}

bool IsDepthwise(const Binding& binding) {
  return IsConv(binding) && ConvOf(binding.op)->groups > 1 && binding.inputs[1].shape()[1].AsInt() == 1 &&
         binding.inputs[1].shape()[0].AsInt() == ConvOf(binding.op)->groups;
}

bool IsDenseConv(const Binding& binding) { return IsConv(binding) && ConvOf(binding.op)->groups == 1; }

bool IsPointwise(const Binding& binding) {
  const auto is_one = [](const Expr& extent) { return extent.AsInt() == 1; };
  return IsDenseConv(binding) &&
         std::all_of(binding.inputs[1].shape().begin() + 2, binding.inputs[1].shape().end(), is_one);
}

class Chainer {
 public:
  using Test = bool (*)(const Binding&);

  Chainer(const Graph& graph, std::vector<FusionGroup>& groups)
      : graph_(graph), groups_(groups), next_(groups.size()), is_joined_(groups.size()) {
    for (size_t group = 0; group < groups.size(); ++group) {
      for (const Binding* member : groups[group]) groups_of_[member].push_back(group);
    }
    for (size_t group = 0; group < groups.size(); ++group) next_[group] = OnlyUser(*groups[group].back());
  }

  // Joins each run of groups that hold such operators and are in no chain yet.
  void Join(const std::vector<Test>& links) {
    for (size_t first = 0; first < groups_.size(); ++first) {
      std::vector<size_t> chain;
      for (std::optional<size_t> group = first; group && chain.size() < links.size(); group = next_[*group]) {
        if (is_joined_[*group] || !Continues(*group, links[chain.size()], chain)) break;
        chain.push_back(*group);
      }
      if (chain.size() < links.size()) continue;
      FusionGroup members;
      for (const size_t group : chain) {
        members.insert(members.end(), groups_[group].begin(), groups_[group].end());
        groups_[group].clear();
        is_joined_[group] = true;
      }
      groups_[chain.back()] = std::move(members);
    }
  }

 private:
  std::optional<size_t> OnlyUser(const Binding& producer) const {
    if (producer.outputs.size() != 1 || graph_.IsResult(producer.outputs[0])) return std::nullopt;
    std::optional<size_t> only;
    for (const Binding* consumer : graph_.Consumers(producer.outputs[0])) {
      const auto groups = groups_of_.find(consumer);
      if (groups == groups_of_.end()) return std::nullopt;
      for (const size_t group : groups->second) {
        if (only.value_or(group) != group) return std::nullopt;
        only = group;
      }
    }
    return only;
  }

  // A contraction must take the previous result as its data, and as it is.
  bool Continues(size_t group, Test test, const std::vector<size_t>& chain) const {
    return std::ranges::any_of(groups_[group], [&](const Binding* member) {
      if (!test(*member)) return false;
      if (chain.empty() || member->inputs.size() == 1) return true;
      const Binding& previous = *groups_[chain.back()].back();
      return member->inputs[0] == previous.outputs[0] && graph_.Consumers(previous.outputs[0]).size() == 1;
    });
  }

  const Graph& graph_;
  std::vector<FusionGroup>& groups_;
  absl::flat_hash_map<const Binding*, std::vector<size_t>> groups_of_;
  std::vector<std::optional<size_t>> next_;
  std::vector<bool> is_joined_;
};

}  // namespace

void JoinChains(const Graph& graph, std::vector<FusionGroup>& groups) {
  Chainer chainer(graph, groups);
  chainer.Join({IsMatmul, IsRowSoftmax, IsMatmul});
  chainer.Join({IsDenseConv, IsDepthwise, IsPointwise});
  chainer.Join({IsDepthwise, IsPointwise});
  chainer.Join({IsDenseConv, IsDepthwise});
}

}  // namespace kiln::relax
