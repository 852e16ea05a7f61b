// Kernels take the addresses of buffers as push constants, so there are no descriptors, and no limit on a binding's
// size.
#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "runtime/gpu/device.h"
#include "runtime/gpu/driver.h"
#include "runtime/vulkan/connection.h"

namespace kiln::runtime {
namespace vulkan {
namespace {

constexpr size_t kStagingBytes = size_t{8} << 20;
constexpr uint32_t kMostBlocksInRow = 65535;  // The least that any device allows.

class VulkanDevice final : public SynchronousDevice {
 public:
  explicit VulkanDevice(const ffi::DeviceProgram& program) : program_(program) {}

  ~VulkanDevice() override {
    if (vk_.device == VK_NULL_HANDLE) return;
    Destroy(staging_);
    for (VkPipeline pipeline : pipelines_) vk_.vkDestroyPipeline(vk_.device, pipeline, nullptr);
    vk_.vkDestroyPipelineLayout(vk_.device, layout_, nullptr);
    vk_.vkDestroyCommandPool(vk_.device, pool_, nullptr);
  }

  ffi::MaybeError Open(const DriverChoice& driver) {
    if (ffi::MaybeError error = vk_.Open(program_, driver)) return error;
    const VkPushConstantRange words = {VK_SHADER_STAGE_COMPUTE_BIT, 0, vk_.push_constant_bytes};
    const VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                               .pushConstantRangeCount = 1,
                                               .pPushConstantRanges = &words};
    const VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                                          VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, vk_.queue_family};
    VkResult result = vk_.vkCreatePipelineLayout(vk_.device, &layout, nullptr, &layout_);
    if (result == VK_SUCCESS) result = vk_.vkCreateCommandPool(vk_.device, &pool, nullptr, &pool_);
    const VkCommandBufferAllocateInfo commands = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool_,
                                                  VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    if (result == VK_SUCCESS) result = vk_.vkAllocateCommandBuffers(vk_.device, &commands, &commands_);
    // The CPU reads uncached memory very slowly.
    constexpr VkMemoryPropertyFlags kMappable =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    if (result == VK_SUCCESS &&
        Create(staging_, kStagingBytes, kMappable | VK_MEMORY_PROPERTY_HOST_CACHED_BIT) != VK_SUCCESS) {
      Destroy(std::exchange(staging_, {}));
      result = Create(staging_, kStagingBytes, kMappable);
    }
    if (result == VK_SUCCESS) result = vk_.vkMapMemory(vk_.device, staging_.memory, 0, VK_WHOLE_SIZE, 0, &staged_);
    if (ffi::MaybeError error = Check(result, "set the device up")) return error;
    for (const ffi::DeviceKernel& kernel : program_.kernels) {
      if (ffi::MaybeError error =
              Check(AddPipeline(program_.modules[kernel.module].Find("spirv")), "load `" + kernel.symbol + "`"))
        return error;
    }
    return std::nullopt;
  }

  Address Allocate(size_t bytes) override {
    const Mutex::Lock lock(mutex_);
    Buffer buffer;
    if (bytes <= vk_.largest_allocation && Create(buffer, bytes, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT) == VK_SUCCESS) {
      return buffers_.emplace_back(buffer).address;
    }
    Destroy(buffer);
    return 0;
  }

  void Free(Address address) override {
    const Mutex::Lock lock(mutex_);
    Destroy(Holding(address));
    std::erase_if(buffers_, [&](const Buffer& buffer) { return buffer.address == address; });
  }

  ffi::MaybeError Upload(Address to, const void* from, size_t bytes) override {
    const Mutex::Lock lock(mutex_);
    for (size_t done = 0; done < bytes; done += kStagingBytes) {
      const size_t piece = std::min(bytes - done, kStagingBytes);
      std::memcpy(staged_, static_cast<const char*>(from) + done, piece);
      if (ffi::MaybeError error = Transfer(Holding(to), to + done, staging_, staging_.address, piece)) return error;
    }
    return std::nullopt;
  }

  ffi::MaybeError Download(void* to, Address from, size_t bytes) override {
    const Mutex::Lock lock(mutex_);
    for (size_t done = 0; done < bytes; done += kStagingBytes) {
      const size_t piece = std::min(bytes - done, kStagingBytes);
      if (ffi::MaybeError error = Transfer(staging_, staging_.address, Holding(from), from + done, piece)) return error;
      std::memcpy(static_cast<char*>(to) + done, staged_, piece);
    }
    return std::nullopt;
  }

  ffi::MaybeError Copy(Address to, Address from, size_t bytes) override {
    const Mutex::Lock lock(mutex_);
    return Transfer(Holding(to), to, Holding(from), from, bytes);
  }

  ffi::MaybeError Submit(const Batch& batch) override {
    const Mutex::Lock lock(mutex_);
    for (const Batch::Launch& launch : batch.launches) {
      if (batch.WordsOf(launch).size_bytes() <= vk_.push_constant_bytes) continue;
      return ffi::Error{kKilnUnsupportedError, "the device takes fewer arguments than the target's -max_function_args"};
    }
    return Run([&] {
      for (const Batch::Launch& launch : batch.launches) {
        const std::span<const uint64_t> words = batch.WordsOf(launch);
        vk_.vkCmdBindPipeline(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, pipelines_[launch.kernel]);
        if (!words.empty())
          vk_.vkCmdPushConstants(commands_, layout_, VK_SHADER_STAGE_COMPUTE_BIT, 0, words.size_bytes(), words.data());
        const uint32_t rows = (launch.blocks - 1) / kMostBlocksInRow + 1;
        vk_.vkCmdDispatch(commands_, (launch.blocks - 1) / rows + 1, rows, 1);
        Separate();
      }
    });
  }

