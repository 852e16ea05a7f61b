#pragma once

#include <string>
#include <vector>

namespace kiln::relax {

// For the folder of a language model, as the user has typed them. Empty is the default.
struct LanguageOptions {
  std::string quantize = {}, group_size = {}, cache_type = {}, shard = {};

  friend bool operator==(const LanguageOptions&, const LanguageOptions&) = default;
};

// What the user asks of any importer. Names are written as tensor_names.h says.
struct ImportOptions {
  std::string input_shapes = {};               // "a:[1,3,224,224] b:[n:1..64,128]"
  std::vector<std::string> output_names = {};  // Take the place of the outputs. What they do not need is left out.
  std::vector<std::string> taps = {};          // Follow the outputs.
  std::vector<std::string> custom_ops = {};    // Each is "domain::Name=kernel.py".
  LanguageOptions language = {};

  bool chooses_outputs() const { return !output_names.empty() || !taps.empty(); }
};

}  // namespace kiln::relax
