#include "rpc/server/session.h"

#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <utility>

#include "rpc/server/child.h"
#include "rpc/server/session_folder.h"
#include "rpc/server/worker.h"
#include "rpc/transport/asker.h"
#include "runtime/cpu/core_count.h"
#include "runtime/cpu/features.h"

namespace kiln::rpc {
namespace {

using ffi::Error;
using ffi::MaybeError;

[[noreturn]] void Work(Connection keeper) {
  const rlimit no_core_file = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core_file);
  Worker worker;
  while (true) {
    const ffi::Result<std::string> frame = keeper.ReceiveFrame();
    if (!frame.ok()) _exit(1);
    const std::optional<wire::Message> request = wire::Decode(*frame);
    std::string answer =
        wire::Encode(request ? worker.Answer(*request) : wire::Failure{kKilnUsageError, "the request is malformed"});
    if (MaybeError error = wire::CheckFits(answer.size()))
      answer = wire::Encode(wire::Failure{error->kind, error->message});
    if (keeper.SendFrame(answer)) _exit(1);
  }
}

class Keeper {
 public:
  Keeper(Connection client, const SessionOptions& options, Descriptor turns)
      : client_(std::move(client)), options_(options), turns_(std::move(turns)) {}

  std::string Keep() {
    client_.patience().is_cancelled = IsAskedToStop;
    if (MaybeError error =
            AwaitGreeting(client_, {.service = wire::kDeviceService, .device = options_.device}, options_.secret))
      return error->message;
    MaybeError error = turns_.is_open() ? AwaitTurn() : MaybeError();
    if (!error) error = Serve();
    if (!error) return "";
    std::string why = Interruption().value_or(*error).message;
    if (Interruption()) ending_ = IsAskedToStop() ? wire::Failure::kOther : wire::Failure::kTimeLimit;
    client_.patience() = {Deadline::In(kPulseSeconds)};
    client_.Send(wire::Failure{kKilnRuntimeError, why, ending_});
    return why;
  }

 private:
  MaybeError Interruption() {
    if (IsAskedToStop()) return Error{.message = "the server was stopped"};
    if (!client_.patience().deadline.has_passed()) return std::nullopt;
    return Error{.message = "the session reached the server's --time-limit of " +
                            std::to_string(options_.time_limit_seconds) + " s"};
  }

  // Meanwhile the client hears a pulse, and is watched.
  MaybeError AwaitOnClientsBehalf(pollfd event, wire::Waiting pulse) {
    while (true) {
      pollfd events[] = {event, client_.hangup()};
      const ffi::Result<bool> happened = Await(events, client_.patience(), Deadline::In(kPulseSeconds));
      if (!happened.ok()) return happened.error();
      if (events[1].revents != 0)
        return Error{.message = pulse.is_queued ? "has left the queue" : "has left without its answer"};
      if (*happened) return std::nullopt;
      if (MaybeError error = client_.Send(pulse)) return error;
    }
  }

  MaybeError AwaitTurn() {
    char token = 0;
    send(turns_.number(), &token, 1, MSG_NOSIGNAL);
    if (MaybeError error = AwaitOnClientsBehalf({turns_.number(), POLLIN}, {.is_queued = true})) return error;
    return read(turns_.number(), &token, 1) == 1 ? MaybeError() : Error{.message = "the server was stopped"};
  }

  MaybeError Serve() {
    ffi::Result<SessionFolder> folder = SessionFolder::Create();
    if (!folder.ok()) return folder.error();
    ffi::Result<Child::Fork> fork = Child::Start(Child::Ending::kKilled, SOCK_STREAM);
    if (!fork.ok()) return fork.error();
    if (!fork->child.exists()) {
      client_.CloseCopy();
      turns_.Close();
      if (!folder->Enter()) _exit(1);
      Work(Connection(std::move(fork->line), {}));
    }
    client_.patience().deadline = Deadline::In(options_.time_limit_seconds);
    const wire::Welcome welcome = {wire::kVersion, wire::kChunkBytes, options_.time_limit_seconds, ThisMachine()};
    if (MaybeError error = client_.Send(welcome)) return error;
    return Relay(Connection(std::move(fork->line), client_.patience()), fork->child);
  }

  MaybeError Relay(Connection worker, Child& process) {
    const auto lost = [&] {
      ending_ = wire::Failure::kCrashed;
      return Error{.message = "the session's process " + process.End()};
    };
    // A client that never pauses is never waited for, so no wait would notice.
    while (!Interruption()) {
      const ffi::Result<std::string> request = client_.ReceiveFrame();
      if (!request.ok()) return client_.has_hung_up() ? MaybeError() : request.error();
      if (worker.SendFrame(*request)) return lost();
      if (MaybeError error = AwaitOnClientsBehalf(worker.arrival(), {})) return error;
      const ffi::Result<std::string> answer = worker.ReceiveFrame();
      if (!answer.ok()) return lost();
      if (MaybeError error = client_.SendFrame(*answer)) return error;
    }
    return Interruption();
  }

  Connection client_;
  const SessionOptions& options_;
  Descriptor turns_;
  wire::Failure::Ending ending_ = wire::Failure::kOther;
};

}  // namespace

wire::Machine ThisMachine() {
  return {std::string(runtime::Architecture()), runtime::OptionalFeatures(), runtime::DefaultThreadCount(),
          "linux-gnu"};
}

std::string KeepSession(Connection client, const SessionOptions& options, Descriptor turns) {
  return Keeper(std::move(client), options, std::move(turns)).Keep();
}

}  // namespace kiln::rpc
