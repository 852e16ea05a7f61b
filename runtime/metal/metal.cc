// Metal 3 on Apple silicon, whose memory the CPU shares. Kernels get the addresses of buffers, so each batch declares
// all of them.
#include <algorithm>
#include <cstring>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "runtime/gpu/device.h"
#include "runtime/gpu/driver.h"
#include "runtime/metal/objective_c.h"

namespace kiln::runtime {
namespace metal {
namespace {

constexpr int64_t kFamilyApple7 = 1007;  // Of the M1, which is the first with matrices.
constexpr int64_t kFamilyMetal3 = 5001;
constexpr size_t kLanguage3 = 3 << 16;
constexpr size_t kSharedStorage = 0;
constexpr size_t kReadAndWrite = 3;
constexpr size_t kThreadgroupGranule = 16;

struct Size {
  size_t width, height = 1, depth = 1;
};

class MetalDevice final : public SynchronousDevice {
 public:
  explicit MetalDevice(const ffi::DeviceProgram& program) : program_(program) {}

  ~MetalDevice() override {
    for (Object pipeline : pipelines_) objc_.Release(pipeline);
    objc_.Release(queue_);
    objc_.Release(devices_);
  }

  ffi::MaybeError Open(const DriverChoice& driver) {
    ffi::Result<DriverLibrary> library =
        DriverLibrary::Open("Metal", {"/System/Library/Frameworks/Metal.framework/Metal"}, driver);
    if (!library.ok()) return library.error();
    Object (*copy_devices)() = nullptr;
    library->Need(copy_devices, "MTLCopyAllDevices");
    objc_.Load(*library);
    if (ffi::MaybeError error = library->error()) return error;

    const ObjectiveC::Pool pool(objc_);
    devices_ = copy_devices();
    if (ffi::MaybeError error = CheckDeviceIndex("Metal", objc_.Send<int64_t>(devices_, "count"), driver)) return error;
    device_ = objc_.Send(devices_, "objectAtIndex:", static_cast<size_t>(driver.device_index));
    if (!objc_.Send<bool>(device_, "supportsFamily:", kFamilyApple7) ||
        !objc_.Send<bool>(device_, "supportsFamily:", kFamilyMetal3)) {
      return ffi::Error{kKilnUnsupportedError,
                        objc_.Text(objc_.Send(device_, "name")) +
                            " lacks Metal 3, or is not Apple's; Kiln needs Apple silicon and macOS 13"};
    }
    queue_ = objc_.Send(device_, "newCommandQueue");
    pipelines_.resize(program_.kernels.size());
    for (size_t module = 0; module < program_.modules.size(); ++module) {
      if (ffi::MaybeError error = Compile(module)) return error;
    }
    return std::nullopt;
  }

  Address Allocate(size_t bytes) override {
    const Mutex::Lock lock(mutex_);
    Object buffer = objc_.Send(device_, "newBufferWithLength:options:", bytes, kSharedStorage);
    if (buffer == nullptr) return 0;
    buffers_.push_back(buffer);
    return ranges_.emplace_back(objc_.Send<Address>(buffer, "gpuAddress"), bytes, objc_.Send<char*>(buffer, "contents"))
        .address;
  }

  void Free(Address address) override {
    const Mutex::Lock lock(mutex_);
    const auto index = std::ranges::find(ranges_, address, &Range::address) - ranges_.begin();
    objc_.Release(buffers_[index]);
    buffers_.erase(buffers_.begin() + index);
    ranges_.erase(ranges_.begin() + index);
  }

  ffi::MaybeError Upload(Address to, const void* from, size_t bytes) override {
    return Move(Contents(to), from, bytes);
  }
  ffi::MaybeError Download(void* to, Address from, size_t bytes) override { return Move(to, Contents(from), bytes); }
  ffi::MaybeError Copy(Address to, Address from, size_t bytes) override {
    return Move(Contents(to), Contents(from), bytes);
  }

