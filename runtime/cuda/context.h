#pragma once

#include <cstdint>
#include <string>
#include <type_traits>

#include "ffi/error.h"
#include "runtime/core/accelerator.h"
#include "runtime/cuda/api.h"
#include "runtime/cuda/collectives.h"

namespace kiln::runtime::cuda {

// The driver of CUDA or of HIP, and the primary context of one device, which PyTorch and the like share.
class Context {
 public:
  enum class Vendor : uint8_t { kNvidia, kAmd };

  // Makes the context this thread's while it lasts. That fails once the driver has shut down or the device has been
  // reset, which frees all that was made in the context: its handles must then be dropped unused.
  class [[nodiscard]] Entered {
   public:
    explicit Entered(const Context& context);
    Entered(const Entered&) = delete;
    Entered& operator=(const Entered&) = delete;
    ~Entered();

    explicit operator bool() const { return is_entered_; }
    ffi::Error error() const;

   private:
    const Context& context_;
    bool is_entered_ = false;
    int earlier_device_ = 0;  // Under HIP.
  };

  Context() = default;
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  ffi::MaybeError Open(Vendor vendor, const DriverChoice& choice);

  Collectives& collectives() { return collectives_; }
  const Collectives& collectives() const { return collectives_; }
  const DriverChoice& choice() const { return choice_; }
  const std::string& device_name() const { return device_name_; }

  // Nothing if `result` is success. `action` is as in "launch a kernel".
  ffi::MaybeError Check(int result, const std::string& action) const;

#define KILN_DECLARE(name, hip_name, ...) std::add_pointer_t<__VA_ARGS__> name = nullptr;
  KILN_CUDA_FUNCTIONS(KILN_DECLARE)
#undef KILN_DECLARE

  // Null for the other vendor.
#define KILN_DECLARE(name, ...) std::add_pointer_t<__VA_ARGS__> name = nullptr;
  KILN_CUDA_ONLY_FUNCTIONS(KILN_DECLARE)
  KILN_HIP_ONLY_FUNCTIONS(KILN_DECLARE)
#undef KILN_DECLARE

 private:
  ffi::MaybeError Load(Vendor vendor);

  const char* api_ = nullptr;
  DriverChoice choice_;
  Collectives collectives_;
  std::string device_name_;
  int device_ = 0;
  void* handle_ = nullptr;
  uint64_t id_ = 0;  // A reset keeps the handle, but changes this.
};

}  // namespace kiln::runtime::cuda
