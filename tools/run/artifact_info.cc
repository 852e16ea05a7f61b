#include "tools/run/artifact_info.h"

#include <utility>

#include "ffi/artifact.h"
#include "ffi/bundle.h"
#include "ffi/model_library.h"
#include "ffi/weights_pack.h"
#include "ir/node/status.h"
#include "relax/frontend/foreign_files.h"
#include "runtime/os/mapped_file.h"

namespace kiln::run {

std::vector<std::string> ArtifactInfo::GpuImages() const {
  std::vector<std::string> names;
  if (!gpu || gpu->modules.empty()) return names;
  for (const ffi::DeviceImage& image : gpu->modules[0].images) names.push_back(image.architecture);
  return names;
}

bool IsArtifact(const std::filesystem::path& path) {
  const ffi::Result<runtime::MappedFile> file = runtime::MappedFile::Open(path);
  return path.extension() == ".so" ||
         (file.ok() && (ffi::LooksLikeArtifact(file->bytes()) || ffi::ReadModelLibrary(file->bytes())));
}

absl::StatusOr<ArtifactInfo> ReadArtifactInfo(const std::filesystem::path& path) {
  const ffi::Result<runtime::MappedFile> file = runtime::MappedFile::Open(path);
  if (!file.ok()) return Error("cannot read ", path.string(), ": ", file.error().message);
  if (const std::optional<ffi::Result<ffi::Metadata>> model = ffi::ReadModelLibrary(file->bytes())) {
    if (!model->ok()) return Error("cannot read ", path.string(), ": ", model->error().message);
    return ArtifactInfo{.metadata = **model, .file_bytes = std::ssize(file->bytes()), .is_model_library = true};
  }
  const ffi::Result<ffi::Bundle> bundle = ffi::Unbundle(file->bytes());
  if (!bundle.ok()) return Error("cannot read ", path.string(), ": ", bundle.error().message);
  ffi::Result<ffi::Payload> payload = ffi::ParseArtifactAndWeights(bundle->library);
  if (!payload.ok()) {
    if (const auto kind = relax::DescribeForeignBytes(bundle->library)) {
      return Error(path.string(), " is not a Kiln artifact: it is ", *kind);
    }
    return Error("cannot read ", path.string(), ": ", payload.error().message);
  }
  if (bundle->pack && payload->metadata.separate_weights) {
    const auto weights = ffi::ParsePackAndWeights(*bundle->pack, *payload->metadata.separate_weights);
    if (!weights.ok()) return Error("cannot read ", path.string(), ": ", weights.error().message);
  }
  ArtifactInfo info = {std::move(payload->metadata), std::ssize(file->bytes()), bundle->pack.has_value()};
  if (info.metadata.device_program.empty()) return info;
  ffi::Result<ffi::DeviceProgram> program = ffi::DecodeDeviceProgram(info.metadata.device_program);
  if (!program.ok()) return Error("cannot read ", path.string(), ": ", program.error().message);
  info.gpu = std::move(*program);
  return info;
}

absl::Status CheckPackIsIntact(const std::filesystem::path& path, const ffi::SeparateWeights& wanted) {
  const ffi::Result<runtime::MappedFile> file = runtime::MappedFile::Open(path);
  if (!file.ok()) return absl::OkStatus();
  const ffi::Result<std::string_view> weights = ffi::ParsePackAndWeights(file->bytes(), wanted);
  return weights.ok() ? absl::OkStatus() : Error("cannot read ", path.string(), ": ", weights.error().message);
}

}  // namespace kiln::run
