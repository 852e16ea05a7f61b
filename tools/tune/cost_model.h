#pragma once

#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace kiln::tune {

// Rows of equal length. NaN stands for a feature that is missing.
using Features = std::vector<std::vector<float>>;

// XGBoost is opened on the first call, from KILN_XGBOOST, the runfiles, the system's libraries or CONDA_PREFIX.
absl::Status FindCostModel();

// Learns `labels` from `known` with boosted trees, and guesses those of `unknown`.
absl::StatusOr<std::vector<float>> Predict(const Features& known, const std::vector<float>& labels,
                                           const Features& unknown);

}  // namespace kiln::tune
