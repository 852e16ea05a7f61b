#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "rpc/transport/patience.h"
#include "rpc/wire/messages.h"

namespace kiln::rpc {

// The devices and the clients that wait for them, each known by its connection.
//
// Only a device knows whether it is in use. A lease just bridges the time from the grant until the device reports the
// client's arrival, so a tracker that restarts has nothing to recover.
class Ledger {
 public:
  void Update(int64_t connection, const wire::Offer& offer);
  void Enqueue(int64_t connection, const std::string& key);
  // Frees whatever it had: a device, a place in a queue, or a lease.
  void Drop(int64_t connection);

  // The device that has rested longest, if one is left after those for the clients ahead.
  std::optional<wire::Grant> Claim(int64_t connection, Deadline expiry);

  bool HasDevice(const std::string& key) const;
  wire::Summary Summarize() const;

 private:
  struct Lease {
    int64_t client;
    Deadline expiry;
  };
  struct Device {
    bool is_free() const { return !offer.is_busy && (!lease || lease->expiry.has_passed()); }

    int64_t connection;
    wire::Offer offer;
    std::optional<Lease> lease;
    int64_t last_grant = 0;
  };
  struct Client {
    int64_t connection;
    std::string key;
  };

  std::vector<Device> devices_;
  std::vector<Client> queue_;
  int64_t grants_ = 0;
};

}  // namespace kiln::rpc
