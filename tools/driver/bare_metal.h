// The files of a model for bare metal: C with its header, or an archive in the Model Library Format.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "codegen/c/model_source.h"
#include "tools/driver/compilation.h"
#include "tools/driver/compile.h"
#include "tools/driver/pack_model_library.h"
#include "tools/files/staged_files.h"

namespace kiln::driver {

class BareMetalOutput {
 public:
  // Fails if the name or the options do not suit.
  static absl::StatusOr<BareMetalOutput> Of(const std::string& path, const CompileOptions& options,
                                            const Target& target);

  // As Output::Paths.
  absl::StatusOr<std::vector<std::string>> Paths() const;

  absl::Status Stage(Compilation& compilation, Importer import, const relax::CodeScales& scales,
                     StagedFiles& files) const;

 private:
  absl::StatusOr<BareMetalCode> Generate(const codegen::StaticProgram& program, const ffi::Metadata& model,
                                         Dumps& dumps) const;
  codegen::SourceOptions Spelling() const;
  bool has_object() const { return target_.kind != "c"; }
  std::string HeaderPath() const;
  std::string ObjectPath() const;

  std::string path_, name_;
  Target target_;
  bool is_archive_ = false;
  std::optional<int64_t> max_ram_;
};

}  // namespace kiln::driver
