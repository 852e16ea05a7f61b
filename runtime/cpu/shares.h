#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

namespace kiln::runtime {

// The shares of a job that one worker has yet to start. It takes them from the front, and workers that have run out
// of their own take them from the back.
class Shares {
 public:
  // Only while none are left.
  void Assign(int32_t first, int32_t end) { range_.store({first, end}, std::memory_order_relaxed); }

  std::optional<int32_t> TakeFirst() { return Take(1, 0); }
  std::optional<int32_t> TakeLast() { return Take(0, 1); }

 private:
  struct alignas(8) Range {
    int32_t first, end;
  };

  // The fork and the join order all that shares read and write.
  std::optional<int32_t> Take(int32_t from_front, int32_t from_back) {
    for (Range left = range_.load(std::memory_order_relaxed); left.first < left.end;) {
      const Range rest = {left.first + from_front, left.end - from_back};
      if (range_.compare_exchange_weak(left, rest, std::memory_order_relaxed))
        return from_front == 1 ? left.first : rest.end;
    }
    return std::nullopt;
  }

  std::atomic<Range> range_ = Range{0, 0};
};

}  // namespace kiln::runtime
