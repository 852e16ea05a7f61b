#pragma once

#include <poll.h>
#include <unistd.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "ffi/error.h"
#include "rpc/transport/descriptor.h"
#include "rpc/transport/patience.h"
#include "rpc/transport/secret.h"
#include "rpc/transport/tls.h"
#include "rpc/wire/frame.h"
#include "rpc/wire/messages.h"

namespace kiln::rpc {

// Frames to and from a peer.
class Connection {
 public:
  // Over a socket, or over two pipes.
  Connection(Descriptor input, Patience patience, Descriptor output = Descriptor());

  // Over a line that has its own frames and patience, and needs no opening.
  explicit Connection(std::unique_ptr<wire::Stream> line) : overlay_(std::move(line)) {}

  Patience& patience() { return link_->patience; }

  // Both sides say that they are Kiln's and whether they have a secret, and start TLS if so. They must agree.
  ffi::MaybeError Open(Role role, const std::optional<Secret>& secret);

  // Nothing follows a frame that was cut short, since the peer would take it for the rest.
  ffi::MaybeError SendFrame(std::string_view frame) {
    if (!write_error_) write_error_ = wire::WriteFrame(stream(), frame);
    return write_error_;
  }
  ffi::Result<std::string> ReceiveFrame(size_t max_bytes = wire::kMaxFrameBytes) {
    return wire::ReadFrame(stream(), max_bytes);
  }

  ffi::MaybeError Send(const wire::Message& message) { return SendFrame(wire::Encode(message)); }
  ffi::Result<wire::Message> Receive(size_t max_bytes = wire::kMaxFrameBytes);

  // For Await. The second is only for a connection without TLS, which reads ahead.
  pollfd hangup() const { return {link_->input.number(), POLLRDHUP}; }
  pollfd arrival() const { return {link_->input.number(), POLLIN}; }

  bool has_hung_up() const;

  // Whether this process made it, and is not the child of a fork since.
  bool is_ours() const { return link_->owner == getpid(); }

  // Ends a socket's connection, even if forks hold it too, and so does destroying it. Any thread may call this.
  void HangUp() const { link_->HangUp(); }

  // In the child of a fork.
  void CloseCopy();

 private:
  struct Link final : wire::Stream {
    ~Link() override { HangUp(); }

    void HangUp() const;
    ffi::Result<size_t> ReadSome(std::span<char> room) override;
    ffi::MaybeError Write(std::string_view bytes) override;

    Descriptor input, output;
    Patience patience;
    pid_t owner = getpid();
  };

  wire::Stream& stream() { return overlay_ != nullptr ? *overlay_ : *link_; }

  std::unique_ptr<Link> link_ = std::make_unique<Link>();
  std::unique_ptr<wire::Stream> overlay_;  // TLS over the link, or a serial line in its place.
  ffi::MaybeError write_error_;
};

}  // namespace kiln::rpc
