#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "rpc/server/session.h"
#include "rpc/transport/address.h"
#include "rpc/transport/descriptor.h"

namespace kiln::rpc {

struct Registration {
  Address tracker;
  std::string key;
  std::optional<Address> advertised;  // Where clients reach the device, if not where it listens.
};

// As wire::Offer has them.
struct Occupancy {
  int64_t clients = 0;
  int64_t arrivals = 0;

  bool operator==(const Occupancy&) const = default;
};

// Keeps the device at `address` registered, through any outage of the tracker, until `updates` closes. Each packet
// there is an Occupancy.
void KeepRegistered(const Registration& registration, const Address& address, const SessionOptions& options,
                    const Descriptor& updates);

}  // namespace kiln::rpc
