#pragma once

// The choices that the rules make for one kernel. Left alone, each goes by the rule's own model of the machine; a tuner
// asks for others. Every option is legal, so decisions change only the speed and the order of sums.

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/types/span.h"

namespace kiln::tir {

// By names such as "contraction0.rows", which tuning records store.
using DecisionValues = std::map<std::string, int64_t>;

class Decisions {
 public:
  // A rule takes the option that is nearest to what is wanted, since earlier decisions shape later options.
  explicit Decisions(DecisionValues wanted = {}) : wanted_(std::move(wanted)) {}

  // Later decisions belong to one more use of this rule.
  void Begin(std::string_view rule);

  int64_t Choose(std::string_view name, int64_t own, std::set<int64_t> options);
  bool ChooseWhether(std::string_view name, bool own) { return Choose(name, own, {0, 1}) != 0; }

  // The index of one of `plans`, which are ranked with the rule's own first and have a value for each name.
  size_t Pick(absl::Span<const std::string_view> names, const std::vector<std::vector<int64_t>>& plans);

  // Of those that had more than one option.
  const DecisionValues& made() const { return made_; }
  const std::map<std::string, std::set<int64_t>>& options() const { return options_; }

 private:
  DecisionValues wanted_, made_;
  std::map<std::string, std::set<int64_t>> options_;
  std::map<std::string, int> uses_;
  std::string prefix_;
};

}  // namespace kiln::tir
