#pragma once

#include <optional>
#include <string>

#include "ffi/error.h"

namespace kiln::rpc {

// What the clients, devices and trackers of one group all know.
struct Secret {
  std::string bytes;
};

// From `path`, or if that is empty from the file that KILN_RPC_SECRET_FILE names, if any. It also opens the TLS
// library.
ffi::Result<std::optional<Secret>> ReadSecret(const std::string& path);

}  // namespace kiln::rpc
