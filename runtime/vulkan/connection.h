#pragma once

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <string>

#include "ffi/device_program.h"
#include "ffi/error.h"
#include "runtime/core/accelerator.h"

// clang-format off
#define KILN_VULKAN_FUNCTIONS(F) \
  F(vkCreateInstance) F(vkDestroyInstance) F(vkEnumeratePhysicalDevices) F(vkGetPhysicalDeviceProperties2) \
  F(vkGetPhysicalDeviceFeatures2) F(vkGetPhysicalDeviceQueueFamilyProperties) F(vkGetPhysicalDeviceMemoryProperties) \
  F(vkCreateDevice) F(vkDestroyDevice) F(vkGetDeviceQueue) F(vkCreateBuffer) F(vkDestroyBuffer) \
  F(vkGetBufferMemoryRequirements) F(vkAllocateMemory) F(vkFreeMemory) F(vkBindBufferMemory) F(vkMapMemory) \
  F(vkGetBufferDeviceAddress) F(vkCreateShaderModule) F(vkDestroyShaderModule) F(vkCreatePipelineLayout) \
  F(vkDestroyPipelineLayout) F(vkCreateComputePipelines) F(vkDestroyPipeline) F(vkCreateCommandPool) \
  F(vkDestroyCommandPool) F(vkAllocateCommandBuffers) F(vkBeginCommandBuffer) F(vkEndCommandBuffer) \
  F(vkCmdBindPipeline) F(vkCmdPushConstants) F(vkCmdDispatch) F(vkCmdPipelineBarrier) F(vkCmdCopyBuffer) \
  F(vkQueueSubmit) F(vkQueueWaitIdle)
// clang-format on

namespace kiln::runtime::vulkan {

// Nothing if `result` is success. `action` is as in "open the device".
ffi::MaybeError Check(VkResult result, const std::string& action);

// The loader's functions, and a device of Vulkan 1.2 that has what a program needs.
class Connection {
 public:
  Connection() = default;
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  ffi::MaybeError Open(const ffi::DeviceProgram& program, const DriverChoice& driver);

#define KILN_DECLARE(name) PFN_##name name = nullptr;
  KILN_VULKAN_FUNCTIONS(KILN_DECLARE)
#undef KILN_DECLARE

  VkDevice device = VK_NULL_HANDLE;
  VkQueue queue = VK_NULL_HANDLE;
  uint32_t queue_family = 0;
  VkPhysicalDeviceMemoryProperties memory = {};
  uint64_t largest_allocation = 0;
  uint32_t push_constant_bytes = 0;

 private:
  ffi::Result<VkPhysicalDevice> Find(const DriverChoice& driver);
  ffi::MaybeError Connect(VkPhysicalDevice physical, const ffi::DeviceProgram& program);

  VkInstance instance_ = VK_NULL_HANDLE;
};

}  // namespace kiln::runtime::vulkan
