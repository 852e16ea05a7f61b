#include "runtime/harness/harness.h"

#include <algorithm>
#include <numeric>

namespace kiln::runtime {

Timing Summarize(std::vector<double> milliseconds) {
  std::ranges::sort(milliseconds);
  const size_t count = milliseconds.size();
  const double mean = std::reduce(milliseconds.begin(), milliseconds.end()) / count;
  double squares = 0;
  for (const double sample : milliseconds) squares += (sample - mean) * (sample - mean);
  return {
      .median = std::midpoint(milliseconds[(count - 1) / 2], milliseconds[count / 2]),
      .mean = mean,
      .min = milliseconds.front(),
      .max = milliseconds.back(),
      .standard_deviation = __builtin_elementwise_sqrt(squares / count),  // Unlike std::sqrt, it needs no libm.
  };
}

ffi::Result<Timing> Harness::Time(Sampling sampling) {
  const ffi::Result<std::vector<int64_t>> samples = Sample(sampling);
  if (!samples.ok()) return samples.error();
  std::vector<double> milliseconds;
  for (const int64_t nanoseconds : *samples) milliseconds.push_back(nanoseconds / 1e6 / sampling.number);
  return Summarize(std::move(milliseconds));
}

const ffi::EntryInfo* FindEntry(const ffi::Metadata& metadata, const std::string& target, const std::string& entry) {
  const auto level = std::ranges::find(metadata.higher_levels, target, &ffi::Level::target);
  const std::vector<ffi::EntryInfo>& entries =
      level != metadata.higher_levels.end() ? level->entries : metadata.entries;
  const auto found = std::ranges::find(entries, entry, &ffi::EntryInfo::name);
  return found != entries.end() ? &*found : nullptr;
}

}  // namespace kiln::runtime
