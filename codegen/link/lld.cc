#include "codegen/link/lld.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <mutex>
#include <system_error>

#include "absl/log/check.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "ir/node/status.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/raw_ostream.h"

namespace kiln::codegen {

Lld::Lld(const char* program, lld::DriverDef driver, const std::filesystem::path& scratch)
    : driver_(driver), args_{program, "--threads=1"} {
  // Absolute, so that no folder's name reads as an option or a file of options.
  std::error_code ignored;
  std::string name = std::filesystem::absolute(scratch / ".kiln-link-XXXXXX", ignored);
  if (mkdtemp(name.data()) != nullptr) {
    folder_ = name;
  } else {
    status_ = Error(std::strerror(errno));
  }
}

Lld::~Lld() {
  std::error_code ignored;
  if (!folder_.empty()) std::filesystem::remove_all(folder_, ignored);
}

void Lld::AddOptions(const std::vector<std::string>& options) {
  args_.insert(args_.end(), options.begin(), options.end());
}

void Lld::AddFile(std::string_view bytes, std::string_view option, std::string_view suffix) {
  if (!status_.ok()) return;
  const std::filesystem::path path = folder_ / absl::StrCat("input", args_.size(), suffix);
  args_.push_back(absl::StrCat(option, path.string()));
  std::ofstream file(path, std::ios::binary);
  file << bytes;
  file.close();
  if (!file) status_ = Error(std::strerror(errno));
}

absl::StatusOr<std::string> Lld::Run() {
  KILN_RETURN_IF_ERROR(status_);
  const std::string output = folder_ / "model";
  AddOptions({"-o", output});
  std::vector<const char*> pointers;
  for (const std::string& arg : args_) pointers.push_back(arg.c_str());
  std::string messages;
  llvm::raw_string_ostream stream(messages);
  static std::mutex one_at_a_time;  // lld keeps some of its state in globals.
  const std::scoped_lock lock(one_at_a_time);
  const lld::Result result = lld::lldMain(pointers, stream, stream, {driver_});
  CHECK(result.canRunAgain) << messages;
  if (result.retCode != 0)
    return absl::InternalError(absl::StrCat("linking failed: ", absl::StripAsciiWhitespace(messages)));
  const auto linked = llvm::MemoryBuffer::getFile(output);
  if (!linked) return Error(linked.getError().message());
  return (*linked)->getBuffer().str();
}

}  // namespace kiln::codegen
