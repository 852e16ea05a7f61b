#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "nlohmann/json_fwd.hpp"

namespace kiln::relax::llm {

absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path);

// An object of a config.json. A setting that is null or `{}` counts as absent. One that is wrong, or absent and without
// a fallback, leaves an error in `status()` and gives a harmless value, so that a definition needs no checks.
class Config {
 public:
  static absl::StatusOr<Config> Read(const std::filesystem::path& path);

  bool Has(std::string_view key) const { return Find(key) != nullptr; }
  bool IsNull(std::string_view key) const;

  // Sizes and numbers are positive.
  int64_t Size(std::string_view key) const;
  int64_t Size(std::string_view key, int64_t fallback) const { return Has(key) ? Size(key) : fallback; }
  int64_t Count(std::string_view key, int64_t fallback) const;  // This may be 0.
  double Number(std::string_view key) const;
  double Number(std::string_view key, double fallback) const { return Has(key) ? Number(key) : fallback; }
  bool Flag(std::string_view key, bool fallback) const;
  std::string Text(std::string_view key, std::string_view fallback) const;
  std::vector<std::string> Texts(std::string_view key) const;

  // Empty if it is absent. It shares its status with this one.
  Config Section(std::string_view key) const;

  // Only the first is kept.
  void Fail(const absl::Status& error) const;
  const absl::Status& status() const;

 private:
  struct File;

  const nlohmann::json* Find(std::string_view key) const;
  // Null, and an error, unless it is there and `holds`.
  const nlohmann::json* Expect(std::string_view key, std::string_view what, bool (*holds)(const nlohmann::json&)) const;

  std::shared_ptr<File> file_;
  const nlohmann::json* object_ = nullptr;
};

}  // namespace kiln::relax::llm
