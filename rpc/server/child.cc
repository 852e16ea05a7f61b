#include "rpc/server/child.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

namespace kiln::rpc {
namespace {

constexpr int kStopSignals[] = {SIGHUP, SIGINT, SIGTERM};

volatile std::sig_atomic_t is_asked_to_stop = 0;

}  // namespace

void CatchStopSignals() {
  struct sigaction catching = {};
  catching.sa_handler = [](int) { is_asked_to_stop = 1; };
  for (const int number : kStopSignals) {
    struct sigaction before = {};
    sigaction(number, nullptr, &before);
    // As under nohup. Children rely on SIGTERM.
    if (before.sa_handler != SIG_IGN || number == SIGTERM) sigaction(number, &catching, nullptr);
  }
}

bool IsAskedToStop() { return is_asked_to_stop != 0; }

ffi::Result<Child::Fork> Child::Start(Ending ending, int socket_type) {
  ffi::Result<SocketPair> line = MakeSocketPair(socket_type);
  if (!line.ok()) return line.error();
  const pid_t parent = getpid();
  Child child;
  child.id_ = fork();
  child.ending_ = ending;
  if (child.id_ < 0) return SystemFailure("cannot start a process");
  // Both do this, since either may run first.
  if (ending == Ending::kKilled) setpgid(child.id_, child.id_);
  if (child.exists()) return Fork{std::move(child), std::move(line->ours)};

  if (ending == Ending::kKilled) {
    for (const int number : kStopSignals) std::signal(number, SIG_DFL);
    std::signal(SIGTTOU, SIG_IGN);  // Its group is in the background, yet may print.
  }
  prctl(PR_SET_PDEATHSIG, ending == Ending::kKilled ? SIGKILL : SIGTERM);
  if (getppid() != parent) _exit(1);
  return Fork{Child(), std::move(line->theirs)};
}

std::string Child::End() {
  if (!exists()) return "";
  const pid_t id = std::exchange(id_, 0);
  if (ending_ == Ending::kKilled) kill(-id, SIGKILL);
  kill(id, ending_ == Ending::kKilled ? SIGKILL : SIGTERM);
  kill(id, SIGCONT);
  int status = 0;
  while (waitpid(id, &status, 0) < 0 && errno == EINTR) continue;
  if (!WIFSIGNALED(status)) return "exited with " + std::to_string(WEXITSTATUS(status));
  return "was ended by signal " + std::to_string(WTERMSIG(status)) + " (" + strsignal(WTERMSIG(status)) + ")";
}

}  // namespace kiln::rpc
