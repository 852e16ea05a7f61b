#include "tir/rules/decisions.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/strings/str_cat.h"

namespace kiln::tir {

void Decisions::Begin(std::string_view rule) { prefix_ = absl::StrCat(rule, uses_[std::string(rule)]++, "."); }

int64_t Decisions::Choose(std::string_view name, int64_t own, std::set<int64_t> options) {
  options.insert(own);
  if (options.size() == 1) return own;
  std::string full_name = absl::StrCat(prefix_, name);
  while (made_.contains(full_name)) full_name += "+";
  int64_t value = own;
  if (const auto wanted = wanted_.find(full_name); wanted != wanted_.end()) {
    const auto distance = [&](int64_t option) { return std::abs(static_cast<double>(option) - wanted->second); };
    value = std::ranges::min(options, {}, distance);
  }
  options_[full_name] = std::move(options);
  return made_[full_name] = value;
}

size_t Decisions::Pick(absl::Span<const std::string_view> names, const std::vector<std::vector<int64_t>>& plans) {
  std::vector<size_t> left(plans.size());
  std::iota(left.begin(), left.end(), 0);
  for (size_t i = 0; i < names.size(); ++i) {
    std::set<int64_t> options;
    for (const size_t plan : left) options.insert(plans[plan][i]);
    const int64_t chosen = Choose(names[i], plans[left.front()][i], std::move(options));
    std::erase_if(left, [&](size_t plan) { return plans[plan][i] != chosen; });
  }
  return left.front();
}

}  // namespace kiln::tir
