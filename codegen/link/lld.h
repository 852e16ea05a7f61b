#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "lld/Common/Driver.h"

namespace kiln::codegen {

// One run of lld in this process. Its files come and go in a folder of its own within `scratch`.
class Lld {
 public:
  Lld(const char* program, lld::DriverDef driver, const std::filesystem::path& scratch);
  Lld(const Lld&) = delete;
  Lld& operator=(const Lld&) = delete;
  ~Lld();

  void AddOptions(const std::vector<std::string>& options);

  // The argument is `option` and then the path of a file that holds `bytes`.
  void AddFile(std::string_view bytes, std::string_view option = "", std::string_view suffix = "");

  // Returns the output, or the first error of any step.
  absl::StatusOr<std::string> Run();

 private:
  lld::DriverDef driver_;
  std::filesystem::path folder_;
  std::vector<std::string> args_;
  absl::Status status_;
};

}  // namespace kiln::codegen
