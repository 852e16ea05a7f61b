#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <utility>

#include "ffi/error.h"
#include "rpc/transport/descriptor.h"

namespace kiln::rpc {

// SIGINT, SIGTERM and SIGHUP then ask this process to stop, so that it can clean up.
void CatchStopSignals();
bool IsAskedToStop();

// A forked process, which outlives neither this object nor its parent.
class Child {
 public:
  enum class Ending : uint8_t {
    kAsked,   // To stop.
    kKilled,  // With all that it has started.
  };

  struct Fork;
  // Returns in both processes, as fork does. They are joined by a pair of sockets of `socket_type`.
  static ffi::Result<Fork> Start(Ending ending, int socket_type);

  Child() = default;
  Child(Child&& other) noexcept { *this = std::move(other); }
  Child& operator=(Child&& other) noexcept {
    std::swap(id_, other.id_);
    std::swap(ending_, other.ending_);
    return *this;
  }
  ~Child() { End(); }

  bool exists() const { return id_ > 0; }

  // Waits for it to end, and says how it did, as in "exited with 1".
  std::string End();

  // For a sibling, which has only a copy of this object.
  void Disown() { id_ = 0; }

 private:
  pid_t id_ = 0;
  Ending ending_ = Ending::kAsked;
};

struct Child::Fork {
  Child child;  // It exists only in the parent.
  Descriptor line;
};

}  // namespace kiln::rpc
