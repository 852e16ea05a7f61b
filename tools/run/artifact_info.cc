#include "tools/run/artifact_info.h"

#include <utility>

#include "ffi/artifact.h"
#include "ir/node/status.h"
#include "relax/frontend/foreign_files.h"
#include "runtime/os/mapped_file.h"

namespace kiln::run {

bool IsArtifact(const std::filesystem::path& path) {
  const ffi::Result<runtime::MappedFile> file = runtime::MappedFile::Open(path);
  return path.extension() == ".so" || (file.ok() && ffi::LooksLikeArtifact(file->bytes()));
}

absl::StatusOr<ArtifactInfo> ReadArtifactInfo(const std::filesystem::path& path) {
  const ffi::Result<runtime::MappedFile> file = runtime::MappedFile::Open(path);
  if (!file.ok()) return Error("cannot read ", path.string(), ": ", file.error().message);
  ffi::Result<ffi::Payload> payload = ffi::ParseArtifactAndWeights(file->bytes());
  if (!payload.ok()) {
    if (const auto kind = relax::DescribeForeignBytes(file->bytes())) {
      return Error(path.string(), " is not a Kiln artifact: it is ", *kind);
    }
    return Error("cannot read ", path.string(), ": ", payload.error().message);
  }
  return ArtifactInfo{std::move(payload->metadata), std::ssize(file->bytes())};
}

}  // namespace kiln::run
