#include "rpc/client/session.h"

#include <algorithm>
#include <utility>

#include "rpc/transport/serial.h"
#include "runtime/cpu/clock.h"

namespace kiln::rpc {
namespace {

using ffi::Error;
using ffi::MaybeError;

// ssh may be asking for a password.
constexpr double kTunnelSilenceSeconds = 120;
constexpr double kSecondsBetweenTries = 0.25;

ffi::Result<Address> FirstStop(const Destination& destination) {
  if (destination.tracker.empty()) return Address::Parse(destination.address, kDevicePort);
  if (!wire::IsName(destination.key)) return Error{kKilnUsageError, std::string("a key must have ") + wire::kNameRule};
  return Address::Parse(destination.tracker, kTrackerPort);
}

Address AddressIn(const wire::Grant& grant, const Address& tracker) {
  return {grant.host.empty() ? tracker.host : wire::Printable(grant.host), static_cast<int>(grant.port)};
}

}  // namespace

MaybeError CheckSpelling(const Destination& destination) {
  if (!destination.serial.empty()) {
    const ffi::Result<SerialPort> port = SerialPort::Parse(destination.serial);
    return port.ok() ? MaybeError() : port.error();
  }
  const ffi::Result<Address> address = FirstStop(destination);
  return address.ok() || !destination.command.empty() ? MaybeError() : address.error();
}

ffi::Result<std::shared_ptr<Session>> Session::Open(const Destination& destination, Hooks hooks) {
  auto session = std::make_shared<Session>();
  session->queueing_ = {Deadline::In(destination.wait_seconds), hooks.on_queued};
  session->is_cancelled_ = hooks.is_cancelled;
  if (MaybeError error = session->Reach(destination)) return *error;
  return session;
}

ffi::Result<std::shared_ptr<Session>> Session::Over(Descriptor socket, std::string peer, Hooks hooks) {
  auto session = std::make_shared<Session>();
  Connection connection(std::move(socket), {.is_cancelled = hooks.is_cancelled});
  if (MaybeError error = session->Greet(Asker::Open(std::move(connection), std::move(peer), std::nullopt)))
    return *error;
  return session;
}

MaybeError Session::Reach(const Destination& destination) {
  if (!destination.command.empty()) return GoThrough(destination.command);
  if (!destination.serial.empty()) return ReachBoard(destination.serial);
  const ffi::Result<Address> address = FirstStop(destination);
  if (!address.ok()) return address.error();
  const ffi::Result<std::optional<Secret>> secret = ReadSecret(destination.secret_file);
  if (!secret.ok()) return secret.error();
  if (!destination.tracker.empty()) return Lease(*address, destination.key, *secret);
  return Greet(Asker::Dial(*address, *secret, is_cancelled_));
}

MaybeError Session::ReachBoard(const std::string& serial) {
  const ffi::Result<SerialPort> port = SerialPort::Parse(serial);
  if (!port.ok()) return port.error();
  ffi::Result<std::unique_ptr<wire::Stream>> line = OpenSerialLine(*port, is_cancelled_);
  if (!line.ok()) return line.error();
  return Greet(Asker::Open(Connection(std::move(*line)), "the board at " + port->device, std::nullopt));
}

MaybeError Session::GoThrough(const std::vector<std::string>& command) {
  ffi::Result<Descriptor> line = tunnel_.Open(command);
  if (!line.ok()) return line.error();
  Connection connection(std::move(*line), {{}, kTunnelSilenceSeconds, is_cancelled_});
  MaybeError error = Greet(Asker::Open(std::move(connection), "the device behind the command", std::nullopt));
  if (!error) return std::nullopt;
  if (const std::optional<int> status = tunnel_.Close()) {
    error->message += "; the command exited with " + std::to_string(*status);
  }
  if (!device_) error->message += "\nThe command must run `kiln-rpc serve --stdio`, and print nothing else to stdout.";
  return error;
}

// Once the tracker has answered, it and its devices may fail for a while: they may be restarting.
MaybeError Session::Lease(const Address& address, const std::string& key, const std::optional<Secret>& secret) {
  ffi::Result<Asker> tracker = DialTracker(address, secret, is_cancelled_);
  if (!tracker.ok()) return tracker.error();
  double seconds_lost = 0;  // Time in a queue is not.
  for (int64_t start = runtime::Nanoseconds();; tracker = DialTracker(address, secret, is_cancelled_)) {
    if (tracker.ok()) tracker->set_queueing(queueing_);
    const ffi::Result<wire::Grant> grant = tracker.ok() ? tracker->Ask<wire::Grant>(wire::Lease{key}) : tracker.error();
    bool has_queued = tracker.ok() && tracker->has_queued();
    if (has_queued) start = runtime::Nanoseconds();
    if (has_queued && !grant.ok()) seconds_lost = 0;

    device_.reset();
    MaybeError error = grant.ok() ? Greet(Asker::Dial(AddressIn(*grant, address), secret, is_cancelled_), grant->device)
                                  : grant.error();
    if (!error) {
      tracker_.emplace(std::move(*tracker));
      return std::nullopt;
    }
    if (device_ && device_->has_queued()) {
      has_queued = true;
      start = runtime::Nanoseconds();
    }
    if (tracker.ok()) tracker->HangUp();
    const int64_t now = runtime::Nanoseconds();
    seconds_lost += (now - std::exchange(start, now)) / 1e9;
    if (seconds_lost >= kSilenceSeconds || (has_queued && queueing_.until.has_passed()) ||
        !Await({}, {.is_cancelled = is_cancelled_}, Deadline::In(kSecondsBetweenTries)).ok()) {
      return error;
    }
  }
}

MaybeError Session::Greet(ffi::Result<Asker> device, int64_t granted) {
  if (!device.ok()) return device.error();
  device_.emplace(std::move(*device)).set_queueing(queueing_);
  ffi::Result<wire::Welcome> welcome = device_->Greet(wire::kDeviceService, granted);
  if (!welcome.ok()) return welcome.error();
  if (welcome->chunk_bytes < 1) return device_->End("it takes no data");
  welcome_ = std::move(*welcome);
  welcome_.chunk_bytes = std::min<int64_t>(welcome_.chunk_bytes, wire::kChunkBytes);
  return std::nullopt;
}

void Session::Close() {
  device_->End("the session is closed");
  tracker_.reset();
  tunnel_.Close();
}

void Session::Abandon(int64_t model) {
  const std::scoped_lock lock(mutex_);
  abandoned_.push_back(model);
}

MaybeError Session::UnloadAbandoned() {
  std::vector<int64_t> models;
  {
    const std::scoped_lock lock(mutex_);
    models.swap(abandoned_);
  }
  for (const int64_t model : models) {
    if (MaybeError error = device_->Tell(wire::Unload{model})) return error;
  }
  return std::nullopt;
}

}  // namespace kiln::rpc
