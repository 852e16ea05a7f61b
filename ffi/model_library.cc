#include "ffi/model_library.h"

#include "ffi/bundle.h"

namespace kiln::ffi {

std::optional<Result<Metadata>> ReadModelLibrary(std::string_view file) {
  const std::optional<std::string_view> member = FindMember(file, kModelLibraryMember);
  if (!member) return std::nullopt;
  Result<Metadata> model = DecodeMetadata(*member);
  if (!model.ok()) return model;
  if (model->entries.size() != 1 || model->attachments.empty() || model->attachments[0].name != kFingerprintAttachment)
    return Error{kKilnArtifactError, "its description of the model is damaged"};
  return model;
}

}  // namespace kiln::ffi
