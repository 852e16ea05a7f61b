#pragma once

// An evolutionary search over one kernel's decisions. Proposals are cheap and measurements dear, so a model that has
// learnt from the measurements sifts the proposals.

#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "tir/rules/decisions.h"

namespace kiln::tune {

class Search {
 public:
  // Unless it `leans_on_rules`, it leaves no decision that it knows of to their judgement.
  Search(uint64_t seed, bool leans_on_rules) : random_(seed), leans_on_rules_(leans_on_rules) {}

  void LearnOptions(const std::map<std::string, std::set<int64_t>>& options);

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
  std::map<std::string, std::set<int64_t>> options_;
  std::vector<Observation> observations_;  // Fastest first.
  std::set<tir::DecisionValues> seen_;
};

}  // namespace kiln::tune
