#include "tools/tune/duel.h"

#include <algorithm>

#include "ir/node/status.h"
#include "runtime/harness/local_harness.h"

namespace kiln::tune {
namespace {

std::vector<double> Speedups(const Rounds& rounds) {
  std::vector<double> speedups;
  for (size_t i = 0; i < rounds.first.size(); ++i) {
    speedups.push_back(rounds.second[i] > 0 ? rounds.first[i] / rounds.second[i] : 1);
  }
  return speedups;
}

}  // namespace

double Rounds::before() const { return runtime::Summarize(first).median; }
double Rounds::after() const { return runtime::Summarize(second).median; }
double Rounds::speedup() const { return runtime::Summarize(Speedups(*this)).median; }

bool Rounds::ShowGain(double margin) const {
  const auto wins = std::ranges::count_if(Speedups(*this), [&](double speedup) { return speedup > 1 + margin; });
  return 4 * wins >= 3 * std::ssize(first);
}

absl::Status Fight(run::Runner& first, run::Runner& second, int rounds, int64_t number, Duel& duel) {
  for (int round = 0; round < rounds; ++round) {
    KernelTimes times[2];
    for (const int side : {round % 2, 1 - round % 2}) {
      KILN_ASSIGN_OR_RETURN(times[side], TimeKernels(side == 0 ? first : second, {3, number}));
    }
    duel.whole.first.push_back(Total(times[0]));
    duel.whole.second.push_back(Total(times[1]));
    for (const auto& [kernel, milliseconds] : times[0]) {
      duel.kernels[kernel].first.push_back(milliseconds);
      duel.kernels[kernel].second.push_back(times[1][kernel]);
    }
  }
  return absl::OkStatus();
}

}  // namespace kiln::tune
