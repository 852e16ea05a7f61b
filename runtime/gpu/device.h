// What each GPU's back end supplies. Its memory has addresses, so that host code can plan it as it does the CPU's.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "ffi/device_program.h"
#include "ffi/error.h"
#include "runtime/core/accelerator.h"

namespace kiln::runtime {

using Address = uint64_t;

// Work that is handed over at once. A run with the same sizes and memory as an earlier one makes equal batches.
struct Batch {
  struct Launch {
    uint32_t kernel = 0;
    int32_t blocks = 0;
    uint32_t first_word = 0, word_count = 0;

    // If set, it is a call of a library instead, and for each tensor its words are the address, the DLDataType, the
    // rank and the extents. Equal names have one address.
    const char* call = nullptr;

    friend bool operator==(const Launch&, const Launch&) = default;
  };

  std::span<const uint64_t> WordsOf(const Launch& launch) const {
    return std::span(words).subspan(launch.first_word, launch.word_count);
  }

  friend bool operator==(const Batch&, const Batch&) = default;

  std::vector<Launch> launches;
  std::vector<uint64_t> words;
};

// Does its work in order, but may return before it is done. No size is 0.
class Queue {
 public:
  virtual ~Queue() = default;

  // `from` must not change until Wait, unless it is ordinary memory, which the driver has read on return.
  virtual ffi::MaybeError Upload(Address to, const void* from, size_t bytes) = 0;
  virtual ffi::MaybeError Download(void* to, Address from, size_t bytes) = 0;  // It waits.
  virtual ffi::MaybeError Copy(Address to, Address from, size_t bytes) = 0;
  virtual ffi::MaybeError Submit(const Batch& batch) = 0;
  virtual ffi::MaybeError Wait() { return std::nullopt; }

  // Later work goes to the caller's stream, or with null to the queue's own.
  virtual ffi::MaybeError SetStream(void* stream) {
    return stream == nullptr ? ffi::MaybeError() : ffi::Error{kKilnUsageError, "only CUDA and ROCm have streams"};
  }
};

// One GPU, with the kernels of one program. Any thread may call it.
class Device {
 public:
  using Opened = ffi::Result<std::unique_ptr<Device>>;

  virtual ~Device() = default;

  // Aligned for any vector, or 0 if there is no such memory. Free waits for the work that may use it.
  virtual Address Allocate(size_t bytes) = 0;
  virtual void Free(Address address) = 0;

  virtual ffi::Result<std::shared_ptr<Queue>> NewQueue() = 0;

  // Only one with collectives of its own has anything to do.
  virtual ffi::MaybeError Join(const Group& /*group*/) { return std::nullopt; }
};

// A device that is its own queue, and finishes each piece of work before it returns.
class SynchronousDevice : public Device, public Queue {
 public:
  ffi::Result<std::shared_ptr<Queue>> NewQueue() final {
    return std::shared_ptr<Queue>(std::shared_ptr<Queue>(), this);
  }
};

// The program must outlive the device.
using DeviceOpener = Device::Opened(const ffi::DeviceProgram& program, const DriverChoice& driver);
DeviceOpener OpenCuda, OpenMetal, OpenOpenCl, OpenRocm, OpenVulkan;

// Memory of a device, which only ever grows.
class DeviceBuffer {
 public:
  explicit DeviceBuffer(Device& device) : device_(&device) {}
  DeviceBuffer(DeviceBuffer&& other) noexcept
      : device_(other.device_), address_(std::exchange(other.address_, 0)), capacity_(other.capacity_) {}
  DeviceBuffer& operator=(DeviceBuffer&&) = delete;
  ~DeviceBuffer() { Free(); }

  // Drops the contents if it must grow. On success the address is not 0, even for no bytes.
  [[nodiscard]] bool Reserve(int64_t bytes) {
    if (address_ != 0 && bytes <= capacity_) return bytes >= 0;
    // Freeing waits for the GPU, so what has grown once gets room to grow on.
    const int64_t spare = address_ != 0 ? bytes / 8 : 0;
    Free();
    constexpr int64_t kGranule = 256;
    if (bytes < 0 || bytes > INT64_MAX / 2) return false;
    capacity_ = (bytes + spare) / kGranule * kGranule + kGranule;
    address_ = device_->Allocate(capacity_);
    return address_ != 0;
  }

  Address address() const { return address_; }
  int64_t capacity() const { return capacity_; }

 private:
  void Free() {
    if (address_ != 0) device_->Free(std::exchange(address_, 0));
  }

  Device* device_;
  Address address_ = 0;
  int64_t capacity_ = 0;
};

}  // namespace kiln::runtime
