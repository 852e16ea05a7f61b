#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "ffi/error.h"
#include "rpc/transport/descriptor.h"

namespace kiln::rpc {

// A command such as `ssh board kiln-rpc serve --stdio`, whose stdin and stdout lead to a device.
class Tunnel {
 public:
  Tunnel() = default;
  Tunnel(const Tunnel&) = delete;
  ~Tunnel() { Close(); }

  ffi::Result<Descriptor> Open(std::vector<std::string> command);

  // Call it after hanging up. The command has a moment to end by itself. Gives its exit status, if it has one.
  std::optional<int> Close();

 private:
  pid_t process_ = 0;
};

}  // namespace kiln::rpc
