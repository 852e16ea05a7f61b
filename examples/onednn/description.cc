#include "examples/onednn/description.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <sstream>

namespace kiln::onednn {
namespace {

constexpr std::array<std::string_view, 4> kActivations = {"identity", "relu", "gelu", "gelu_tanh"};

}  // namespace

std::string Write(const Description& description) {
  std::string code = description.axes.empty() ? "v1 matmul" : "v1 conv";
  code += description.has_bias ? " bias " : " no_bias ";
  code += kActivations.at(static_cast<size_t>(description.activation));
  if (!description.axes.empty()) code += " groups " + std::to_string(description.groups);
  for (const Axis& axis : description.axes) {
    code += " stride " + std::to_string(axis.stride) + " dilation " + std::to_string(axis.dilation);
    code += " pad " + std::to_string(axis.pad_before) + " " + std::to_string(axis.pad_after);
  }
  return code;
}

std::optional<Description> Read(std::string_view code) {
  std::istringstream words{std::string(code)};
  std::string word, bias, activation;
  words >> word >> word >> bias >> activation;
  const auto* known = std::ranges::find(kActivations, activation);
  if (known == kActivations.end()) return std::nullopt;

  Description description;
  description.has_bias = bias == "bias";
  description.activation = static_cast<Activation>(known - kActivations.begin());
  words >> word >> description.groups;
  for (Axis a; words >> word >> a.stride >> word >> a.dilation >> word >> a.pad_before >> a.pad_after;) {
    description.axes.push_back(a);
  }
  // Writing it again checks the version and every word that was skipped.
  if (Write(description) != code || description.groups < 1 || std::ssize(description.axes) > kMostAxes)
    return std::nullopt;
  return description;
}

}  // namespace kiln::onednn