  // An encoder runs its dispatches one after the other unless told otherwise.
  ffi::MaybeError Submit(const Batch& batch) override {
    const Mutex::Lock lock(mutex_);
    const ObjectiveC::Pool pool(objc_);
    Object commands = objc_.Send(queue_, "commandBuffer");
    Object encoder = objc_.Send(commands, "computeCommandEncoder");
    if (encoder == nullptr) return Failure("start its work", nullptr);
    objc_.Send<void>(encoder, "useResources:count:usage:", buffers_.data(), buffers_.size(), kReadAndWrite);
    for (const Batch::Launch& launch : batch.launches) {
      const ffi::DeviceKernel& kernel = program_.kernels[launch.kernel];
      constexpr uint64_t kUnused = 0;
      const std::span<const uint64_t> words = launch.word_count > 0 ? batch.WordsOf(launch) : std::span(&kUnused, 1);
      objc_.Send<void>(encoder, "setComputePipelineState:", pipelines_[launch.kernel]);
      objc_.Send<void>(encoder, "setBytes:length:atIndex:", words.data(), words.size_bytes(), size_t{0});
      objc_.Send<void>(encoder, "setThreadgroupMemoryLength:atIndex:",
                       std::max<size_t>(kernel.shared_bytes, kThreadgroupGranule), size_t{0});
      objc_.Send<void>(encoder, "dispatchThreadgroups:threadsPerThreadgroup:", Size{static_cast<size_t>(launch.blocks)},
                       Size{kernel.threads});
    }
    objc_.Send<void>(encoder, "endEncoding");
    objc_.Send<void>(commands, "commit");
    objc_.Send<void>(commands, "waitUntilCompleted");
    Object error = objc_.Send(commands, "error");
    return error != nullptr ? Failure("finish its work", error) : ffi::MaybeError();
  }

 private:
  struct Range {
    Address address;
    size_t bytes;
    char* contents;
  };

  ffi::Error Failure(const std::string& action, Object error) const {
    return {kKilnRuntimeError,
            "Metal cannot " + action +
                (error != nullptr ? ": " + objc_.Text(objc_.Send(error, "localizedDescription")) : "")};
  }

  ffi::MaybeError Compile(size_t module) {
    Object options = objc_.Send(objc_.Class("MTLCompileOptions"), "new");
    objc_.Send<void>(options, "setFastMathEnabled:", false);
    objc_.Send<void>(options, "setLanguageVersion:", kLanguage3);
    Object error = nullptr;
    Object source = objc_.String(program_.modules[module].Find(ffi::kSourceImage)->bytes);
    Object library = objc_.Send(device_, "newLibraryWithSource:options:error:", source, options, &error);
    objc_.Release(options);
    ffi::MaybeError failure = library == nullptr ? Failure("compile the kernels", error) : ffi::MaybeError();
    for (size_t i = 0; i < program_.kernels.size() && !failure; ++i) {
      const ffi::DeviceKernel& kernel = program_.kernels[i];
      if (kernel.module != module) continue;
      Object function = objc_.Send(library, "newFunctionWithName:", objc_.String(kernel.symbol));
      if (function != nullptr)
        pipelines_[i] = objc_.Send(device_, "newComputePipelineStateWithFunction:error:", function, &error);
      objc_.Release(function);
      if (objc_.Send<size_t>(pipelines_[i], "maxTotalThreadsPerThreadgroup") < kernel.threads) {
        failure = Failure("run `" + kernel.symbol + "` in " + std::to_string(kernel.threads) + " threads",
                          pipelines_[i] == nullptr ? error : nullptr);
      }
    }
    objc_.Release(library);
    return failure;
  }

  char* Contents(Address address) {
    const Mutex::Lock lock(mutex_);
    const auto range =
        std::ranges::find_if(ranges_, [&](const Range& one) { return address - one.address < one.bytes; });
    return range->contents + (address - range->address);
  }

  static ffi::MaybeError Move(void* to, const void* from, size_t bytes) {
    std::memcpy(to, from, bytes);
    return std::nullopt;
  }

  const ffi::DeviceProgram& program_;
  ObjectiveC objc_;
  Object devices_ = nullptr;
  Object device_ = nullptr;
  Object queue_ = nullptr;
  std::vector<Object> pipelines_;

  Mutex mutex_;
  std::vector<Object> buffers_;
  std::vector<Range> ranges_;  // One for each buffer.
};

}  // namespace
}  // namespace metal

Device::Opened OpenMetal(const ffi::DeviceProgram& program, const DriverChoice& driver) {
  auto device = std::make_unique<metal::MetalDevice>(program);
  if (ffi::MaybeError error = device->Open(driver)) return std::move(*error);
  return std::unique_ptr<Device>(std::move(device));
}

}  // namespace kiln::runtime
