#pragma once

// The rules, with the decisions that a tuner has chosen.

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "ir/target/target.h"
#include "tir/ir/stmt.h"
#include "tools/driver/tuning_records.h"

namespace kiln::driver {

// As records have them.
std::string DigestOf(const tir::PrimFunc& kernel);
std::string DigestOfSchedules(const tir::PrimFunc& by_rules, const tir::PrimFunc& tuned);

class TunedRules {
 public:
  // Of the choices for one kernel and target, the latest holds, in whatever order they come.
  void Add(const std::vector<TuningRecord>& records);

  // Null if there is none, or it was withdrawn.
  const TuningRecord* ChoiceFor(const std::string& kernel, const std::string& target) const;

  // Threads may share it. A choice is stale, and skipped, if either of the two schedules that it compared has changed.
  tir::PrimFunc Schedule(const tir::PrimFunc& kernel, const Target& target);

  // Once all kernels are scheduled.
  std::vector<TuningRecord> Applied() const;
  std::vector<std::string> Warnings() const;

 private:
  using Key = std::pair<std::string, std::string>;

  std::map<Key, TuningRecord> choices_;

  std::mutex mutex_;
  std::set<Key> applied_;
  std::set<std::string> stale_names_, targets_;
};

}  // namespace kiln::driver
