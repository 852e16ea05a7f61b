#include "rpc/server/server.h"

#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

#include <string>
#include <utility>
#include <vector>

#include "rpc/server/child.h"
#include "rpc/server/session_folder.h"
#include "rpc/transport/log.h"

namespace kiln::rpc {
namespace {

constexpr size_t kMaxConnections = 256;

// It never waits for a peer: that is left to a keeper for each client, and to a registrar for the tracker.
class Server {
 public:
  Server(Socket listener, const SessionOptions& options, const std::optional<Registration>& registration)
      : listener_(std::move(listener)), options_(options), registration_(registration) {}

  void Run() {
    while (true) {
      if (registration_) InformRegistrar();
      const int accepting = guests_.size() < kMaxConnections ? listener_.descriptor.number() : -1;
      std::vector<pollfd> events = {{accepting, POLLIN}, {registrar_.line.number(), POLLIN}};
      for (const Guest& guest : guests_) events.push_back({guest.keeper.line.number(), POLLIN});
      if (!Await(events, {.is_cancelled = IsAskedToStop}, Deadline::In(kPulseSeconds)).ok()) return;

      for (size_t i = 0; i < guests_.size(); ++i) {
        if (events[2 + i].revents != 0) Hear(guests_[i]);
      }
      std::erase_if(guests_, [](const Guest& guest) { return !guest.keeper.child.exists(); });
      GiveTurn();
      if (events[1].revents != 0) registrar_.child.End();
      if (events[0].revents != 0) Admit();
    }
  }

 private:
  struct Guest {
    Child::Fork keeper;
    std::string peer;
    int64_t arrival = 0;  // From 1, once it has greeted.
    bool has_turn = false;
  };

  // In the child, it first lets go of all that is the server's.
  ffi::Result<Child::Fork> StartChild() {
    ffi::Result<Child::Fork> fork = Child::Start(Child::Ending::kAsked, SOCK_SEQPACKET);
    if (!fork.ok()) Log(fork.error().message);
    if (!fork.ok() || fork->child.exists()) return fork;
    for (Guest& guest : guests_) guest.keeper.child.Disown();
    guests_.clear();
    registrar_.line.Close();
    listener_.descriptor.Close();
    return fork;
  }

  void Admit() {
    std::optional<Socket> client = Accept(listener_);
    if (!client) return;
    const std::string peer = client->endpoint.address().ToString();
    ffi::Result<Child::Fork> fork = StartChild();
    if (!fork.ok()) return;
    if (fork->child.exists()) {
      guests_.push_back({std::move(*fork), peer});
      return;
    }
    // The line stays open until the process is gone, which is what the server takes its closing for.
    const std::string why =
        KeepSession(Connection(std::move(client->descriptor), {}), options_, Descriptor(dup(fork->line.number())));
    Log(peer + ": " + (why.empty() ? "has left" : why));
    _exit(0);
  }

  void Hear(Guest& guest) {
    char token = 0;
    if (recv(guest.keeper.line.number(), &token, 1, MSG_DONTWAIT) == 1) {
      guest.arrival = ++occupancy_.arrivals;
      ++occupancy_.clients;
      return;
    }
    if (guest.arrival > 0) --occupancy_.clients;
    if (guest.keeper.child.End() != "exited with 0") SessionFolder::RemoveAbandoned();
  }

  void GiveTurn() {
    Guest* first = nullptr;
    for (Guest& guest : guests_) {
      if (guest.arrival > 0 && (first == nullptr || guest.arrival < first->arrival)) first = &guest;
    }
    if (first == nullptr || std::exchange(first->has_turn, true)) return;
    Log(first->peer + ": has the device");
    send(first->keeper.line.number(), "", 1, MSG_NOSIGNAL);
  }

  void InformRegistrar() {
    if (!registrar_.child.exists()) StartRegistrar();
    if (reported_ == occupancy_) return;
    if (send(registrar_.line.number(), &occupancy_, sizeof occupancy_, MSG_DONTWAIT | MSG_NOSIGNAL) > 0) {
      reported_ = occupancy_;
    }
  }

  void StartRegistrar() {
    registrar_.line.Close();
    reported_.reset();
    ffi::Result<Child::Fork> fork = StartChild();
    if (!fork.ok()) return;
    if (fork->child.exists()) {
      registrar_ = std::move(*fork);
      return;
    }
    Address address = listener_.endpoint.address();
    if (listener_.endpoint.is_wildcard()) address.host.clear();
    if (const std::optional<Address>& advertised = registration_->advertised) {
      address = {advertised->host, advertised->port != 0 ? advertised->port : address.port};
    }
    KeepRegistered(*registration_, address, options_, fork->line);
    _exit(0);
  }

  Socket listener_;
  const SessionOptions& options_;
  const std::optional<Registration>& registration_;
  std::vector<Guest> guests_;
  Child::Fork registrar_;
  Occupancy occupancy_;
  std::optional<Occupancy> reported_;
};

}  // namespace

void Serve(Socket listener, SessionOptions options, const std::optional<Registration>& registration) {
  if (getrandom(&options.device, sizeof options.device, 0) != sizeof options.device) options.device = getpid();
  Server(std::move(listener), options, registration).Run();
}

}  // namespace kiln::rpc
