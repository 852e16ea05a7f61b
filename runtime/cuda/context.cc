#include "runtime/cuda/context.h"

#include <array>

#include "runtime/gpu/driver.h"

namespace kiln::runtime::cuda {

Context::Entered::Entered(const Context& context) : context_(context) {
  if (context.handle_ == nullptr) return;
  uint64_t id = 0;
  is_entered_ = context.hipSetDevice != nullptr
                    ? context.hipGetDevice(&earlier_device_) == 0 && context.hipSetDevice(context.device_) == 0
                    : context.cuCtxGetId(context.handle_, &id) == 0 && id == context.id_ &&
                          context.cuCtxPushCurrent_v2(context.handle_) == 0;
}

Context::Entered::~Entered() {
  void* popped = nullptr;
  if (is_entered_)
    context_.hipSetDevice != nullptr ? context_.hipSetDevice(earlier_device_) : context_.cuCtxPopCurrent_v2(&popped);
}

ffi::Error Context::Entered::error() const {
  return {kKilnRuntimeError,
          std::string("the ") + context_.api_ + " context that the model was loaded in is gone; load it again"};
}

// A reset leaves the count of references as it was, and a driver that has shut down just refuses.
Context::~Context() {
  if (handle_ != nullptr) cuDevicePrimaryCtxRelease_v2(device_);
}

ffi::MaybeError Context::Load(Vendor vendor) {
  const bool is_cuda = vendor == Vendor::kNvidia;
  api_ = is_cuda ? "CUDA" : "ROCm";
  ffi::Result<DriverLibrary> library =
      is_cuda
          ? DriverLibrary::Open("the CUDA driver", {"libcuda.so.1"}, choice_)
          : DriverLibrary::Open(
                "ROCm's HIP runtime",
                {"libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6", "/opt/rocm/lib/libamdhip64.so"}, choice_);
  if (!library.ok()) return library.error();
#define KILN_NEED(name, hip_name, ...) library->Need(name, is_cuda ? #name : #hip_name);
  KILN_CUDA_FUNCTIONS(KILN_NEED)
#undef KILN_NEED
#define KILN_NEED(name, ...) \
  if (is_cuda) library->Need(name, #name);
  KILN_CUDA_ONLY_FUNCTIONS(KILN_NEED)
#undef KILN_NEED
#define KILN_NEED(name, ...) \
  if (!is_cuda) library->Need(name, #name);
  KILN_HIP_ONLY_FUNCTIONS(KILN_NEED)
#undef KILN_NEED
  return library->error();
}

ffi::MaybeError Context::Open(Vendor vendor, const DriverChoice& choice) {
  choice_ = choice;
  if (ffi::MaybeError error = Load(vendor)) return error;
  int count = 0;
  int result = cuInit(0);
  // HIP's start fails in several ways without a device, but its count says so plainly.
  if (result == 0 || vendor == Vendor::kAmd) result = cuDeviceGetCount(&count);
  if (ffi::MaybeError error = Check(result == kNoDevice ? 0 : result, "start its driver"))
    return ffi::Error{kKilnUnsupportedError, error->message};
  if (ffi::MaybeError error = CheckDeviceIndex(api_, count, choice)) return error;

  std::array<char, 256> name = {};
  result = cuDeviceGet(&device_, choice.device_index);
  if (result == 0) result = cuDeviceGetName(name.data(), name.size() - 1, device_);
  if (result == 0) result = cuDevicePrimaryCtxRetain(&handle_, device_);
  if (result == 0 && cuCtxGetId != nullptr) result = cuCtxGetId(handle_, &id_);
  device_name_ = name.data();
  return Check(result, "open the device");
}

ffi::MaybeError Context::Check(int result, const std::string& action) const {
  if (result == 0) return std::nullopt;
  const char* text = nullptr;
  cuGetErrorString(result, &text);
  return ffi::Error{kKilnRuntimeError, std::string(api_) + " cannot " + action + ": " +
                                           (text != nullptr ? text : "unknown") + " (error " + std::to_string(result) +
                                           ")"};
}

}  // namespace kiln::runtime::cuda
