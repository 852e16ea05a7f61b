#pragma once

// A kernel that is fast alone may be slow in its model, where its weights come from main memory and its inputs from
// another core. So the best trials are measured again in place, and then all winners together.

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "tools/driver/tuning_records.h"
#include "tools/tune/duel.h"

namespace kiln::tune {

inline constexpr size_t kHeats = 4;
inline constexpr int kRoundsOfHeat = 8;
inline constexpr int kRoundsOfFinal = 16;

using Choices = std::vector<driver::TuningRecord>;

// Holds the model with `choices` against the rules' build. FailedPrecondition means that an output differs, and Aborted
// that it did not build, crashed or hung. Any other error is not the choices' fault.
using Challenge = absl::FunctionRef<absl::StatusOr<Duel>(const Choices& choices, int rounds)>;

struct Finals {
  std::map<std::string, driver::TuningRecord> winners;  // By the kernel's name, with their times in the model.
  std::optional<Duel> duel;                             // The last, if there are winners.
  Choices slower;                                       // Than the rules' own.
  Choices culprits;                                     // With their verdicts and errors.
  std::vector<std::string> notes;
};

// Each list has at most kHeats schedules of one kernel.
absl::StatusOr<Finals> HoldFinals(const std::vector<Choices>& finalists, Challenge challenge);

}  // namespace kiln::tune
