#include "relax/analysis/fusion_groups.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <ranges>
#include <set>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "relax/analysis/chains.h"
#include "relax/analysis/remap.h"
#include "relax/ir/core_ops.h"
#include "relax/ir/graph.h"
#include "relax/op/conv.h"
#include "relax/op/elementwise.h"
#include "relax/op/integer_products.h"
#include "relax/op/movement.h"

namespace kiln::relax {
namespace {

// Scheduling inlines a group into a few expressions, which must stay of a modest size.
constexpr size_t kMostMembers = 24;
constexpr size_t kLongestOperandChain = 8;

bool IsAnchor(FusionKind kind) {
  return kind == FusionKind::kMatmul || kind == FusionKind::kWindow || kind == FusionKind::kReduction;
}

// Any other transpose would scatter a tile's vectors, which is slower than a pass of its own.
bool KeepsLastAxis(const Op& op) {
  const auto* transpose = op.As<Transpose>();
  return transpose != nullptr && !transpose->axes.empty() && transpose->axes.back() == std::ssize(transpose->axes) - 1;
}

class Grouper {
 public:
  explicit Grouper(const Function& function)
      : function_(function), graph_(function), analyzer_(AnalyzerFor(function)) {}

  // Anchors pick their epilogues first, since those gain most. All else joins its users, from the results backward.
  std::vector<FusionGroup> Run(bool joins_chains) && {
    for (const Binding& binding : function_.bindings) {
      if (IsAnchor(binding.op.fusion())) StartGroup(WithEpilogue(binding));
    }
    for (const Result& result : function_.results) Store(result.value);
    for (const Binding& binding : std::views::reverse(function_.bindings)) Place(binding);

    PutInOrder();
    if (joins_chains) JoinChains(graph_, groups_);
    PutInOrder();
    return std::move(groups_);
  }

 private:
  // What the users of a value, as far as they are placed, allow its producer.
  struct Demand {
    std::optional<size_t> group;  // Where they all are. Nothing if the value must be stored.
    bool is_repeated = false;     // An element may be read many times.
    bool feeds_reduction = false;
  };

  void PutInOrder() {
    std::erase(groups_, FusionGroup());
    for (FusionGroup& group : groups_) {
      std::ranges::sort(group);
      group.erase(std::ranges::unique(group).begin(), group.end());
    }
    std::ranges::sort(groups_, {}, [](const FusionGroup& group) { return group.back(); });
  }

  size_t StartGroup(FusionGroup members) {
    for (const Binding* member : members) group_of_[member] = groups_.size();
    groups_.push_back(std::move(members));
    return groups_.size() - 1;
  }

  // The longest run of elementwise users in which the last one alone is needed elsewhere.
  FusionGroup WithEpilogue(const Binding& anchor) const {
    FusionGroup members = {&anchor};
    if (anchor.outputs.size() != 1) return members;
    const Shape& shape = anchor.outputs[0].shape();
    size_t closed = 1;
    std::set<const Binding*> waiting;
    while (true) {
      const Value& last = members.back()->outputs[0];
      if (waiting.empty()) closed = members.size();
      if (graph_.IsResult(last) || members.size() == kMostMembers) break;
      waiting.insert(graph_.Consumers(last).begin(), graph_.Consumers(last).end());
      if (waiting.empty()) break;
      const Binding* next = waiting.extract(waiting.begin()).value();
      if (group_of_.contains(next) || next->outputs.size() != 1) break;
      if (KeepsLastAxis(next->op) && waiting.empty() && anchor.op.fusion() != FusionKind::kReduction) {
        members.push_back(next);
        return members;
      }
      if (next->op.fusion() != FusionKind::kElementwise || next->outputs[0].shape() != shape) break;
      members.push_back(next);
    }
    members.resize(closed);
    const Value& last = members.back()->outputs[0];
    if (graph_.UseCount(last) == 1 && !graph_.IsResult(last) && WidensAsItReads(*graph_.Consumers(last)[0]))
      members.resize(closed - std::min(WideningOf(last).size(), closed - 1));
    return members;
  }

  static bool WidensAsItReads(const Binding& user) {
    const FusionKind kind = user.op.fusion();
    return kind == FusionKind::kElementwise || kind == FusionKind::kReduction ||
           (kind == FusionKind::kWindow && user.inputs.size() == 1);
  }

  // The steps that make `value` of narrower integers and of numbers alone, from the last back. None if it is not so.
  FusionGroup WideningOf(const Value& value) const {
    const auto is_number = [&](const Value& input) {
      return graph_.ConstantOf(input) && input.type().StaticSize() == 1;
    };
    FusionGroup steps;
    for (const Binding* step = graph_.Producer(value); step != nullptr; step = graph_.Producer(step->inputs[0])) {
      if (step->op.fusion() != FusionKind::kElementwise || group_of_.contains(step) ||
          steps.size() == kLongestOperandChain ||
          !std::all_of(step->inputs.begin() + 1, step->inputs.end(), is_number)) {
        break;
      }
      steps.push_back(step);
      const DType from = step->inputs[0].dtype();
      if (step->op.Is<AsType>() && from.is_integer() && from.bits <= 16)
        return from.bits < value.dtype().bits ? steps : FusionGroup();
    }
    return {};
  }

