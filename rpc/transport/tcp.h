#pragma once

#include <optional>

#include "ffi/error.h"
#include "rpc/transport/address.h"
#include "rpc/transport/descriptor.h"
#include "rpc/transport/patience.h"

namespace kiln::rpc {

struct Socket {
  Descriptor descriptor;
  Endpoint endpoint;  // Where it listens, or else its peer.
};

// Port 0 takes any that is free.
ffi::Result<Socket> Listen(const Address& address, bool has_secret);

// Nothing if no connection waits.
std::optional<Socket> Accept(const Socket& listener);

ffi::Result<Descriptor> Connect(const Address& address, bool has_secret, const Patience& patience);

}  // namespace kiln::rpc
