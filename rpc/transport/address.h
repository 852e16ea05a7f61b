#pragma once

#include <sys/socket.h>

#include <string>
#include <string_view>
#include <vector>

#include "ffi/error.h"

namespace kiln::rpc {

// TVM's.
inline constexpr int kDevicePort = 9090;
inline constexpr int kTrackerPort = 9190;

struct Address {
  // "board", "board:9090", "[::1]:9090" or ":9090", which is on loopback.
  static ffi::Result<Address> Parse(std::string_view text, int default_port);

  std::string ToString() const;

  std::string host = "127.0.0.1";
  int port = 0;
};

// An address in numbers.
struct Endpoint {
  bool is_loopback() const;
  bool is_wildcard() const;
  Address address() const;

  sockaddr* raw() { return reinterpret_cast<sockaddr*>(&storage); }
  const sockaddr* raw() const { return reinterpret_cast<const sockaddr*>(&storage); }

  sockaddr_storage storage = {};
  socklen_t size = sizeof(sockaddr_storage);
};

// Gives at least one. Without a secret, only those on loopback may be used.
ffi::Result<std::vector<Endpoint>> Resolve(const Address& address, bool has_secret);

}  // namespace kiln::rpc
