#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ffi/metadata.h"
#include "ir/module/module.h"
#include "relax/frontend/import_options.h"

namespace kiln::relax {

struct LanguageModel {
  Module module;  // With the entries of ffi/language_model.h.
  std::vector<ffi::Attachment> attachments;
};

absl::Status CheckLanguageOptions(const LanguageOptions& options);

// Of a folder as transformers' save_pretrained writes it.
absl::StatusOr<LanguageModel> ImportLanguageModel(const std::string& folder, const LanguageOptions& options);

}  // namespace kiln::relax
