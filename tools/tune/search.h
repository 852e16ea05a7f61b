#pragma once

// An evolutionary search over one kernel's decisions. Proposals are cheap and measurements dear, so a model that has
// learnt from the measurements sifts the proposals.

#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tir/rules/decisions.h"

namespace kiln::tune {

// Values for all decisions that have these names after their dot, such as "splits".
class Pins {
 public:
  Pins() = default;
  explicit Pins(std::map<std::string, int64_t> values) : values_(std::move(values)) {}

  static std::string_view NameIn(std::string_view decision) { return decision.substr(decision.find('.') + 1); }

  const std::map<std::string, int64_t>& values() const { return values_; }
  std::optional<int64_t> ValueOf(std::string_view decision) const;
  // A decision that the rules make in `own` but not in `decisions` was left no choice, and so is not as pinned.
  bool Allow(const tir::DecisionValues& decisions, const tir::DecisionValues& own) const;

 private:
  std::map<std::string, int64_t> values_;
};

class Search {
 public:
  // Unless it `leans_on_rules`, it leaves no decision that it knows of to their judgement.
  Search(uint64_t seed, bool leans_on_rules, Pins pins = {})
      : random_(seed), leans_on_rules_(leans_on_rules), pins_(std::move(pins)) {}

  void LearnOptions(const std::map<std::string, std::set<int64_t>>& options);
  const std::map<std::string, std::set<int64_t>>& options() const { return options_; }

  // In any unit. With no time, it failed.
  void Observe(const tir::DecisionValues& decisions, std::optional<double> time);

  // The most promising first, with a few at random among them. It is short or empty when little is left to try.
  std::vector<tir::DecisionValues> Propose();

  // So that it is not proposed again.
  void Dismiss(const tir::DecisionValues& decisions) { seen_.insert(decisions); }

 private:
  struct Observation {
    tir::DecisionValues decisions;
    double time;  // Infinite for a failure.
  };

  size_t Below(size_t bound) { return std::uniform_int_distribution<size_t>(0, bound - 1)(random_); }
  tir::DecisionValues AtRandom();
  tir::DecisionValues Mutate(tir::DecisionValues decisions);
  std::vector<float> FeaturesOf(const tir::DecisionValues& decisions) const;
  void Rank(std::vector<tir::DecisionValues>& proposals) const;

  std::mt19937_64 random_;
  bool leans_on_rules_;
  Pins pins_;
  std::map<std::string, std::set<int64_t>> options_;
  std::vector<Observation> observations_;  // Fastest first.
  std::set<tir::DecisionValues> seen_;
};

}  // namespace kiln::tune
