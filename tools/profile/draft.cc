#include "tools/profile/draft.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/str_join.h"

namespace kiln::profile {

std::string Listed(const Numbers& numbers) { return absl::StrCat("[", absl::StrJoin(numbers, ", "), "]"); }

Numbers Joined(const std::vector<Numbers>& lists) {
  Numbers all;
  for (const Numbers& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

Numbers Range(int64_t first, int64_t end) {
  Numbers numbers(std::max<int64_t>(end - first, 0));
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

Draft::Draft(Settings& settings) : dtype_(settings.OneOf("dtype", {"float32", "float16", "bfloat16", "float64"})) {}

void Draft::ReadBackward(Settings& settings, bool has_weights) {
  backward_ =
      has_weights ? settings.OneOf("backward", {"no", "data", "weights"}) : settings.OneOf("backward", {"no", "data"});
}

void Draft::ReadWeights(Settings& settings) {
  // Training changes them with each step.
  const std::string kind =
      backward_ == "no" ? settings.OneOf("weights", {"constant", "input"}) : settings.OneOf("weights", {"input"});
  has_constant_weights_ = kind == "constant";
}

std::string Draft::Parameter(std::vector<std::string>& names, const Numbers& shape) {
  names.push_back(absl::StrCat(&names == &inputs_ ? "input_" : "weight_", names.size()));
  parameters_.push_back(absl::StrCat(names.back(), ": R.Tensor(", Listed(shape), ", \"", dtype_, "\")"));
  return names.back();
}

std::string Draft::Define(std::string_view expression) {
  std::string name = absl::StrCat("value_", lines_.size());
  lines_.push_back(absl::StrCat("    ", name, " = ", expression, "\n"));
  return name;
}

std::string Draft::Transposed(const std::string& value, const Numbers& axes) {
  return axes == Range(0, std::ssize(axes)) ? value : Let("R.permute_dims(", value, ", axes=", Listed(axes), ")");
}

std::vector<std::string> Draft::ReadEpilogue(Settings& settings) {
  std::vector<std::string> steps =
      settings.AnyOf("epilogue", {"bias", "add", "multiply", "bilinear", "relu", "gelu", "layer_norm", "reduce"});
  settings.Require(steps.empty() || std::find(steps.begin(), steps.end() - 1, "reduce") == steps.end() - 1,
                   "reduce must end the epilogue");
  return steps;
}

std::string Draft::WithEpilogue(std::string value, const Numbers& shape, const std::vector<std::string>& steps) {
  const Numbers channels = {shape.back()};
  for (const std::string& step : steps) {
    if (step == "bias") value = Let(value, " + ", Weight(channels));
    if (step == "add") value = Let(value, " + ", Input(shape));
    if (step == "multiply") value = Let(value, " * ", Input(shape));
    if (step == "bilinear") value = Let(value, " * 1.5 + ", Input(shape), " * 0.5");
    if (step == "relu" || step == "gelu") value = Let("R.nn.", step, "(", value, ")");
    if (step == "layer_norm") {
      const std::string scale = Weight(channels), bias = Weight(channels);
      value = Let("R.nn.layer_norm(", value, ", ", scale, ", ", bias, ", axes=-1)");
    }
    if (step == "reduce") {
      Return(value);
      Return(Let("R.mean(", value, ", axis=-1)"));
      value = Let("R.mean(", value, " * ", value, ", axis=-1)");
    }
  }
  return value;
}

std::string Draft::Script() const {
  return absl::StrCat("@R.function\ndef main(", absl::StrJoin(parameters_, ", "), "):\n", absl::StrJoin(lines_, ""),
                      "    return ", absl::StrJoin(results_, ", "), "\n");
}

std::vector<std::string> Draft::Constants() const {
  return has_constant_weights_ ? weights_ : std::vector<std::string>();
}

std::vector<std::string> Draft::Variables() const {
  if (backward_ == "no") return {};
  return backward_ == "data" ? std::vector{inputs_[0]} : weights_;
}

}  // namespace kiln::profile
