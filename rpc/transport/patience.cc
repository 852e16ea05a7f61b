#include "rpc/transport/patience.h"

#include <algorithm>
#include <cerrno>
#include <string>

#include "rpc/transport/descriptor.h"
#include "runtime/cpu/clock.h"

namespace kiln::rpc {
namespace {

constexpr int kMillisecondsBetweenChecks = 200;
constexpr double kSecondsOfEternity = 1e9;

}  // namespace

Deadline Deadline::In(double seconds) {
  Deadline deadline;
  if (seconds < kSecondsOfEternity) {
    deadline.nanoseconds_ = runtime::Nanoseconds() + static_cast<int64_t>(std::max(seconds, 0.0) * 1e9);
  }
  return deadline;
}

bool Deadline::has_passed() const { return runtime::Nanoseconds() >= nanoseconds_; }

int Deadline::MillisecondsLeft(int most) const {
  return std::clamp<int64_t>((nanoseconds_ - runtime::Nanoseconds()) / 1'000'000 + 1, 0, most);
}

ffi::Result<bool> Await(std::span<pollfd> events, const Patience& patience, Deadline until) {
  const Deadline silence = Deadline::In(patience.silence_seconds);
  const Deadline first = std::min({until, silence, patience.deadline});
  while (true) {
    if (patience.is_cancelled != nullptr && patience.is_cancelled()) return ffi::Error{.message = "interrupted"};
    if (patience.deadline.has_passed()) return ffi::Error{.message = "timed out"};
    const int count = poll(events.data(), events.size(), first.MillisecondsLeft(kMillisecondsBetweenChecks));
    if (count > 0) return true;
    if (count < 0 && errno != EINTR) return SystemFailure("cannot wait");
    if (until.has_passed()) return false;
    if (count == 0 && silence.has_passed()) {
      return ffi::Error{.message =
                            "no answer for " + std::to_string(static_cast<int>(patience.silence_seconds)) + " s"};
    }
  }
}

}  // namespace kiln::rpc
