#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ir/target/target.h"
#include "tools/files/staged_files.h"

namespace kiln::driver {

enum class DumpKind : uint8_t { kRelax, kTir, kLlvm, kAssembly, kSource };

// The code that --dump-code asks for.
class Dumps {
 public:
  static absl::StatusOr<Dumps> Of(const std::vector<std::string>& formats, const Target& target);

  bool Wants(DumpKind kind) const { return texts_[static_cast<size_t>(kind)].has_value(); }

  // Ignores a kind that is not wanted.
  void Set(DumpKind kind, std::string text);

  // `output_path` with each wanted format's name as a further suffix.
  std::vector<std::string> Paths(const std::string& output_path) const;

  absl::Status Stage(const std::string& output_path, StagedFiles& files) const;

 private:
  std::array<std::optional<std::string>, 5> texts_;
  std::array<std::string, 5> suffixes_;
};

}  // namespace kiln::driver
