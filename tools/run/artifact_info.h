#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "ffi/device_program.h"
#include "ffi/metadata.h"

namespace kiln::run {

struct ArtifactInfo {
  // The architectures of its kernels, the best first.
  std::vector<std::string> GpuImages() const;

  ffi::Metadata metadata;
  int64_t file_bytes;
  bool is_bundle;  // Then it holds its own separate weights.
  std::optional<ffi::DeviceProgram> gpu;
  bool is_model_library = false;  // Source for bare metal, which cannot be loaded.
};

// Whether the file is meant to be an artifact, sound or not, and so is not a model.
bool IsArtifact(const std::filesystem::path& path);

// Loads no code, so it works on an artifact for any target. It checks the weights that the file holds.
absl::StatusOr<ArtifactInfo> ReadArtifactInfo(const std::filesystem::path& path);

// Checks the weights of a pack, which the runtime does not read. A file that is missing is left to the runtime.
absl::Status CheckPackIsIntact(const std::filesystem::path& path, const ffi::SeparateWeights& wanted);

}  // namespace kiln::run
