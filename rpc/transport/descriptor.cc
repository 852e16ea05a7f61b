#include "rpc/transport/descriptor.h"

#include <sys/socket.h>

#include <cerrno>
#include <cstring>

namespace kiln::rpc {

ffi::Error SystemFailure(const std::string& what) { return {kKilnRuntimeError, what + ": " + std::strerror(errno)}; }

ffi::Result<SocketPair> MakeSocketPair(int type) {
  int ends[2];
  if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) != 0) return SystemFailure("cannot make a pair of sockets");
  return SocketPair{Descriptor(ends[0]), Descriptor(ends[1])};
}

}  // namespace kiln::rpc
