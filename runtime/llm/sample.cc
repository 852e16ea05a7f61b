#include "runtime/llm/sample.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace kiln::runtime::llm {
namespace {

struct Candidate {
  float weight;  // At first its logit.
  int32_t token;
};

bool IsLikelier(const Candidate& a, const Candidate& b) {
  return a.weight != b.weight ? a.weight > b.weight : a.token < b.token;
}

// SplitMix64's finaliser.
uint64_t Mix(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

double Uniform(uint64_t seed, uint64_t draw) {
  constexpr uint64_t kStride = 0x9E3779B97F4A7C15;
  return static_cast<double>(Mix(Mix(seed + kStride) + (draw + 1) * kStride) >> 11) * 0x1p-53;
}

double TotalOf(const std::vector<Candidate>& candidates) {
  double total = 0;
  for (const Candidate& candidate : candidates) total += candidate.weight;
  return total;
}

void KeepNucleus(std::vector<Candidate>& candidates, double share) {
  const double total = TotalOf(candidates);
  // Even all of these together are within the rest, so they need no sorting.
  const double negligible = total * (1 - share) / static_cast<double>(candidates.size());
  std::erase_if(candidates, [&](const Candidate& candidate) { return candidate.weight < std::min(negligible, 1.0); });
  std::ranges::sort(candidates, IsLikelier);
  size_t count = 0;
  for (double kept = 0; kept < share * total && count < candidates.size(); ++count) kept += candidates[count].weight;
  candidates.resize(count);
}

ffi::MaybeError Check(const KilnLlmSampling& sampling) {
  if (!std::isfinite(sampling.temperature) || sampling.temperature < 0)
    return ffi::Error{kKilnValueError, "the temperature must be a number that is not negative"};
  if (sampling.top_k < 0) return ffi::Error{kKilnValueError, "top_k cannot be negative"};
  if (sampling.top_p >= 0 && sampling.top_p <= 1) return std::nullopt;
  return ffi::Error{kKilnValueError, "top_p must be from 0 to 1"};
}

}  // namespace

ffi::Result<int32_t> Sample(std::span<const float> logits, const KilnLlmSampling& sampling, uint64_t draw) {
  if (ffi::MaybeError error = Check(sampling)) return *error;
  Candidate best = {-INFINITY, 0};
  for (int32_t token = 0; token < std::ssize(logits); ++token) {
    if (logits[token] <= best.weight) continue;
    best = {logits[token], token};
    if (std::isnan(best.weight)) break;
  }
  if (!std::isfinite(best.weight)) return ffi::Error{kKilnValueError, "the logits have a NaN, or no finite maximum"};
  if (sampling.temperature == 0) return best.token;

  std::vector<Candidate> candidates(logits.size());
  for (int32_t token = 0; token < std::ssize(logits); ++token) candidates[token] = {logits[token], token};
  if (sampling.top_k > 0 && sampling.top_k < std::ssize(candidates)) {
    std::ranges::partial_sort(candidates, candidates.begin() + sampling.top_k, IsLikelier);
    candidates.resize(sampling.top_k);
  }
  for (Candidate& candidate : candidates)
    candidate.weight = static_cast<float>(std::exp((candidate.weight - best.weight) / sampling.temperature));
  if (sampling.top_p > 0 && sampling.top_p < 1) KeepNucleus(candidates, sampling.top_p);
  double left = Uniform(sampling.seed, draw) * TotalOf(candidates);
  for (const Candidate& candidate : candidates) {
    left -= candidate.weight;
    if (left < 0) return candidate.token;
  }
  return best.token;
}

}  // namespace kiln::runtime::llm
