#include "runtime/vulkan/connection.h"

#include <algorithm>
#include <vector>

#include "runtime/gpu/driver.h"

namespace kiln::runtime::vulkan {
namespace {

// Linked as Vulkan wants them.
struct Features {
  Features() = default;
  Features(const Features&) = delete;
  Features& operator=(const Features&) = delete;

  VkPhysicalDeviceVulkan12Features of_1_2 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceVulkan11Features of_1_1 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, &of_1_2};
  VkPhysicalDeviceFeatures2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &of_1_1};
};

}  // namespace

ffi::MaybeError Check(VkResult result, const std::string& action) {
  if (result == VK_SUCCESS) return std::nullopt;
  return ffi::Error{kKilnRuntimeError, "Vulkan cannot " + action + " (error " + std::to_string(result) + ")"};
}

Connection::~Connection() {
  if (device != VK_NULL_HANDLE) vkDestroyDevice(device, nullptr);
  if (instance_ != VK_NULL_HANDLE) vkDestroyInstance(instance_, nullptr);
}

ffi::MaybeError Connection::Open(const ffi::DeviceProgram& program, const DriverChoice& driver) {
  ffi::Result<DriverLibrary> library =
      DriverLibrary::Open("the Vulkan loader", {"libvulkan.so.1", "libvulkan.so"}, driver);
  if (!library.ok()) return library.error();
#define KILN_NEED(name) library->Need(name, #name);
  KILN_VULKAN_FUNCTIONS(KILN_NEED)
#undef KILN_NEED
  if (ffi::MaybeError error = library->error()) return error;
  const ffi::Result<VkPhysicalDevice> physical = Find(driver);
  return physical.ok() ? Connect(*physical, program) : physical.error();
}

ffi::Result<VkPhysicalDevice> Connection::Find(const DriverChoice& driver) {
  const VkApplicationInfo application = {
      .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "Kiln", .apiVersion = VK_API_VERSION_1_2};
  const VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
  const VkResult result = vkCreateInstance(&info, nullptr, &instance_);
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
    return ffi::Error{kKilnUnsupportedError, "no Vulkan driver is installed, though the loader is"};
  if (ffi::MaybeError error = Check(result, "start")) return *error;
  uint32_t count = 0;
  vkEnumeratePhysicalDevices(instance_, &count, nullptr);
  std::vector<VkPhysicalDevice> devices(count);
  if (count > 0) vkEnumeratePhysicalDevices(instance_, &count, devices.data());
  if (ffi::MaybeError error = CheckDeviceIndex("Vulkan", count, driver)) return *error;
  return devices[driver.device_index];
}

ffi::MaybeError Connection::Connect(VkPhysicalDevice physical, const ffi::DeviceProgram& program) {
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the driver fills it.
  VkPhysicalDeviceVulkan12Properties of_1_2 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
  VkPhysicalDeviceVulkan11Properties of_1_1 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES, &of_1_2};
  VkPhysicalDeviceProperties2 properties = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &of_1_1};
  vkGetPhysicalDeviceProperties2(physical, &properties);
  Features has;
  vkGetPhysicalDeviceFeatures2(physical, &has.all);
  const std::string name = properties.properties.deviceName;
  if (!has.of_1_2.bufferDeviceAddress || !has.all.features.shaderInt64 ||
      !of_1_2.shaderSignedZeroInfNanPreserveFloat32) {
    return ffi::Error{kKilnUnsupportedError,
                      name + " lacks Vulkan 1.2, bufferDeviceAddress, shaderInt64, or floats that keep their NaNs"};
  }
  const VkPhysicalDeviceLimits& limits = properties.properties.limits;
  const DeviceLimits found = {
      .name = name,
      .threads = std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]),
      .shared_bytes = limits.maxComputeSharedMemorySize,
      .has_int8 = has.of_1_2.shaderInt8 && has.of_1_2.storageBuffer8BitAccess,
      .has_int16 = has.all.features.shaderInt16 && has.of_1_1.storageBuffer16BitAccess,
      .has_float64 = has.all.features.shaderFloat64 && of_1_2.shaderSignedZeroInfNanPreserveFloat64,
  };
  if (ffi::MaybeError error = CheckLimits(program, found)) return error;
  largest_allocation = of_1_1.maxMemoryAllocationSize;
  push_constant_bytes = limits.maxPushConstantsSize;
  vkGetPhysicalDeviceMemoryProperties(physical, &memory);

  uint32_t count = 0;
  vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, nullptr);
  std::vector<VkQueueFamilyProperties> families(count);
  vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, families.data());
  while (queue_family < count && (families[queue_family].queueFlags & VK_QUEUE_COMPUTE_BIT) == 0) ++queue_family;
  if (queue_family == count) return ffi::Error{kKilnUnsupportedError, name + " has no queue that computes"};

  Features wanted;
  wanted.of_1_2.bufferDeviceAddress = wanted.all.features.shaderInt64 = VK_TRUE;
  wanted.of_1_2.shaderInt8 = wanted.of_1_2.storageBuffer8BitAccess = found.has_int8;
  wanted.all.features.shaderInt16 = wanted.of_1_1.storageBuffer16BitAccess = found.has_int16;
  wanted.all.features.shaderFloat64 = found.has_float64;
  constexpr float kPriority = 1;
  const VkDeviceQueueCreateInfo queue_info = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                              .queueFamilyIndex = queue_family,
                                              .queueCount = 1,
                                              .pQueuePriorities = &kPriority};
  const VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                   .pNext = &wanted.all,
                                   .queueCreateInfoCount = 1,
                                   .pQueueCreateInfos = &queue_info};
  if (ffi::MaybeError error = Check(vkCreateDevice(physical, &info, nullptr, &device), "open " + name)) return error;
  vkGetDeviceQueue(device, queue_family, 0, &queue);
  return std::nullopt;
}

}  // namespace kiln::runtime::vulkan
