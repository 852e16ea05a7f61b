// What the back ends share in reaching a driver, which is never linked.
#pragma once

#include <pthread.h>

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "ffi/device_program.h"
#include "ffi/error.h"
#include "runtime/core/accelerator.h"

namespace kiln::runtime {

class DriverLibrary {
 public:
  // The first of `files` that loads, unless `choice` brings its own functions. It is never unloaded, since drivers
  // leave threads and exit handlers behind. `title` is for messages, as in "the CUDA driver".
  static ffi::Result<DriverLibrary> Open(const char* title, std::initializer_list<const char*> files,
                                         const DriverChoice& choice);

  // Null if there is none.
  void* Find(const char* name) const;

  // Finds one that is needed. `error` tells of the first that was not there.
  template <class Function>
  void Need(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(Find(name));
    if (function == nullptr && missing_ == nullptr) missing_ = name;
  }
  ffi::MaybeError error() const;

 private:
  const char* title_ = nullptr;
  DriverChoice choice_;
  void* handle_ = nullptr;
  const char* missing_ = nullptr;
};

// Unless the driver of `api` has found so many devices that `choice` names one.
ffi::MaybeError CheckDeviceIndex(std::string_view api, int64_t count, const DriverChoice& choice);

struct DeviceLimits {
  std::string name;
  uint64_t threads, shared_bytes;
  bool has_int8 = true, has_int16 = true, has_float64 = true;
};
ffi::MaybeError CheckLimits(const ffi::DeviceProgram& program, const DeviceLimits& limits);

// std::mutex would need the C++ library.
class Mutex {
 public:
  class [[nodiscard]] Lock {
   public:
    explicit Lock(Mutex& mutex) : mutex_(mutex) { pthread_mutex_lock(&mutex_.mutex_); }
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock() { pthread_mutex_unlock(&mutex_.mutex_); }

   private:
    Mutex& mutex_;
  };

 private:
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
};

}  // namespace kiln::runtime
