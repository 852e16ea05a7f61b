#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "relax/frontend/custom_op.h"
#include "relax/frontend/file_summary.h"
#include "relax/frontend/import_options.h"
#include "relax/ir/evaluate.h"
#include "relax/ir/function.h"

namespace kiln::relax {

// The evaluator computes the operands that are best known when compiling, such as shapes and axes, where the model
// derives them from constants. `custom_ops` are those of the options, with their scripts read.
absl::StatusOr<Function> ImportOnnx(const std::string& path, const ImportOptions& options, Evaluator& evaluator,
                                    const std::vector<CustomOp>& custom_ops = {});

absl::StatusOr<FileSummary> SummarizeOnnx(const std::string& path, const std::vector<CustomOp>& custom_ops = {});

}  // namespace kiln::relax
