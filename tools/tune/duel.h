#pragma once

// Two builds of a model that take turns on one device, so that whatever disturbs one disturbs the other.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/tune/bench.h"

namespace kiln::tune {

// Milliseconds, round by round.
struct Rounds {
  double before() const;  // The medians.
  double after() const;
  double speedup() const;  // The median of the rounds' own.

  // Whether the second was the faster by more than `margin` in three rounds of four.
  bool ShowGain(double margin) const;

  std::vector<double> first, second;
};

struct Duel {
  Rounds whole;  // The sum of the kernels.
  std::map<std::string, Rounds> kernels;
};

// Adds rounds, whose samples are each `number` runs.
absl::Status Fight(run::Runner& first, run::Runner& second, int rounds, int64_t number, Duel& duel);

}  // namespace kiln::tune
