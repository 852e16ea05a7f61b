#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <span>
#include <string>
#include <utility>

#include "rpc/client/machine_target.h"
#include "rpc/server/child.h"
#include "rpc/server/server.h"
#include "rpc/server/session_folder.h"
#include "rpc/tracker/tracker.h"
#include "rpc/transport/asker.h"
#include "runtime/kiln_runtime.h"
#include "tools/kiln_rpc/options.h"

namespace kiln::rpc_tool {
namespace {

using ffi::Error;
using ffi::MaybeError;

// Finds now what would otherwise fail in every session.
MaybeError PrepareToServe() {
  rpc::CatchStopSignals();
  rpc::SessionFolder::RemoveAbandoned();
  const ffi::Result<rpc::SessionFolder> folder = rpc::SessionFolder::Create();
  return folder.ok() ? MaybeError() : folder.error();
}

MaybeError ServeOnStdio(const rpc::SessionOptions& options) {
  if (isatty(STDIN_FILENO) != 0) return Error{.message = "--stdio is for `kiln run --rpc-command`, not for a terminal"};
  rpc::Connection client(rpc::Descriptor(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)), {},
                         rpc::Descriptor(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3)));
  // What a model or a driver prints must not land among the frames.
  const rpc::Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  dup2(nothing.number(), STDIN_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  if (MaybeError error = PrepareToServe()) return error;
  const std::string why = rpc::KeepSession(std::move(client), options);
  return why.empty() ? MaybeError() : Error{.message = "on the device: " + why};
}

ffi::Result<rpc::Socket> ListenAndTell(const rpc::Address& address, const std::optional<rpc::Secret>& secret) {
  ffi::Result<rpc::Socket> listener = rpc::Listen(address, secret.has_value());
  if (!listener.ok()) return listener;
  std::printf("Listening on %s\n", listener->endpoint.address().ToString().c_str());
  std::fflush(stdout);
  return listener;
}

MaybeError Serve(const Options& options, const rpc::SessionOptions& sessions) {
  if (options.registration && !sessions.secret) {
    const auto tracker = rpc::Resolve(options.registration->tracker, false);
    if (!tracker.ok()) return Error{.message = "--tracker: " + tracker.error().message};
  }
  if (MaybeError error = PrepareToServe()) return error;
  ffi::Result<rpc::Socket> listener = ListenAndTell(options.address, sessions.secret);
  if (!listener.ok()) return listener.error();
  rpc::Serve(std::move(*listener), sessions, options.registration);
  return std::nullopt;
}

MaybeError Track(const rpc::Address& address, const std::optional<rpc::Secret>& secret) {
  const ffi::Result<rpc::Socket> listener = ListenAndTell(address, secret);
  if (!listener.ok()) return listener.error();
  rpc::Track(*listener, secret);
}

MaybeError PrintStatus(const rpc::Address& address, const std::optional<rpc::Secret>& secret) {
  ffi::Result<rpc::Asker> tracker = rpc::DialTracker(address, secret, nullptr);
  if (!tracker.ok()) return tracker.error();
  const ffi::Result<rpc::wire::Summary> summary = tracker->Ask<rpc::wire::Summary>(rpc::wire::Survey());
  if (!summary.ok()) return summary.error();
  constexpr char kRow[] = "%-16s %-22s %-6s %-7s %s\n";
  std::printf(kRow, "key", "address", "state", "queued", "target");
  for (const rpc::wire::Offer& device : summary->devices) {
    const rpc::Address place = {device.host.empty() ? address.host : device.host, static_cast<int>(device.port)};
    const std::string queued = std::to_string(std::ranges::count(summary->queue, device.key, &rpc::wire::Lease::key));
    std::printf(kRow, rpc::wire::Printable(device.key).c_str(), rpc::wire::Printable(place.ToString()).c_str(),
                device.is_busy ? "busy" : "free", queued.c_str(), rpc::TargetFor(device.machine).c_str());
  }
  return std::nullopt;
}

MaybeError Execute(const Options& options) {
  rpc::SessionOptions sessions;
  if (options.time_limit_seconds) sessions.time_limit_seconds = *options.time_limit_seconds;
  if (options.command == Command::kServeStdio) return ServeOnStdio(sessions);
  const ffi::Result<std::optional<rpc::Secret>> secret = rpc::ReadSecret(options.secret_file);
  if (!secret.ok()) return secret.error();
  sessions.secret = *secret;
  if (options.command == Command::kServe) return Serve(options, sessions);
  return (options.command == Command::kTracker ? Track : PrintStatus)(options.address, *secret);
}

int Main(std::span<char* const> args) {
  const ffi::Result<Options> options = ParseOptions(args);
  if (!options.ok()) {
    std::fprintf(stderr, "error: %s\nRun with --help for usage.\n",
                 rpc::wire::Printable(options.error().message).c_str());
    return 2;
  }
  MaybeError error;
  if (options->command == Command::kHelp) {
    std::fputs(kUsage, stdout);
  } else if (options->command == Command::kVersion) {
    std::printf("kiln-rpc %d.%d.%d\n", KILN_VERSION / 10000, KILN_VERSION / 100 % 100, KILN_VERSION % 100);
  } else {
    error = Execute(*options);
  }
  if (!error && std::fflush(stdout) != 0) error = Error{kKilnFileError, "cannot write to stdout"};
  if (error) std::fprintf(stderr, "error: %s\n", rpc::wire::Printable(error->message).c_str());
  return error ? 1 : 0;
}

}  // namespace
}  // namespace kiln::rpc_tool

int main(int argc, char** argv) {
  // A closed pipe or a limit on file size is then a failed write. Children are waited for, whatever was inherited.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  return kiln::rpc_tool::Main({argv + 1, argv + argc});
}
