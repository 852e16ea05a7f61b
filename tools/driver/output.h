// The files that make up an artifact.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "codegen/link/link.h"
#include "tools/driver/compile.h"
#include "tools/files/staged_files.h"

namespace kiln::driver {

bool IsAbsentOrStartsWith(const std::string& path, std::string_view start);

// A file that lies beside the artifact, and is known by how it starts.
struct Companion {
  std::string path;
  std::string start;
};

// The user named only `path`. So this fails if a companion would replace a file that Kiln did not write.
absl::StatusOr<std::vector<std::string>> WithCompanions(const std::string& path,
                                                        const std::vector<Companion>& companions);

// --name, or else "resnet_18" for "libresnet-18.a".
absl::StatusOr<std::string> NameFor(const std::string& path, const CompileOptions& options);

class Output {
 public:
  // Fails if the name or the options do not suit the target.
  static absl::StatusOr<Output> Of(const std::string& path, const CompileOptions& options, const Target& target);

  bool separates_weights() const { return separates_weights_; }
  bool is_static() const { return kind_ == Kind::kStatic; }

  // Its own, and those of its companions.
  absl::StatusOr<std::vector<std::string>> Paths() const;

  absl::Status Stage(const codegen::ArtifactParts& parts, StagedFiles& files) const;

 private:
  enum class Kind : uint8_t { kShared, kStatic, kBundle };

  std::vector<Companion> Companions() const;
  bool needs_loader() const;
  std::string HeaderPath() const;
  std::string LoaderPath() const;
  absl::Status StageStaticLibrary(const codegen::ArtifactParts& parts, StagedFiles& files) const;
  absl::Status WriteBundle(const codegen::ArtifactParts& parts, const StagedFiles::Draft& draft) const;

  std::string path_;
  Kind kind_ = Kind::kShared;
  codegen::LibraryFormat format_ = {};
  std::string name_;  // As a static library's header has it.
  bool separates_weights_ = false;
};

absl::Status StagePack(const codegen::ArtifactParts& parts, const std::string& path, StagedFiles& files);

}  // namespace kiln::driver
