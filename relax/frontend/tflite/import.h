#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "relax/frontend/file_summary.h"
#include "relax/frontend/import_options.h"
#include "relax/ir/evaluate.h"
#include "relax/ir/function.h"

namespace kiln::relax {

// By its suffix, or else by the identifier in it.
bool IsTflite(const std::string& path);

// Integer results are those of LiteRT's reference kernels, bit for bit. An input has its stored shape, unless the
// options resize an axis that the model leaves open.
absl::StatusOr<Function> ImportTflite(const std::string& path, const ImportOptions& options, Evaluator& evaluator);

absl::StatusOr<FileSummary> SummarizeTflite(const std::string& path);

}  // namespace kiln::relax
