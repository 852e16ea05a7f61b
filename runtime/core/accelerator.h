// All that the core knows of GPUs, so that a runtime for the CPU alone holds none of their code.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "ffi/abi.h"
#include "ffi/error.h"
#include "ffi/metadata.h"

namespace kiln::runtime {

// As in KilnModelOptions.
struct DriverChoice {
  int32_t device_index = 0;
  void* (*find_function)(void* user, const char* name) = nullptr;
  void* user = nullptr;
};

// As KilnGroup.
struct Group {
  int32_t rank, count;
  int32_t (*broadcast)(void* user, void* bytes, size_t size);
  void* user;
};

// The GPU's side of a session.
class AcceleratorSession {
 public:
  virtual ~AcceleratorSession() = default;

  // Calls `entry` with a context that adds the GPU to `host`. The arguments may be in either's memory, and `buffers`
  // are as Session::Run takes its outputs. Returns nonzero after recording an error.
  virtual int32_t Call(KilnContext& host, KilnEntry entry, std::span<const KilnAny> inputs,
                       std::span<const KilnAny> buffers) = 0;

  virtual ffi::MaybeError SetStream(void* stream) = 0;
};

// A GPU that has a model's kernels and weights. It must outlive its sessions, which may be on any threads.
class Accelerator {
 public:
  using Opened = ffi::Result<std::unique_ptr<Accelerator>>;

  virtual ~Accelerator() = default;
  virtual ffi::Result<std::unique_ptr<AcceleratorSession>> NewSession(const ffi::EntryInfo& entry) = 0;

  virtual ffi::MaybeError Join(const Group& group) = 0;

  // Sets the data and the device of `tensor`, unless memory has run out. It lasts as long as the result.
  virtual std::shared_ptr<void> Allocate(int64_t bytes, DLTensor& tensor) = 0;
};

// For metadata with a device program. A target of //runtime/back_ends defines it, with the GPUs that it was given.
Accelerator::Opened OpenAccelerator(const ffi::Metadata& metadata, std::string_view weights,
                                    const DriverChoice& driver);

}  // namespace kiln::runtime
