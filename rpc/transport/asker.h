#pragma once

#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "ffi/error.h"
#include "rpc/transport/address.h"
#include "rpc/transport/connection.h"

namespace kiln::rpc {

// The side of a connection that makes requests. Its errors start with the peer's name.
class Asker {
 public:
  static ffi::Result<Asker> Open(Connection connection, std::string peer, const std::optional<Secret>& secret);
  static ffi::Result<Asker> Dial(const Address& address, const std::optional<Secret>& secret, IsCancelled is_cancelled);

  ffi::Result<wire::Welcome> Greet(const char* service, int64_t device = 0);

  template <typename Answer>
  ffi::Result<Answer> Ask(const wire::Message& request) {
    ffi::Result<wire::Message> answer = Exchange(request);
    if (!answer.ok()) return answer.error();
    if (Answer* wanted = std::get_if<Answer>(&*answer)) return std::move(*wanted);
    return End("its answer does not fit the request");
  }

  // For a request that is answered by Done.
  ffi::MaybeError Tell(const wire::Message& request);

  // Closes the connection. This and every later request then fail with `why`.
  ffi::Error End(const std::string& why, KilnErrorKind kind = kKilnRuntimeError);
  bool has_ended() const { return end_.has_value(); }
  // Whether a request is what ended it, by crashing its process or by passing the deadline.
  bool was_ended_by_request() const { return was_ended_by_request_; }

  // For all requests from now on.
  void set_deadline(Deadline deadline) { connection_.patience().deadline = deadline; }

  // Any thread may call it, and a request in flight then fails.
  void HangUp() const { connection_.HangUp(); }

  // How long to stay behind other clients, and whom to tell of that.
  struct Queueing {
    Deadline until;
    void (*notify)() = nullptr;
  };
  void set_queueing(Queueing queueing) { queueing_ = queueing; }
  bool has_queued() const { return has_queued_; }

 private:
  Asker(Connection connection, std::string peer) : connection_(std::move(connection)), peer_(std::move(peer)) {}

  ffi::Result<wire::Message> Exchange(const wire::Message& request);

  Connection connection_;
  std::string peer_;
  ffi::MaybeError end_;
  bool was_ended_by_request_ = false;
  Queueing queueing_;
  bool has_queued_ = false;
};

// Dials and greets.
ffi::Result<Asker> DialTracker(const Address& address, const std::optional<Secret>& secret, IsCancelled is_cancelled);

// The other side of opening and of Greet, short of sending Welcome. A stranger has kSilenceSeconds for all of it.
ffi::MaybeError AwaitGreeting(Connection& connection, const wire::Hello& self, const std::optional<Secret>& secret);

}  // namespace kiln::rpc
