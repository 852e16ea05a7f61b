// OpenCL with shared virtual memory, whose buffers have addresses. Any driver of version 2 has it, and most of
// version 3.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "runtime/gpu/device.h"
#include "runtime/gpu/driver.h"

// clang-format off
#define KILN_OPENCL_FUNCTIONS(F) \
  F(clGetPlatformIDs) F(clGetDeviceIDs) F(clGetDeviceInfo) F(clCreateContext) F(clReleaseContext) \
  F(clCreateCommandQueueWithProperties) F(clReleaseCommandQueue) F(clCreateProgramWithSource) F(clBuildProgram) \
  F(clGetProgramBuildInfo) F(clReleaseProgram) F(clCreateKernel) F(clReleaseKernel) F(clSVMAlloc) F(clSVMFree) \
  F(clEnqueueSVMMemcpy) F(clSetKernelArg) F(clSetKernelArgSVMPointer) F(clSetKernelExecInfo) \
  F(clEnqueueNDRangeKernel) F(clFinish)
// clang-format on

namespace kiln::runtime {
namespace {

ffi::MaybeError Check(cl_int result, const std::string& action) {
  if (result == CL_SUCCESS) return std::nullopt;
  return ffi::Error{kKilnRuntimeError, "OpenCL cannot " + action + " (error " + std::to_string(result) + ")"};
}

void* AsPointer(Address address) { return reinterpret_cast<void*>(address); }

class OpenClDevice final : public SynchronousDevice {
 public:
  explicit OpenClDevice(const ffi::DeviceProgram& program) : program_(program) {}

  ~OpenClDevice() override {
    for (cl_kernel kernel : kernels_) clReleaseKernel(kernel);
    for (cl_program module : modules_) clReleaseProgram(module);
    if (queue_ != nullptr) clReleaseCommandQueue(queue_);
    if (context_ != nullptr) clReleaseContext(context_);
  }

  ffi::MaybeError Open(const DriverChoice& driver) {
    ffi::Result<DriverLibrary> library = DriverLibrary::Open("OpenCL", {"libOpenCL.so.1", "libOpenCL.so"}, driver);
    if (!library.ok()) return library.error();
#define KILN_NEED(name) library->Need(name, #name);
    KILN_OPENCL_FUNCTIONS(KILN_NEED)
#undef KILN_NEED
    if (ffi::MaybeError error = library->error()) return error;
    if (ffi::MaybeError error = ChooseDevice(driver)) return error;
    cl_int result = CL_SUCCESS;
    context_ = clCreateContext(nullptr, 1, &device_, nullptr, nullptr, &result);
    if (result == CL_SUCCESS) queue_ = clCreateCommandQueueWithProperties(context_, device_, nullptr, &result);
    if (ffi::MaybeError error = Check(result, "open the device")) return error;
    for (const ffi::DeviceModule& module : program_.modules) {
      if (ffi::MaybeError error = Build(module.Find(ffi::kSourceImage)->bytes)) return error;
    }
    for (const ffi::DeviceKernel& kernel : program_.kernels) {
      cl_kernel created = clCreateKernel(modules_[kernel.module], kernel.symbol.c_str(), &result);
      if (result != CL_SUCCESS) return Check(result, "load `" + kernel.symbol + "`");
      kernels_.push_back(created);
    }
    return std::nullopt;
  }

  Address Allocate(size_t bytes) override {
    const Mutex::Lock lock(mutex_);
    void* memory = clSVMAlloc(context_, CL_MEM_READ_WRITE, bytes, 0);
    if (memory != nullptr) allocations_.push_back(memory);
    return reinterpret_cast<Address>(memory);
  }

  void Free(Address address) override {
    const Mutex::Lock lock(mutex_);
    std::erase(allocations_, AsPointer(address));
    clSVMFree(context_, AsPointer(address));
  }

  ffi::MaybeError Upload(Address to, const void* from, size_t bytes) override {
    return Move(AsPointer(to), from, bytes);
  }
  ffi::MaybeError Download(void* to, Address from, size_t bytes) override { return Move(to, AsPointer(from), bytes); }
  ffi::MaybeError Copy(Address to, Address from, size_t bytes) override {
    return Move(AsPointer(to), AsPointer(from), bytes);
  }

  ffi::MaybeError Submit(const Batch& batch) override {
    const Mutex::Lock lock(mutex_);
    ffi::MaybeError error;
    for (const Batch::Launch& launch : batch.launches) {
      if (const cl_int result = error ? CL_SUCCESS : Enqueue(launch, batch.WordsOf(launch)); result != CL_SUCCESS) {
        error = Check(result, "launch `" + program_.kernels[launch.kernel].symbol + "`");
      }
    }
    const cl_int finished = clFinish(queue_);
    return error ? error : Check(finished, "finish its work");
  }

 private:
  template <class T>
  T Ask(cl_device_id device, cl_device_info question) const {
    T answer = {};
    clGetDeviceInfo(device, question, sizeof(answer), &answer, nullptr);
    return answer;
  }

