#include "tools/driver/tuned_rules.h"

#include <algorithm>
#include <tuple>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ffi/checksum.h"
#include "tir/ir/visit.h"
#include "tools/driver/pipeline.h"

namespace kiln::driver {

std::string DigestOf(const tir::PrimFunc& kernel) {
  return absl::StrCat(absl::Hex(ffi::Checksum::Of(tir::Fingerprint(kernel)), absl::kZeroPad16));
}

std::string DigestOfSchedules(const tir::PrimFunc& by_rules, const tir::PrimFunc& tuned) {
  return DigestOf(by_rules) + DigestOf(tuned);
}

void TunedRules::Add(const std::vector<TuningRecord>& records) {
  for (const TuningRecord& record : records) {
    if (record.verdict != Verdict::kChosen) continue;
    TuningRecord& latest = choices_.try_emplace({record.kernel, record.target}, record).first->second;
    if (std::tie(record.time, record.decisions) > std::tie(latest.time, latest.decisions)) latest = record;
  }
}

const TuningRecord* TunedRules::ChoiceFor(const std::string& kernel, const std::string& target) const {
  const auto found = choices_.find({kernel, target});
  return found == choices_.end() || found->second.decisions.empty() ? nullptr : &found->second;
}

tir::PrimFunc TunedRules::Schedule(const tir::PrimFunc& kernel, const Target& target) {
  tir::Decisions own;
  tir::PrimFunc by_rules = ScheduleByRules(kernel, target, own);
  if (choices_.empty()) return by_rules;
  const Key key = {DigestOf(kernel), target.ToStringWithCaches()};
  const TuningRecord* choice = ChoiceFor(key.first, key.second);
  tir::Decisions chosen(choice != nullptr ? choice->decisions : tir::DecisionValues());
  tir::PrimFunc tuned = choice != nullptr ? ScheduleByRules(kernel, target, chosen) : by_rules;

  const std::scoped_lock lock(mutex_);
  targets_.insert(key.second);
  if (choice == nullptr) return by_rules;
  if (DigestOfSchedules(by_rules, tuned) != choice->schedule) {
    stale_names_.insert(kernel.name);
    return by_rules;
  }
  applied_.insert(key);
  return tuned;
}

std::vector<TuningRecord> TunedRules::Applied() const {
  std::vector<TuningRecord> records;
  for (const Key& key : applied_) records.push_back(choices_.at(key));
  return records;
}

std::vector<std::string> TunedRules::Warnings() const {
  std::vector<std::string> warnings;
  for (const std::string& name : stale_names_) {
    warnings.push_back(absl::StrCat("the tuning record for `", name,
                                    "` is stale and is skipped, since the rules have changed; tune again"));
  }
  const auto may_be_stale = [&](const auto& choice) {
    const auto& [key, record] = choice;
    return record.compiler != KILN_VERSION && !record.decisions.empty() && targets_.contains(key.second) &&
           !applied_.contains(key);
  };
  if (const auto count = std::ranges::count_if(choices_, may_be_stale)) {
    warnings.push_back(absl::StrCat(
        count, " tuning records of another version of Kiln are not used; if they are for this model, tune again"));
  }
  if (!applied_.empty() || !warnings.empty()) return warnings;
  std::set<std::string> others;
  for (const auto& [key, record] : choices_) {
    if (targets_.contains(key.second)) {
      return {"no tuning record chooses a schedule for this model; tune it with the same shapes and options"};
    }
    others.insert(absl::CHexEscape(key.second));
  }
  if (others.empty()) return {"the tuning records choose no schedule, so all kernels get the rules' own"};
  return {absl::StrCat("no tuning record is for the target `", absl::StrJoin(targets_, "` or `"), "`, only for `",
                       absl::StrJoin(others, "` and `"), "`")};
}

}  // namespace kiln::driver