 private:
  struct Buffer {
    VkBuffer handle = VK_NULL_HANDLE;
    VkDeviceMemory memory = VK_NULL_HANDLE;
    Address address = 0;
    size_t bytes = 0;
  };

  VkResult Create(Buffer& buffer, size_t bytes, VkMemoryPropertyFlags properties) const {
    buffer.bytes = bytes;
    const VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                     .size = bytes,
                                     .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                              VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
                                              VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VkResult result = vk_.vkCreateBuffer(vk_.device, &info, nullptr, &buffer.handle);
    if (result != VK_SUCCESS) return result;
    VkMemoryRequirements needs;
    vk_.vkGetBufferMemoryRequirements(vk_.device, buffer.handle, &needs);
    // The types are listed with the best first.
    uint32_t type = 0;
    const auto suits = [&] {
      return (needs.memoryTypeBits >> type & 1) != 0 &&
             (vk_.memory.memoryTypes[type].propertyFlags & properties) == properties;
    };
    while (type < vk_.memory.memoryTypeCount && !suits()) ++type;
    if (type == vk_.memory.memoryTypeCount) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    const VkMemoryAllocateFlagsInfo flags = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, nullptr,
                                             VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    const VkMemoryAllocateInfo allocation = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size, type};
    result = vk_.vkAllocateMemory(vk_.device, &allocation, nullptr, &buffer.memory);
    if (result == VK_SUCCESS) result = vk_.vkBindBufferMemory(vk_.device, buffer.handle, buffer.memory, 0);
    const VkBufferDeviceAddressInfo address = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr, buffer.handle};
    if (result == VK_SUCCESS) buffer.address = vk_.vkGetBufferDeviceAddress(vk_.device, &address);
    return result;
  }

  void Destroy(const Buffer& buffer) const {
    vk_.vkDestroyBuffer(vk_.device, buffer.handle, nullptr);
    vk_.vkFreeMemory(vk_.device, buffer.memory, nullptr);
  }

  const Buffer& Holding(Address address) const {
    return *std::ranges::find_if(buffers_,
                                 [&](const Buffer& buffer) { return address - buffer.address < buffer.bytes; });
  }

  VkResult AddPipeline(const ffi::DeviceImage* image) {
    if (image == nullptr) return VK_ERROR_INITIALIZATION_FAILED;
    std::vector<uint32_t> code(image->bytes.size() / sizeof(uint32_t));
    std::memcpy(code.data(), image->bytes.data(), code.size() * sizeof(uint32_t));
    const VkShaderModuleCreateInfo source = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                             .codeSize = code.size() * sizeof(uint32_t),
                                             .pCode = code.data()};
    VkComputePipelineCreateInfo info = {.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                                  .pName = "main"},
                                        .layout = layout_};
    VkResult result = vk_.vkCreateShaderModule(vk_.device, &source, nullptr, &info.stage.module);
    if (result != VK_SUCCESS) return result;
    result = vk_.vkCreateComputePipelines(vk_.device, VK_NULL_HANDLE, 1, &info, nullptr, &pipelines_.emplace_back());
    vk_.vkDestroyShaderModule(vk_.device, info.stage.module, nullptr);
    return result;
  }

  // Each command ends with one, so that all later ones, and the host, see what it wrote.
  void Separate() const {
    constexpr VkPipelineStageFlags kStages = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
    const VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
                                     VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    vk_.vkCmdPipelineBarrier(commands_, kStages, kStages | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0, nullptr, 0,
                             nullptr);
  }

  ffi::MaybeError Run(const auto& record) const {
    const VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr,
                                            VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    VkResult result = vk_.vkBeginCommandBuffer(commands_, &begin);
    if (result == VK_SUCCESS) {
      record();
      result = vk_.vkEndCommandBuffer(commands_);
    }
    const VkSubmitInfo submit = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands_};
    if (result == VK_SUCCESS) result = vk_.vkQueueSubmit(vk_.queue, 1, &submit, VK_NULL_HANDLE);
    if (result == VK_SUCCESS) result = vk_.vkQueueWaitIdle(vk_.queue);
    return Check(result, "finish its work");
  }

  ffi::MaybeError Transfer(const Buffer& target, Address to, const Buffer& source, Address from, size_t bytes) const {
    return Run([&] {
      const VkBufferCopy region = {from - source.address, to - target.address, bytes};
      vk_.vkCmdCopyBuffer(commands_, source.handle, target.handle, 1, &region);
      Separate();
    });
  }

  const ffi::DeviceProgram& program_;
  Connection vk_;
  VkPipelineLayout layout_ = VK_NULL_HANDLE;
  std::vector<VkPipeline> pipelines_;

  Mutex mutex_;
  VkCommandPool pool_ = VK_NULL_HANDLE;
  VkCommandBuffer commands_ = VK_NULL_HANDLE;
  Buffer staging_;
  void* staged_ = nullptr;
  std::vector<Buffer> buffers_;
};

}  // namespace
}  // namespace vulkan

Device::Opened OpenVulkan(const ffi::DeviceProgram& program, const DriverChoice& driver) {
  auto device = std::make_unique<vulkan::VulkanDevice>(program);
  if (ffi::MaybeError error = device->Open(driver)) return std::move(*error);
  return std::unique_ptr<Device>(std::move(device));
}

}  // namespace kiln::runtime
