#pragma once

// The operations that `kiln profile` knows.

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "relax/ir/function.h"

namespace kiln::profile {

struct Operation {
  // With random weights as its constants.
  absl::StatusOr<relax::Function> WithWeights() const;

  std::string description;  // Its name and all its settings.
  relax::Function graph;
  std::vector<std::string> constants;  // Among the graph's parameters.
};

absl::StatusOr<Operation> MakeOperation(std::string_view name, absl::Span<const std::string> words);

std::vector<std::string_view> OperationNames();

// A line for each, with its settings.
std::string DescribeOperations();

}  // namespace kiln::profile
