#include "runtime/gpu/gpu_accelerator.h"

#include <optional>
#include <string>
#include <utility>

#include "runtime/gpu/gpu_session.h"

namespace kiln::runtime {
namespace {

class GpuAccelerator : public Accelerator {
 public:
  GpuAccelerator(ffi::DeviceProgram program, int32_t index) : program_(std::move(program)), index_(index) {}

  ffi::MaybeError Open(DeviceOpener& open, std::string_view weights, const DriverChoice& driver) {
    Device::Opened device = open(program_, driver);
    if (!device.ok()) return device.error();
    device_ = std::move(*device);
    if (!weights_.emplace(*device_).Reserve(std::ssize(weights))) {
      return ffi::Error{kKilnMemoryError,
                        "cannot allocate " + std::to_string(weights.size()) + " bytes for the weights on the GPU"};
    }
    if (weights.empty()) return std::nullopt;
    const ffi::Result<std::shared_ptr<Queue>> queue = device_->NewQueue();
    if (!queue.ok()) return queue.error();
    if (ffi::MaybeError error = (*queue)->Upload(weights_->address(), weights.data(), weights.size())) return error;
    return (*queue)->Wait();
  }

  ffi::Result<std::unique_ptr<AcceleratorSession>> NewSession(const ffi::EntryInfo& entry) override {
    const ffi::Result<std::shared_ptr<Queue>> queue = device_->NewQueue();
    if (!queue.ok()) return queue.error();
    return NewGpuSession({program_, *device_, index_, weights_->address()}, entry, *queue);
  }

  ffi::MaybeError Join(const Group& group) override { return device_->Join(group); }

  std::shared_ptr<void> Allocate(int64_t bytes, DLTensor& tensor) override {
    auto memory = std::make_shared<DeviceBuffer>(*device_);
    if (memory->Reserve(bytes)) tensor.data = reinterpret_cast<void*>(memory->address());
    tensor.device = {ffi::MemoryOf(program_.device), index_};
    return memory;
  }

 private:
  ffi::DeviceProgram program_;
  int32_t index_;
  std::unique_ptr<Device> device_;
  std::optional<DeviceBuffer> weights_;
};

}  // namespace

Accelerator::Opened OpenGpu(DeviceOpener& open, const ffi::Metadata& metadata, std::string_view weights,
                            const DriverChoice& driver) {
  ffi::Result<ffi::DeviceProgram> program = ffi::DecodeDeviceProgram(metadata.device_program);
  if (!program.ok()) return program.error();
  auto accelerator = std::make_unique<GpuAccelerator>(std::move(*program), driver.device_index);
  if (ffi::MaybeError error = accelerator->Open(open, weights, driver)) return std::move(*error);
  return std::unique_ptr<Accelerator>(std::move(accelerator));
}

}  // namespace kiln::runtime
