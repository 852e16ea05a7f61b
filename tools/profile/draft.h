#pragma once

// An operation as the text of a script's function, one line at a time.

#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tools/profile/settings.h"

namespace kiln::profile {

// "[1, 2]"
std::string Listed(const Numbers& numbers);
Numbers Joined(const std::vector<Numbers>& lists);
Numbers Range(int64_t first, int64_t end);

class Draft {
 public:
  explicit Draft(Settings& settings);

  // The settings that some families have besides `dtype`.
  void ReadBackward(Settings& settings, bool has_weights);
  void ReadWeights(Settings& settings);

  // Each gives the name of a value.
  std::string Input(const Numbers& shape) { return Parameter(inputs_, shape); }
  std::string Weight(const Numbers& shape) { return Parameter(weights_, shape); }
  template <class... Pieces>
  std::string Let(const Pieces&... expression) {
    return Define(absl::StrCat(expression...));
  }
  std::string Transposed(const std::string& value, const Numbers& axes);

  // `shape` is that of the value, whose last axis has its channels.
  std::string WithEpilogue(std::string value, const Numbers& shape, const std::vector<std::string>& steps);
  static std::vector<std::string> ReadEpilogue(Settings& settings);

  void Return(std::string value) { results_.push_back(std::move(value)); }

  std::string Script() const;
  // The parameters that are to be constants, and those whose gradients take the place of the result.
  std::vector<std::string> Constants() const;
  std::vector<std::string> Variables() const;

 private:
  std::string Parameter(std::vector<std::string>& names, const Numbers& shape);
  std::string Define(std::string_view expression);

  std::string dtype_;
  std::string backward_ = "no";
  bool has_constant_weights_ = true;
  std::vector<std::string> inputs_, weights_, parameters_, lines_, results_;
};

}  // namespace kiln::profile
