#include "relax/frontend/llm/rotation.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>

#include "ir/node/status.h"

namespace kiln::relax::llm {
namespace {

constexpr int64_t kLargestHead = 1 << 16;
constexpr double kLongestContext = 1 << 28;
constexpr double kTurn = 2 * std::numbers::pi;

// Slows a frequency by `factor`, but for the share `kept` of it.
void Slow(float& frequency, double factor, double kept) {
  frequency = static_cast<float>(frequency * std::lerp(1 / factor, 1.0, std::clamp(kept, 0.0, 1.0)));
}

// Those that made few turns in the original context are slowed, those that made many are kept, and the rest blend.
void ScaleAsLlama3(Rotation& rotation, const Config& scaling, double original) {
  const double few = scaling.Number("low_freq_factor"), many = scaling.Number("high_freq_factor");
  for (float& frequency : rotation.frequencies) {
    const double turns = original * frequency / kTurn;
    Slow(frequency, scaling.Number("factor"), turns >= many ? 1 : turns <= few ? 0 : (turns - few) / (many - few));
  }
}

// The same, but they blend by their index, and all grow a little.
void ScaleAsYarn(Rotation& rotation, const Config& scaling, double original, double base) {
  const double factor = scaling.Number("factor", static_cast<double>(rotation.context) / original);
  const auto pairs = static_cast<double>(rotation.frequencies.size());
  const auto index_of = [&](double turns) { return pairs * std::log(original / (turns * kTurn)) / std::log(base); };
  double first = index_of(scaling.Number("beta_fast", 32)), last = index_of(scaling.Number("beta_slow", 1));
  if (scaling.Flag("truncate", true)) std::tie(first, last) = std::pair(std::floor(first), std::ceil(last));
  first = std::max(first, 0.0);
  last = std::min(last, 2 * pairs - 1);
  for (size_t i = 0; i < rotation.frequencies.size(); ++i)
    Slow(rotation.frequencies[i], factor, 1 - (static_cast<double>(i) - first) / (last == first ? 1e-3 : last - first));

  const auto growth = [&](double weight) { return 1 + 0.1 * weight * std::log(std::max(factor, 1.0)); };
  const bool is_ratio = scaling.Has("mscale") && scaling.Has("mscale_all_dim");
  rotation.amplitude = scaling.Number(
      "attention_factor",
      is_ratio ? growth(scaling.Number("mscale")) / growth(scaling.Number("mscale_all_dim")) : growth(1));
  rotation.context = std::max(rotation.context, static_cast<int64_t>(std::min(factor * original, kLongestContext)));
}

}  // namespace

Rotation Rotation::Of(const Config& config, int64_t head_size, int64_t trained) {
  Rotation rotation = {.context = trained};
  const Config scaling = config.Section(config.Has("rope_scaling") ? "rope_scaling" : "rope_parameters");
  if (head_size % 2 != 0 || head_size > kLargestHead) {
    config.Fail(Error("heads of ", head_size, " features cannot be rotated"));
    return rotation;
  }
  if (scaling.Number("partial_rotary_factor", config.Number("partial_rotary_factor", 1)) != 1)
    config.Fail(absl::UnimplementedError("a `partial_rotary_factor` is not supported"));
  const double base = scaling.Number("rope_theta", config.Number("rope_theta", 10'000));
  // In float32, as transformers has them: their last digit shows at far positions.
  for (int64_t i = 0; i < head_size; i += 2)
    rotation.frequencies.push_back(
        1 / std::pow(static_cast<float>(base), static_cast<float>(i) / static_cast<float>(head_size)));

  constexpr const char* kOriginal = "original_max_position_embeddings";
  const auto original = static_cast<double>(config.Size(kOriginal, scaling.Size(kOriginal, trained)));
  const std::string kind = scaling.Text("rope_type", scaling.Text("type", "default"));
  if (kind == "linear") {
    for (float& frequency : rotation.frequencies) frequency /= static_cast<float>(scaling.Number("factor"));
  } else if (kind == "llama3") {
    ScaleAsLlama3(rotation, scaling, original);
  } else if (kind == "yarn") {
    ScaleAsYarn(rotation, scaling, original, base);
  } else if (kind != "default" && kind != "dynamic") {  // That one changes nothing within the context.
    config.Fail(absl::UnimplementedError("the RoPE scaling `" + kind +
                                         "` is not supported; linear, dynamic, llama3 and yarn are"));
  }
  return rotation;
}

}  // namespace kiln::relax::llm
