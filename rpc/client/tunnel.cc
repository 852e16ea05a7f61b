#include "rpc/client/tunnel.h"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <fstream>
#include <iterator>
#include <utility>

#include "rpc/transport/patience.h"

namespace kiln::rpc {
namespace {

bool EndsSoon(pid_t process, int& status) {
  const Deadline deadline = Deadline::In(2 * kPulseSeconds);
  while (waitpid(process, &status, WNOHANG) == 0) {
    if (deadline.has_passed()) return false;
    poll(nullptr, 0, 2);
  }
  return true;
}

// A shell does not pass a signal on. A group of their own would do, but ssh could then not ask for a password.
void SignalWithDescendants(pid_t process, int signal) {
  const std::string id = std::to_string(process);
  std::ifstream listing("/proc/" + id + "/task/" + id + "/children");
  const std::vector<pid_t> children{std::istream_iterator<pid_t>(listing), {}};
  kill(process, signal);
  for (const pid_t child : children) SignalWithDescendants(child, signal);
}

}  // namespace

ffi::Result<Descriptor> Tunnel::Open(std::vector<std::string> command) {
  ffi::Result<SocketPair> line = MakeSocketPair(SOCK_STREAM);
  if (!line.ok()) return line.error();
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) {
    posix_spawn_file_actions_adddup2(&actions, line->theirs.number(), stream);
  }
  const int problem = posix_spawnp(&process_, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (problem == 0) return std::move(line->ours);
  process_ = 0;
  errno = problem;
  return SystemFailure("cannot start " + command[0]);
}

std::optional<int> Tunnel::Close() {
  const pid_t process = std::exchange(process_, 0);
  int status = -1;
  for (const int signal : {SIGTERM, SIGKILL, 0}) {
    if (process == 0 || EndsSoon(process, status)) break;
    SignalWithDescendants(process, signal);
  }
  return WIFEXITED(status) ? std::optional(WEXITSTATUS(status)) : std::nullopt;
}

}  // namespace kiln::rpc
