#pragma once

#include <optional>

#include "rpc/server/registrar.h"
#include "rpc/server/session.h"
#include "rpc/transport/tcp.h"

namespace kiln::rpc {

// Serves clients until it is asked to stop. They take turns in the order of their arrival, so that none disturbs
// another's times. The process must have no other thread.
void Serve(Socket listener, SessionOptions options, const std::optional<Registration>& registration);

}  // namespace kiln::rpc
