#include "tools/tune/build.h"

#include <sys/socket.h>
#include <unistd.h>

#include <string>

#include "ir/node/status.h"
#include "rpc/transport/connection.h"
#include "tools/run/runner.h"

namespace kiln::tune {

absl::StatusOr<Build> Build::Start(const std::function<absl::Status()>& compile, double timeout_seconds) {
  KILN_ASSIGN_OR_RETURN(rpc::Child::Fork process,
                        run::ToStatusOr(rpc::Child::Start(rpc::Child::Ending::kKilled, SOCK_STREAM)));
  if (process.child.exists()) return Build(std::move(process), rpc::Deadline::In(timeout_seconds));
  // No exception may carry the child on into its parent's code.
  [&]() noexcept { rpc::Connection(std::move(process.line), {}).SendFrame(compile().message()); }();
  _exit(0);
}

absl::Status Build::Finish(rpc::IsCancelled is_cancelled) {
  rpc::Connection child(std::move(process_.line), {.deadline = deadline_, .is_cancelled = is_cancelled});
  const ffi::Result<std::string> complaint = child.ReceiveFrame();
  const bool has_died = !complaint.ok() && child.has_hung_up();
  const std::string ending = process_.child.End();
  if (has_died) return Error("the compiler ", ending);
  if (!complaint.ok()) return Error("compiling: ", complaint.error().message);
  return complaint->empty() ? absl::OkStatus() : Error(*complaint);
}

}  // namespace kiln::tune
