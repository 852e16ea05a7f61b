#include "rpc/transport/secret.h"

#include <cstdlib>
#include <string_view>

#include "rpc/transport/tls.h"
#include "runtime/os/mapped_file.h"

namespace kiln::rpc {
namespace {

// Whoever records a handshake can test guesses at leisure, so a password will not do. The most is OpenSSL 1.1's.
constexpr size_t kMinBytes = 32;
constexpr size_t kMaxBytes = 256;

}  // namespace

ffi::Result<std::optional<Secret>> ReadSecret(const std::string& path) {
  const char* variable = std::getenv("KILN_RPC_SECRET_FILE");
  const std::string chosen = !path.empty() || variable == nullptr ? path : variable;
  if (chosen.empty()) return std::optional<Secret>();
  const ffi::Result<runtime::MappedFile> file = runtime::MappedFile::Open(chosen);
  // Without its name, which may be the secret itself, given by mistake.
  if (!file.ok()) return ffi::Error{kKilnFileError, "cannot read the secret's file: " + file.error().message};
  const std::string_view bytes = file->bytes().substr(0, file->bytes().find_last_not_of(" \t\r\n") + 1);
  if (bytes.size() < kMinBytes || bytes.size() > kMaxBytes) {
    return ffi::Error{kKilnUsageError, "the secret in " + chosen + " has " + std::to_string(bytes.size()) +
                                           " bytes, but needs 32 to 256; make one with `openssl rand -hex 32`"};
  }
  if (ffi::MaybeError error = OpenTlsLibrary()) return *error;
  return std::optional(Secret{std::string(bytes)});
}

}  // namespace kiln::rpc
