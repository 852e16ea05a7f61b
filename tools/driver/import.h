#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "ffi/metadata.h"
#include "ir/module/module.h"
#include "relax/frontend/import_options.h"
#include "relax/ir/evaluate.h"

namespace kiln::driver {

bool IsScript(const std::string& model_path);
bool IsFolder(const std::string& model_path);

// Reads a model of any kind. The graph functions of the module are its entries, in order. `attachments`, if it is
// given, gets the files that are to travel with them.
absl::StatusOr<Module> ImportModel(const std::string& model_path, const relax::ImportOptions& options,
                                   relax::Evaluator& evaluator, std::vector<ffi::Attachment>* attachments = nullptr);

}  // namespace kiln::driver
