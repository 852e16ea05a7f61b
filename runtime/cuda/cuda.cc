// CUDA, and ROCm, whose HIP is the same interface.
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "runtime/cuda/context.h"
#include "runtime/cuda/stream.h"
#include "runtime/gpu/device.h"

namespace kiln::runtime {
namespace cuda {
namespace {

class CudaDevice final : public Device {
 public:
  static Opened Open(Context::Vendor vendor, const ffi::DeviceProgram& program, const DriverChoice& driver) {
    auto device = std::make_unique<CudaDevice>();
    ffi::MaybeError error = device->context_.Open(vendor, driver);
    if (!error) error = device->Load(program);
    if (error) return std::move(*error);
    return std::unique_ptr<Device>(std::move(device));
  }

  ~CudaDevice() override {
    const Context::Entered entered(context_);
    if (!entered) return;
    context_.collectives().Leave();
    for (void* module : modules_) context_.cuModuleUnload(module);
  }

  Address Allocate(size_t bytes) override {
    Address address = 0;
    const Context::Entered entered(context_);
    return entered && context_.cuMemAlloc_v2(&address, bytes) == 0 ? address : 0;
  }

  void Free(Address address) override {
    if (const Context::Entered entered(context_); entered) context_.cuMemFree_v2(address);
  }

  ffi::Result<std::shared_ptr<Queue>> NewQueue() override { return NewStream(context_, *this, kernels_); }

  ffi::MaybeError Join(const Group& group) override {
    if (context_.hipSetDevice != nullptr) return std::nullopt;
    const Context::Entered entered(context_);
    return entered ? context_.collectives().Join(context_.choice(), group) : entered.error();
  }

 private:
  ffi::MaybeError Load(const ffi::DeviceProgram& program) {
    const Context::Entered entered(context_);
    if (!entered) return entered.error();
    for (const ffi::DeviceModule& module : program.modules) {
      if (ffi::MaybeError error = Load(module)) return error;
    }
    for (const ffi::DeviceKernel& info : program.kernels) {
      void* function = nullptr;
      int result = context_.cuModuleGetFunction(&function, modules_[info.module], info.symbol.c_str());
      // A kernel must ask for more than 48 KiB.
      if (result == 0 && context_.cuFuncSetAttribute != nullptr) {
        result = context_.cuFuncSetAttribute(function, kMostSharedBytes, static_cast<int>(info.shared_bytes));
      }
      if (result != 0)
        return context_.Check(result, "load `" + info.symbol + "`, with " + std::to_string(info.shared_bytes) +
                                          " bytes of shared memory (see -max_shared_memory_per_block)");
      kernels_.push_back({&info, function});
    }
    return std::nullopt;
  }

  // The driver knows best which images its GPU can run.
  ffi::MaybeError Load(const ffi::DeviceModule& module) {
    int result = -1;
    std::string tried;
    for (const ffi::DeviceImage& image : module.images) {
      if (image.architecture == ffi::kSourceImage) continue;
      void* loaded = nullptr;
      result = context_.cuModuleLoadData(&loaded, image.bytes.c_str());
      if (result == 0) {
        modules_.push_back(loaded);
        return std::nullopt;
      }
      // Or the application would find the error after its own next call.
      if (context_.hipGetLastError != nullptr) context_.hipGetLastError();
      tried += (tried.empty() ? "" : ", ") + image.architecture;
    }
    const std::string action = "load code for " + tried + " on " + context_.device_name();
    return ffi::Error{kKilnUnsupportedError,
                      context_.Check(result, action)->message + "; add its architecture to the target's -arch"};
  }

  Context context_;
  std::vector<void*> modules_;
  std::vector<Kernel> kernels_;
};

}  // namespace
}  // namespace cuda

Device::Opened OpenCuda(const ffi::DeviceProgram& program, const DriverChoice& driver) {
  return cuda::CudaDevice::Open(cuda::Context::Vendor::kNvidia, program, driver);
}

Device::Opened OpenRocm(const ffi::DeviceProgram& program, const DriverChoice& driver) {
  return cuda::CudaDevice::Open(cuda::Context::Vendor::kAmd, program, driver);
}

}  // namespace kiln::runtime