  void Place(const Binding& binding) {
    if (const auto placed = group_of_.find(&binding); placed != group_of_.end()) {
      DemandAroundAnchor(binding, placed->second);
      return;
    }
    const auto is_demanded = [&](const Value& output) { return demands_.contains(output); };
    if (std::ranges::none_of(binding.outputs, is_demanded) && binding.symbols.empty() && !HasEffect(binding)) return;

    Demand demand = IsInlinable(binding) ? demands_.at(binding.outputs[0]) : Demand{};
    if (demand.group && CanJoin(binding, demand) && groups_[*demand.group].size() < kMostMembers) {
      groups_[*demand.group].push_back(&binding);
    } else {
      demand = {StartGroup({&binding})};
    }
    for (const Value& input : binding.inputs) {
      if (IsInlinable(binding)) {
        Demand of_input = demand;
        of_input.is_repeated |= !ReadsEachElementOnce(binding, input);
        Add(input, of_input);
      } else {
        Store(input);
      }
    }
  }

  static bool IsInlinable(const Binding& binding) {
    return binding.op.fusion() != FusionKind::kOpaque && !binding.op.Is<Reshape>() && binding.outputs.size() == 1;
  }

  static bool CanJoin(const Binding& binding, const Demand& demand) {
    // A reduction wants its rows contiguous.
    if (!IsInlinable(binding) || (demand.feeds_reduction && binding.op.Is<Transpose>())) return false;
    return !demand.is_repeated || binding.op.fusion() == FusionKind::kRemap;
  }

  static bool ReadsEachElementOnce(const Binding& binding, const Value& input) {
    if (binding.op.Is<Transpose>() || binding.op.Is<Slice>()) return true;
    return binding.op.fusion() == FusionKind::kElementwise && input.shape() == binding.outputs[0].shape();
  }

  void DemandAroundAnchor(const Binding& member, size_t group) {
    const FusionKind kind = member.op.fusion();
    for (const Value& input : member.inputs) {
      const bool is_data = &input == member.inputs.data();
      const auto* conv = member.op.As<Conv>();
      if (kind == FusionKind::kMatmul || (is_data && conv != nullptr && conv->SuitsPlanes(input.shape()))) {
        Store(AbsorbRemaps(input, groups_[group]));
      } else if (kind == FusionKind::kReduction && is_data) {
        Add(input, {.group = group, .feeds_reduction = true});
      } else if (const FusionGroup steps = WideningOf(input); !steps.empty() && WidensAsItReads(member)) {
        groups_[group].insert(groups_[group].end(), steps.begin(), steps.end());
        for (const Binding* step : steps) {
          for (const Value& operand : absl::MakeConstSpan(step->inputs).subspan(step == steps.back() ? 0 : 1))
            Store(operand);
        }
      } else {
        Store(input);
      }
    }
  }

  // Copies into `group` the remaps that lead to `operand`, as far back as its address stays affine. Returns the value
  // that they start from.
  Value AbsorbRemaps(const Value& operand, FusionGroup& group) const {
    Remapping remapping(operand, analyzer_);
    FusionGroup chain;
    size_t absorbed = 0;
    for (const Binding* remap = graph_.Producer(operand); remap != nullptr; remap = graph_.Producer(remap->inputs[0])) {
      if (remap->op.fusion() != FusionKind::kRemap || group_of_.contains(remap)) break;
      if (chain.size() == kLongestOperandChain || !remapping.StepBack(*remap)) break;
      chain.push_back(remap);
      if (!remap->op.Is<Reshape>() && remapping.IsAffine()) absorbed = chain.size();
    }
    chain.resize(absorbed);
    group.insert(group.end(), chain.begin(), chain.end());
    return chain.empty() ? operand : chain.back()->inputs[0];
  }

  void Store(const Value& value) { demands_[value] = {}; }

  void Add(const Value& value, const Demand& demand) {
    Demand& all = demands_.try_emplace(value, demand).first->second;
    if (all.group != demand.group) all.group = std::nullopt;
    all.is_repeated |= demand.is_repeated;
    all.feeds_reduction |= demand.feeds_reduction;
  }

  const Function& function_;
  Graph graph_;
  arith::Analyzer analyzer_;
  std::vector<FusionGroup> groups_;
  absl::flat_hash_map<const Binding*, size_t> group_of_;  // Of anchors, their epilogues and the ends of other groups.
  absl::flat_hash_map<Value, Demand> demands_;
};

}  // namespace

std::vector<FusionGroup> FindFusionGroups(const Function& function, bool joins_chains) {
  return Grouper(function).Run(joins_chains);
}

}  // namespace kiln::relax
