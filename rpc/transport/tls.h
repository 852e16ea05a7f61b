// TLS 1.3 with the secret as a pre-shared key, by OpenSSL, which is opened at run time.
#pragma once

#include <cstdint>
#include <memory>

#include "ffi/error.h"
#include "rpc/transport/secret.h"
#include "rpc/wire/frame.h"

namespace kiln::rpc {

enum class Role : uint8_t { kClient, kServer };

// A program that is built to stand alone must call this before it starts threads.
ffi::MaybeError OpenTlsLibrary();

// Succeeds only once the peer has proved that it knows the secret. `below` must outlive the result.
ffi::Result<std::unique_ptr<wire::Stream>> StartTls(wire::Stream& below, const Secret& secret, Role role);

}  // namespace kiln::rpc
