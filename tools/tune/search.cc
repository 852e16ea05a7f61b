#include "tools/tune/search.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <utility>

#include "tools/tune/cost_model.h"

namespace kiln::tune {
namespace {

constexpr int kDraws = 256;
constexpr size_t kParents = 4;
constexpr size_t kLeastToLearnFrom = 12;
constexpr size_t kUnrankedOneIn = 4;
// Slower ones all count as this slow, so that the trees are spent on telling the good ones apart.
constexpr double kMostSlowdown = 3;

}  // namespace

std::optional<int64_t> Pins::ValueOf(std::string_view decision) const {
  const auto pin = values_.find(std::string(NameIn(decision)));
  return pin != values_.end() ? std::optional(pin->second) : std::nullopt;
}

bool Pins::Allow(const tir::DecisionValues& decisions, const tir::DecisionValues& own) const {
  const auto is_as_pinned = [&](const auto& made) { return ValueOf(made.first).value_or(made.second) == made.second; };
  const auto is_lost = [&](const auto& made) { return ValueOf(made.first) && !decisions.contains(made.first); };
  return std::ranges::all_of(decisions, is_as_pinned) && std::ranges::none_of(own, is_lost);
}

void Search::LearnOptions(const std::map<std::string, std::set<int64_t>>& options) {
  for (const auto& [name, values] : options) options_[name].insert(values.begin(), values.end());
}

void Search::Observe(const tir::DecisionValues& decisions, std::optional<double> time) {
  const Observation observation = {decisions, time.value_or(INFINITY)};
  observations_.insert(std::ranges::upper_bound(observations_, observation.time, {}, &Observation::time), observation);
  Dismiss(decisions);
}

std::vector<tir::DecisionValues> Search::Propose() {
  random_.discard(observations_.size());  // Or a resumed search would draw what the last one did.
  std::vector<tir::DecisionValues> proposals;
  std::set<tir::DecisionValues> drawn;
  for (int draw = 0; draw < kDraws && !options_.empty(); ++draw) {
    const bool has_parent = !observations_.empty() && Below(4) > 0;
    tir::DecisionValues next =
        has_parent ? Mutate(observations_[Below(std::min(kParents, observations_.size()))].decisions) : AtRandom();
    for (const auto& [name, values] : options_) {
      if (const std::optional<int64_t> pinned = pins_.ValueOf(name)) next[name] = *pinned;
    }
    if (!seen_.contains(next) && drawn.insert(next).second) proposals.push_back(std::move(next));
  }
  Rank(proposals);
  for (size_t i = kUnrankedOneIn - 1; i < proposals.size(); i += kUnrankedOneIn) {
    std::swap(proposals[i], proposals[i + Below(proposals.size() - i)]);
  }
  return proposals;
}

tir::DecisionValues Search::AtRandom() {
  tir::DecisionValues decisions;
  for (const auto& [name, values] : options_) {
    if (!leans_on_rules_ || Below(2) == 0) decisions[name] = *std::next(values.begin(), Below(values.size()));
  }
  return decisions;
}

tir::DecisionValues Search::Mutate(tir::DecisionValues decisions) {
  do {
    const auto& [name, values] = *std::next(options_.begin(), Below(options_.size()));
    if (leans_on_rules_ && Below(4) == 0) {
      // What was best beside the old value of another decision may not be beside its new one.
      decisions.erase(name);
    } else {
      decisions[name] = *std::next(values.begin(), Below(values.size()));
    }
  } while (Below(2) == 0);
  return decisions;
}

std::vector<float> Search::FeaturesOf(const tir::DecisionValues& decisions) const {
  std::vector<float> features;
  for (const auto& [name, values] : options_) {
    const auto made = decisions.find(name);
    features.push_back(made != decisions.end() ? static_cast<float>(made->second) : NAN);
  }
  return features;
}

void Search::Rank(std::vector<tir::DecisionValues>& proposals) const {
  if (observations_.size() < kLeastToLearnFrom || proposals.empty()) return;
  Features known, unknown;
  std::vector<float> labels;
  for (const auto& [decisions, time] : observations_) {
    known.push_back(FeaturesOf(decisions));
    labels.push_back(std::log(std::fmin(time / observations_.front().time, kMostSlowdown)));
  }
  for (const tir::DecisionValues& proposal : proposals) unknown.push_back(FeaturesOf(proposal));
  const absl::StatusOr<std::vector<float>> guesses = Predict(known, labels, unknown);
  if (!guesses.ok()) return;
  std::vector<size_t> order(proposals.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) { return (*guesses)[i]; });
  std::vector<tir::DecisionValues> ranked;
  for (const size_t i : order) ranked.push_back(std::move(proposals[i]));
  proposals = std::move(ranked);
}

}  // namespace kiln::tune
