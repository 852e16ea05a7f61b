// A session has two processes. Its worker loads and runs what the client sends, and so may crash or hang. Its keeper
// passes frames between the two, watches the time limit and the client, says what became of the worker, and cleans up.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "rpc/transport/connection.h"
#include "rpc/transport/descriptor.h"
#include "rpc/transport/secret.h"
#include "rpc/wire/messages.h"

namespace kiln::rpc {

struct SessionOptions {
  std::optional<Secret> secret;
  int64_t time_limit_seconds = 600;
  int64_t device = 0;  // As wire::Offer has it.
};

wire::Machine ThisMachine();

// Makes this process the keeper of one session, and returns why that ended, or nothing if the client left between
// requests. If `turns` is open, it sends a byte there after the greeting, and starts when one comes back.
std::string KeepSession(Connection client, const SessionOptions& options, Descriptor turns = Descriptor());

}  // namespace kiln::rpc
