#pragma once

#include <optional>

#include "rpc/transport/secret.h"
#include "rpc/transport/tcp.h"

namespace kiln::rpc {

// Matches clients with devices. It keeps nothing that is worth saving, so any signal may end it.
[[noreturn]] void Track(const Socket& listener, const std::optional<Secret>& secret);

}  // namespace kiln::rpc
