#include "runtime/gpu/driver.h"

#include <dlfcn.h>

namespace kiln::runtime {

ffi::Result<DriverLibrary> DriverLibrary::Open(const char* title, std::initializer_list<const char*> files,
                                               const DriverChoice& choice) {
  DriverLibrary library;
  library.title_ = title;
  library.choice_ = choice;
  if (choice.find_function != nullptr) return library;
  std::string first_failure;
  for (const char* file : files) {
    library.handle_ = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (library.handle_ != nullptr) return library;
    if (first_failure.empty()) first_failure = dlerror();
  }
  return ffi::Error{kKilnUnsupportedError, std::string(title) + " is not installed (" + first_failure + ")"};
}

void* DriverLibrary::Find(const char* name) const {
  return choice_.find_function != nullptr ? choice_.find_function(choice_.user, name) : dlsym(handle_, name);
}

ffi::MaybeError DriverLibrary::error() const {
  if (missing_ == nullptr) return std::nullopt;
  return ffi::Error{kKilnUnsupportedError, std::string(title_) + " is too old: it lacks " + missing_};
}

ffi::MaybeError CheckDeviceIndex(std::string_view api, int64_t count, const DriverChoice& choice) {
  if (choice.device_index >= 0 && choice.device_index < count) return std::nullopt;
  const std::string name(api);
  if (count == 0)
    return ffi::Error{kKilnUnsupportedError, "there is no " + name + " device, though its library is installed"};
  return ffi::Error{kKilnUnsupportedError, "there is no " + name + " device " + std::to_string(choice.device_index) +
                                               "; the last is " + std::to_string(count - 1)};
}

ffi::MaybeError CheckLimits(const ffi::DeviceProgram& program, const DeviceLimits& limits) {
  const auto refuse = [&](const std::string& why) {
    return ffi::Error{kKilnUnsupportedError, limits.name + " " + why};
  };
  for (const std::string& type : program.types) {
    if (type == "int8" ? limits.has_int8 : type == "int16" ? limits.has_int16 : limits.has_float64) continue;
    return refuse("lacks " + type + ", which the kernels use");
  }
  for (const ffi::DeviceKernel& kernel : program.kernels) {
    const bool has_threads = kernel.threads <= limits.threads;
    if (has_threads && kernel.shared_bytes <= limits.shared_bytes) continue;
    return refuse("is too small for the kernel `" + kernel.symbol + "`; add " +
                  (has_threads ? "-max_shared_memory_per_block=" : "-max_threads_per_block=") +
                  std::to_string(has_threads ? limits.shared_bytes : limits.threads) + " to the target");
  }
  return std::nullopt;
}

}  // namespace kiln::runtime
