#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "ffi/device_program.h"
#include "ffi/error.h"
#include "ffi/value.h"
#include "runtime/gpu/device.h"

namespace kiln::runtime {

// What one session asks of a GPU, in order. Launches gather in a batch until something needs their results.
class Work {
 public:
  // The first two must outlive it.
  Work(const ffi::DeviceProgram& program, Device& device, std::shared_ptr<Queue> queue)
      : program_(program), device_(device), queue_(std::move(queue)), status_(device) {}

  // Memory for a value that is sized by data, or 0. Once released, it is kept for a later one of its size.
  Address Allocate(int64_t bytes);
  void Release(Address block);

  ffi::MaybeError Launch(uint32_t kernel, int64_t blocks, std::span<const int64_t> words);
  ffi::MaybeError CallLibrary(const char* name, std::span<const KilnAny> args);

  // Download and Finish fail if a check in a kernel has.
  ffi::MaybeError Upload(Address to, const void* from, int64_t bytes);
  ffi::MaybeError Download(void* to, Address from, int64_t bytes);
  ffi::MaybeError Copy(Address to, Address from, int64_t bytes);
  ffi::MaybeError Finish(bool waits);

  // Ends a run, however it went: drops what was not yet submitted, and releases all blocks.
  void Reset();

  Queue& queue() { return *queue_; }

 private:
  struct Block {
    DeviceBuffer memory;
    bool is_used;
  };

  ffi::MaybeError Submit();
  ffi::MaybeError Add(Batch::Launch launch, std::span<const uint64_t> words);
  ffi::MaybeError ClearStatus();
  ffi::MaybeError ReadStatus();

  const ffi::DeviceProgram& program_;
  Device& device_;
  std::shared_ptr<Queue> queue_;
  Batch batch_;
  std::vector<uint64_t> words_;
  std::vector<Block> blocks_;

  enum class Status : uint8_t { kUnknown, kClear, kInUse };
  DeviceBuffer status_;
  Status known_status_ = Status::kUnknown;
};

}  // namespace kiln::runtime
