#pragma once

#include <poll.h>

#include <cstdint>
#include <limits>
#include <span>

#include "ffi/error.h"

namespace kiln::rpc {

// A peer that is alive sends something at least this often while it is waited for.
inline constexpr double kPulseSeconds = 1;

// How long connecting and greeting may each take, and a device or a tracker may stay silent.
inline constexpr double kSilenceSeconds = 10;

// A time on the monotonic clock.
class Deadline {
 public:
  Deadline() = default;  // Never.
  static Deadline In(double seconds);

  bool has_passed() const;
  // Rounded up, and no more than `most`.
  int MillisecondsLeft(int most) const;

  auto operator<=>(const Deadline&) const = default;

 private:
  int64_t nanoseconds_ = std::numeric_limits<int64_t>::max();
};

// Asked several times a second while waiting, and after each signal.
using IsCancelled = bool (*)();

// When to give up on a peer.
struct Patience {
  Deadline deadline;
  double silence_seconds = std::numeric_limits<double>::infinity();  // In any one wait.
  IsCancelled is_cancelled = nullptr;
};

// Whether one of `events` came about before `until`. Running out of patience is an error.
ffi::Result<bool> Await(std::span<pollfd> events, const Patience& patience, Deadline until = {});

}  // namespace kiln::rpc
