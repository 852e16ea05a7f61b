#include "rpc/server/registrar.h"

#include <sys/socket.h>

#include <cerrno>
#include <utility>

#include "rpc/server/child.h"
#include "rpc/transport/asker.h"
#include "rpc/transport/log.h"

namespace kiln::rpc {
namespace {

using ffi::MaybeError;

// Waits for at most a pulse, and takes the latest update. False once there will be no more.
bool AwaitUpdate(const Descriptor& updates, wire::Offer& offer) {
  pollfd arrival[] = {{updates.number(), POLLIN}};
  if (!Await(arrival, {.is_cancelled = IsAskedToStop}, Deadline::In(kPulseSeconds)).ok()) return false;
  while (true) {
    Occupancy occupancy;
    const ssize_t size = recv(updates.number(), &occupancy, sizeof occupancy, MSG_DONTWAIT);
    if (size <= 0) return size < 0 && errno == EAGAIN;
    offer.is_busy = occupancy.clients > 0;
    offer.arrivals = occupancy.arrivals;
  }
}

}  // namespace

void KeepRegistered(const Registration& registration, const Address& address, const SessionOptions& options,
                    const Descriptor& updates) {
  wire::Offer offer = {.key = registration.key,
                       .host = address.host,
                       .port = address.port,
                       .machine = ThisMachine(),
                       .device = options.device};
  std::optional<Asker> tracker;
  std::string last_news;
  while (AwaitUpdate(updates, offer)) {
    MaybeError error;
    if (!tracker) {
      ffi::Result<Asker> joined = DialTracker(registration.tracker, options.secret, IsAskedToStop);
      if (joined.ok()) {
        tracker.emplace(std::move(*joined));
      } else {
        error = joined.error();
      }
    }
    if (tracker) error = tracker->Tell(offer);
    if (error) tracker.reset();
    const std::string news = error ? "not registered, but trying on: " + error->message
                                   : "registered as " + registration.key + " at " + registration.tracker.ToString();
    if (std::exchange(last_news, news) != news && !IsAskedToStop()) Log(news);
  }
}

}  // namespace kiln::rpc
