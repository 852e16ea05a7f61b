#include "rpc/transport/asker.h"

#include <algorithm>
#include <cstdint>

#include "rpc/transport/tcp.h"

namespace kiln::rpc {
namespace {

using ffi::Error;
using ffi::MaybeError;

KilnErrorKind KindOf(const wire::Failure& failure) {
  const bool is_known = failure.kind >= kKilnRuntimeError && failure.kind <= kKilnUsageError;
  return is_known ? static_cast<KilnErrorKind>(failure.kind) : kKilnRuntimeError;
}

std::string ComplaintAbout(const wire::Hello* hello, const wire::Hello& self) {
  if (hello == nullptr) return "the first request must be Hello";
  if (hello->version < 1) return "the protocol has no version " + std::to_string(hello->version);
  if (hello->service != self.service) return "it is a " + self.service + ", not a " + wire::Printable(hello->service);
  if (hello->device != 0 && hello->device != self.device)
    return "it is not the device that the tracker has lent; see that one's --listen and --advertise";
  return "";
}

}  // namespace

ffi::Result<Asker> Asker::Open(Connection connection, std::string peer, const std::optional<Secret>& secret) {
  Asker asker(std::move(connection), std::move(peer));
  if (MaybeError error = asker.connection_.Open(Role::kClient, secret)) return asker.End(error->message);
  return asker;
}

ffi::Result<Asker> Asker::Dial(const Address& address, const std::optional<Secret>& secret, IsCancelled is_cancelled) {
  const Patience patience = {.silence_seconds = kSilenceSeconds, .is_cancelled = is_cancelled};
  ffi::Result<Descriptor> socket = Connect(address, secret.has_value(), patience);
  if (!socket.ok()) return Error{socket.error().kind, address.ToString() + ": " + socket.error().message};
  return Open(Connection(std::move(*socket), patience), address.ToString(), secret);
}

ffi::Result<wire::Welcome> Asker::Greet(const char* service, int64_t device) {
  ffi::Result<wire::Welcome> welcome = Ask<wire::Welcome>(wire::Hello{wire::kVersion, service, device});
  if (!welcome.ok()) return welcome;
  if (welcome->version != wire::kVersion) {
    return End("it speaks version " + std::to_string(welcome->version) + " of the protocol, which this Kiln does not");
  }
  if (welcome->silence_seconds > 0)
    connection_.patience().silence_seconds = std::min<int64_t>(welcome->silence_seconds, INT32_MAX);
  return welcome;
}

MaybeError Asker::Tell(const wire::Message& request) {
  const ffi::Result<wire::Done> done = Ask<wire::Done>(request);
  return done.ok() ? MaybeError() : done.error();
}

Error Asker::End(const std::string& why, KilnErrorKind kind) {
  HangUp();
  if (!end_) end_ = Error{kind, peer_ + ": " + why};
  return *end_;
}

ffi::Result<wire::Message> Asker::Exchange(const wire::Message& request) {
  if (end_) return Error{end_->kind, end_->message + " (that ended the session earlier)"};
  if (!connection_.is_ours()) return End("the session belongs to the process from which this one was forked");
  const std::string frame = wire::Encode(request);
  if (MaybeError error = wire::CheckFits(frame.size())) return *error;
  const MaybeError unsent = connection_.SendFrame(frame);
  const Deadline deadline = connection_.patience().deadline;
  // A peer that has hung up may have said why, which is then already here.
  if (unsent) set_deadline(Deadline::In(0));
  while (true) {
    ffi::Result<wire::Message> answer = connection_.Receive();
    const auto* failure = answer.ok() ? std::get_if<wire::Failure>(&*answer) : nullptr;
    if (failure != nullptr && failure->ending != wire::Failure::kGoesOn) {
      was_ended_by_request_ = failure->ending == wire::Failure::kCrashed;
      return End(wire::Printable(failure->message), KindOf(*failure));
    }
    if (unsent || !answer.ok()) {
      was_ended_by_request_ = deadline.has_passed();
      return End((unsent ? *unsent : answer.error()).message);
    }
    if (failure != nullptr) return Error{KindOf(*failure), peer_ + ": " + wire::Printable(failure->message)};
    const auto* waiting = std::get_if<wire::Waiting>(&*answer);
    if (waiting == nullptr) return answer;
    if (!waiting->is_queued) continue;
    if (!std::exchange(has_queued_, true) && queueing_.notify != nullptr) queueing_.notify();
    if (queueing_.until.has_passed()) return End("other clients kept the device busy for longer than the wait allows");
  }
}

ffi::Result<Asker> DialTracker(const Address& address, const std::optional<Secret>& secret, IsCancelled is_cancelled) {
  ffi::Result<Asker> tracker = Asker::Dial(address, secret, is_cancelled);
  if (!tracker.ok()) return tracker;
  const ffi::Result<wire::Welcome> welcome = tracker->Greet(wire::kTrackerService);
  if (!welcome.ok()) return welcome.error();
  return tracker;
}

MaybeError AwaitGreeting(Connection& connection, const wire::Hello& self, const std::optional<Secret>& secret) {
  connection.patience().deadline = Deadline::In(kSilenceSeconds);
  if (MaybeError error = connection.Open(Role::kServer, secret)) return error;
  const ffi::Result<wire::Message> first = connection.Receive(wire::kMaxShortFrameBytes);
  if (!first.ok()) return first.error();
  const std::string complaint = ComplaintAbout(std::get_if<wire::Hello>(&*first), self);
  if (!complaint.empty()) {
    connection.Send(wire::Failure{kKilnRuntimeError, complaint, wire::Failure::kOther});
    return Error{.message = complaint};
  }
  connection.patience().deadline = {};
  return std::nullopt;
}

}  // namespace kiln::rpc