  // They are numbered across all platforms, with the GPUs first.
  ffi::MaybeError ChooseDevice(const DriverChoice& driver) {
    constexpr cl_uint kMost = 64;
    cl_platform_id platforms[kMost];
    cl_uint platform_count = 0;
    if (clGetPlatformIDs(kMost, platforms, &platform_count) != CL_SUCCESS) platform_count = 0;
    std::vector<cl_device_id> devices;
    for (const cl_device_type kinds : {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_CPU}) {
      for (cl_uint i = 0; i < std::min(platform_count, kMost); ++i) {
        cl_device_id found[kMost];
        cl_uint count = 0;
        if (clGetDeviceIDs(platforms[i], kinds, kMost, found, &count) == CL_SUCCESS)
          devices.insert(devices.end(), found, found + std::min(count, kMost));
      }
    }
    if (ffi::MaybeError error = CheckDeviceIndex("OpenCL", std::ssize(devices), driver)) return error;
    device_ = devices[driver.device_index];
    const std::string name = Ask<std::array<char, 512>>(device_, CL_DEVICE_NAME).data();
    if (Ask<cl_device_svm_capabilities>(device_, CL_DEVICE_SVM_CAPABILITIES) == 0) {
      return ffi::Error{kKilnUnsupportedError, name + " lacks OpenCL's shared virtual memory"};
    }
    return CheckLimits(program_, {.name = name,
                                  .threads = Ask<size_t>(device_, CL_DEVICE_MAX_WORK_GROUP_SIZE),
                                  .shared_bytes = Ask<cl_ulong>(device_, CL_DEVICE_LOCAL_MEM_SIZE),
                                  .has_float64 = Ask<cl_device_fp_config>(device_, CL_DEVICE_DOUBLE_FP_CONFIG) != 0});
  }

  ffi::MaybeError Build(const std::string& source) {
    const char* text = source.c_str();
    cl_int result = CL_SUCCESS;
    cl_program module = clCreateProgramWithSource(context_, 1, &text, nullptr, &result);
    if (result != CL_SUCCESS) return Check(result, "take the kernels");
    modules_.push_back(module);
    const bool can_round =
        (Ask<cl_device_fp_config>(device_, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
    result = clBuildProgram(module, 1, &device_, can_round ? "-w -cl-fp32-correctly-rounded-divide-sqrt" : "-w",
                            nullptr, nullptr);
    if (result == CL_SUCCESS) return std::nullopt;
    size_t size = 0;
    clGetProgramBuildInfo(module, device_, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
    std::string log(size, '\0');
    clGetProgramBuildInfo(module, device_, CL_PROGRAM_BUILD_LOG, size, log.data(), nullptr);
    return Check(result, "compile the kernels: " + log.substr(0, log.find('\0')));
  }

  ffi::MaybeError Move(void* to, const void* from, size_t bytes) const {
    return Check(clEnqueueSVMMemcpy(queue_, CL_TRUE, to, from, bytes, 0, nullptr, nullptr), "copy");
  }

  cl_int Enqueue(const Batch::Launch& launch, std::span<const uint64_t> words) const {
    const ffi::DeviceKernel& info = program_.kernels[launch.kernel];
    cl_kernel kernel = kernels_[launch.kernel];
    cl_int result = CL_SUCCESS;
    // The driver cannot see the addresses in a table.
    if (info.takes_table)
      result = clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, allocations_.size() * sizeof(void*),
                                   allocations_.data());
    for (cl_uint i = 0; i < words.size() && result == CL_SUCCESS; ++i) {
      const bool is_address = info.takes_table || i < info.addresses || (info.uses_status && i + 1 == words.size());
      result = is_address ? clSetKernelArgSVMPointer(kernel, i, AsPointer(words[i]))
                          : clSetKernelArg(kernel, i, sizeof(words[i]), &words[i]);
    }
    const size_t per_block = info.threads, threads = per_block * launch.blocks;
    return result != CL_SUCCESS
               ? result
               : clEnqueueNDRangeKernel(queue_, kernel, 1, nullptr, &threads, &per_block, 0, nullptr, nullptr);
  }

#define KILN_DECLARE(name) decltype(&::name) name = nullptr;
  KILN_OPENCL_FUNCTIONS(KILN_DECLARE)
#undef KILN_DECLARE

  const ffi::DeviceProgram& program_;
  cl_device_id device_ = nullptr;
  cl_context context_ = nullptr;
  cl_command_queue queue_ = nullptr;
  std::vector<cl_program> modules_;
  std::vector<cl_kernel> kernels_;

  Mutex mutex_;  // Also of the kernels' arguments.
  std::vector<void*> allocations_;
};

}  // namespace

Device::Opened OpenOpenCl(const ffi::DeviceProgram& program, const DriverChoice& driver) {
  auto device = std::make_unique<OpenClDevice>(program);
  if (ffi::MaybeError error = device->Open(driver)) return std::move(*error);
  return std::unique_ptr<Device>(std::move(device));
}

}  // namespace kiln::runtime
