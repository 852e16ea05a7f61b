#include "rpc/transport/tcp.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <cerrno>
#include <utility>
#include <vector>

namespace kiln::rpc {
namespace {

constexpr int kFlags = SOCK_CLOEXEC | SOCK_NONBLOCK;

void Set(const Descriptor& socket, int level, int option, int value) {
  setsockopt(socket.number(), level, option, &value, sizeof value);
}

// Answers are not held back, and a peer whose machine has vanished is noticed within half a minute.
void Tune(const Descriptor& socket) {
  Set(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  Set(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  Set(socket, IPPROTO_TCP, TCP_KEEPIDLE, 10);
  Set(socket, IPPROTO_TCP, TCP_KEEPINTVL, 5);
  Set(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, 30'000);
}

ffi::Result<Descriptor> ConnectTo(const Endpoint& endpoint, const Patience& patience) {
  Descriptor ours(socket(endpoint.storage.ss_family, SOCK_STREAM | kFlags, 0));
  if (!ours.is_open() || (connect(ours.number(), endpoint.raw(), endpoint.size) != 0 && errno != EINPROGRESS)) {
    return SystemFailure("cannot connect");
  }
  pollfd connected[] = {{ours.number(), POLLOUT}};
  if (const ffi::Result<bool> waited = Await(connected, patience); !waited.ok()) return waited.error();
  int code = 0;
  socklen_t size = sizeof code;
  getsockopt(ours.number(), SOL_SOCKET, SO_ERROR, &code, &size);
  errno = code;
  if (code != 0) return SystemFailure("cannot connect");
  Tune(ours);
  return ours;
}

}  // namespace

ffi::Result<Socket> Listen(const Address& address, bool has_secret) {
  const std::string what = "cannot listen on " + address.ToString();
  const ffi::Result<std::vector<Endpoint>> endpoints = Resolve(address, has_secret);
  if (!endpoints.ok()) return ffi::Error{endpoints.error().kind, what + ": " + endpoints.error().message};
  const Endpoint& wanted = endpoints->front();
  Socket listener = {Descriptor(socket(wanted.storage.ss_family, SOCK_STREAM | kFlags, 0))};
  if (!listener.descriptor.is_open()) return SystemFailure(what);
  const int number = listener.descriptor.number();
  Set(listener.descriptor, SOL_SOCKET, SO_REUSEADDR, 1);
  if (bind(number, wanted.raw(), wanted.size) != 0 || listen(number, SOMAXCONN) != 0 ||
      getsockname(number, listener.endpoint.raw(), &listener.endpoint.size) != 0) {
    return SystemFailure(what);
  }
  return listener;
}

std::optional<Socket> Accept(const Socket& listener) {
  Endpoint peer;
  Descriptor accepted(accept4(listener.descriptor.number(), peer.raw(), &peer.size, kFlags));
  if (!accepted.is_open()) {
    // The connection still waits, so trying again at once would spin.
    if (errno == EMFILE || errno == ENFILE || errno == ENOMEM) poll(nullptr, 0, 100);
    return std::nullopt;
  }
  Tune(accepted);
  return Socket{std::move(accepted), peer};
}

ffi::Result<Descriptor> Connect(const Address& address, bool has_secret, const Patience& patience) {
  const ffi::Result<std::vector<Endpoint>> endpoints = Resolve(address, has_secret);
  if (!endpoints.ok()) return endpoints.error();
  for (const Endpoint* endpoint = endpoints->data();; ++endpoint) {
    ffi::Result<Descriptor> connected = ConnectTo(*endpoint, patience);
    if (connected.ok() || endpoint == &endpoints->back()) return connected;
  }
}

}  // namespace kiln::rpc
