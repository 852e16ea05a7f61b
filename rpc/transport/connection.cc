#include "rpc/transport/connection.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <utility>

namespace kiln::rpc {
namespace {

using ffi::Error;
using ffi::MaybeError;

constexpr std::string_view kMagic = "kiln-rpc";

Error Closed() { return {.message = "the connection was closed"}; }

std::string Quotable(std::string bytes) {
  std::ranges::replace_if(bytes, [](unsigned char byte) { return byte < ' ' || byte > '~'; }, '?');
  return bytes;
}

// After a read or a write has failed, waits until it is worth trying again.
MaybeError AwaitRetry(pollfd event, const Patience& patience) {
  if (errno == ECONNRESET || errno == EPIPE) return Closed();
  if (errno != EAGAIN && errno != EINTR) return SystemFailure("the connection broke");
  const ffi::Result<bool> waited = Await({&event, 1}, patience);
  return waited.ok() ? MaybeError() : waited.error();
}

}  // namespace

ffi::Result<size_t> Connection::Link::ReadSome(std::span<char> room) {
  while (true) {
    const ssize_t count = read(input.number(), room.data(), room.size());
    if (count > 0) return static_cast<size_t>(count);
    if (count == 0) return Closed();
    if (MaybeError error = AwaitRetry({input.number(), POLLIN}, patience)) return *error;
  }
}

MaybeError Connection::Link::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = output.is_open() ? write(output.number(), bytes.data(), bytes.size())
                                           : send(input.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (MaybeError error = AwaitRetry({(output.is_open() ? output : input).number(), POLLOUT}, patience)) {
      return error;
    }
  }
  return std::nullopt;
}

void Connection::Link::HangUp() const {
  if (owner == getpid()) shutdown(input.number(), SHUT_RDWR);
}

Connection::Connection(Descriptor input, Patience patience, Descriptor output) {
  for (const int number : {input.number(), output.number()}) {
    if (number >= 0) fcntl(number, F_SETFL, fcntl(number, F_GETFL) | O_NONBLOCK);
  }
  link_->input = std::move(input);
  link_->output = std::move(output);
  link_->patience = patience;
}

MaybeError Connection::Open(Role role, const std::optional<Secret>& secret) {
  if (overlay_ != nullptr) return std::nullopt;
  const std::string ours = std::string(kMagic) + (secret ? 'S' : 'P');
  std::string theirs(ours.size(), '\0');
  if (MaybeError error = link_->Write(ours)) return error;
  if (MaybeError error = link_->ReadAll(theirs)) return error;
  if (!theirs.starts_with(kMagic))
    return Error{.message = "the peer does not speak Kiln's protocol: it starts with `" + Quotable(theirs) + "`"};
  if (theirs != ours) {
    return Error{.message = secret ? "there is a secret here, but the peer has none"
                                   : "the peer has a secret, but there is none here; see KILN_RPC_SECRET_FILE"};
  }
  if (!secret) return std::nullopt;
  ffi::Result<std::unique_ptr<wire::Stream>> tls = StartTls(*link_, *secret, role);
  if (!tls.ok()) return tls.error();
  overlay_ = std::move(*tls);
  return std::nullopt;
}

ffi::Result<wire::Message> Connection::Receive(size_t max_bytes) {
  const ffi::Result<std::string> frame = ReceiveFrame(max_bytes);
  if (!frame.ok()) return frame.error();
  std::optional<wire::Message> message = wire::Decode(*frame);
  if (!message) return Error{.message = "the peer sent a malformed message"};
  return std::move(*message);
}

bool Connection::has_hung_up() const {
  pollfd event = hangup();
  return poll(&event, 1, 0) > 0;
}

void Connection::CloseCopy() {
  link_->input.Close();
  link_->output.Close();
}

}  // namespace kiln::rpc
