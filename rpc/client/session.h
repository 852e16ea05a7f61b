#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "ffi/error.h"
#include "rpc/client/destination.h"
#include "rpc/client/tunnel.h"
#include "rpc/transport/asker.h"
#include "rpc/wire/messages.h"

namespace kiln::rpc {

// Refuses a malformed address or key.
ffi::MaybeError CheckSpelling(const Destination& destination);

// The sole use of a device, until this is closed or the device's time limit is reached. It is for one thread at a time.
class Session {
 public:
  struct Hooks {
    IsCancelled is_cancelled = nullptr;  // Cancelling a request ends the session.
    void (*on_queued)() = nullptr;
  };

  static ffi::Result<std::shared_ptr<Session>> Open(const Destination& destination, Hooks hooks);
  // With the keeper at the other end of a socket.
  static ffi::Result<std::shared_ptr<Session>> Over(Descriptor socket, std::string peer, Hooks hooks);

  Asker& device() { return *device_; }
  const wire::Welcome& welcome() const { return welcome_; }

  void Close();

  // Any thread may call the first at any time, since it only notes what the second is to unload.
  void Abandon(int64_t model);
  ffi::MaybeError UnloadAbandoned();

 private:
  ffi::MaybeError Reach(const Destination& destination);
  ffi::MaybeError ReachBoard(const std::string& serial);
  ffi::MaybeError GoThrough(const std::vector<std::string>& command);
  ffi::MaybeError Lease(const Address& address, const std::string& key, const std::optional<Secret>& secret);
  ffi::MaybeError Greet(ffi::Result<Asker> device, int64_t granted = 0);

  Tunnel tunnel_;
  std::optional<Asker> tracker_;  // Closing it early could free the device before that has reported this client.
  std::optional<Asker> device_;
  IsCancelled is_cancelled_ = nullptr;
  Asker::Queueing queueing_;
  wire::Welcome welcome_;

  std::mutex mutex_;
  std::vector<int64_t> abandoned_;
};

}  // namespace kiln::rpc
