// One device that does all work at once. Like the real driver it wants a current context. A handle from before a reset,
// on which that may crash, is a failed CHECK.
#include <algorithm>
#include <atomic>
#include <cstring>
#include <list>
#include <string>
#include <vector>

#include "absl/log/check.h"
#include "ir/node/status.h"
#include "runtime/cuda/api.h"
#include "tools/emulator/drivers.h"
#include "tools/emulator/emulator.h"
#include "tools/emulator/memory.h"
#include "tools/emulator/modules.h"
#include "tools/emulator/translate.h"

namespace kiln::emulator {
namespace {

enum Result {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kInvalidContext = 201,
  kNoBinary = 209,
  kNotFound = 500,
  kLaunchFailed = 719
};

constexpr int kDefaultSharedBytes = 48 * 1024;

std::atomic<uint64_t> context_id = 1;
thread_local int entered = 0;
thread_local std::string last_failure;

struct Handle {
  template <class T>
  static T& As(void* handle) {
    CHECK_EQ(static_cast<T*>(handle)->made_in, context_id.load()) << "a handle outlived its context";
    return *static_cast<T*>(handle);
  }

  uint64_t made_in = context_id;
};

struct Function : Handle {
  Kernel kernel;
  std::string name;
  int most_shared_bytes;
};

struct LoadedModule : Handle {
  const Module* module;
  bool is_hip;
  std::list<Function> functions;
};

struct Graph : Handle {
  std::vector<std::function<absl::Status()>> work;
};

struct Stream : Handle {
  Graph* captured = nullptr;
};

// The default streams are small numbers.
bool IsDefault(void* stream) { return reinterpret_cast<uintptr_t>(stream) <= 2; }

template <class T>
int Destroy(void* handle) {
  delete &Handle::As<T>(handle);
  return entered > 0 ? kSuccess : kInvalidContext;
}

int Move(void* to, const void* from, size_t bytes, std::initializer_list<uint64_t> on_device, void* stream) {
  const auto is_valid = [&](uint64_t address) { return AllocationHolding(address, bytes) != nullptr; };
  if (!std::ranges::all_of(on_device, is_valid)) return kInvalidValue;
  return Enqueue(stream, [=] {
    std::memcpy(to, from, bytes);
    return absl::OkStatus();
  });
}

int cuInit(unsigned /*flags*/) { return kSuccess; }

int cuGetErrorString(int result, const char** text) {
  *text = result == kLaunchFailed     ? last_failure.c_str()
          : result == kInvalidContext ? "invalid device context"
                                      : "the emulator refuses";
  return kSuccess;
}

int cuDeviceGetCount(int* count) {
  *count = 1;
  return kSuccess;
}

int cuDeviceGet(int* device, int ordinal) {
  *device = 0;
  return ordinal == 0 ? kSuccess : kInvalidValue;
}

int cuDeviceGetName(char* name, int length, int /*device*/) {
  std::strncpy(name, "the emulator", length);
  return kSuccess;
}

int cuDevicePrimaryCtxRetain(void** context, int /*device*/) {
  *context = &context_id;
  return kSuccess;
}

int cuDevicePrimaryCtxRelease_v2(int /*device*/) { return kSuccess; }

int cuCtxGetId(void* /*context*/, uint64_t* id) {
  *id = context_id;
  return kSuccess;
}

int cuCtxPushCurrent_v2(void* /*context*/) {
  ++entered;
  return kSuccess;
}

int cuCtxPopCurrent_v2(void** context) {
  *context = &context_id;
  return entered-- > 0 ? kSuccess : kInvalidContext;
}

// A thread starts with no device, so that work outside a pair of hipSetDevice is refused.
int hipGetDevice(int* device) {
  *device = -1;
  return kSuccess;
}

int hipSetDevice(int device) {
  entered += device == 0 ? 1 : -1;
  return kSuccess;
}

int hipGetLastError() { return kSuccess; }

int cuModuleLoadData(void** handle, const void* image) {
  const Module* module = Module::WithImage(image);
  if (entered == 0 || module == nullptr) return entered == 0 ? kInvalidContext : kNoBinary;
  // ELF calls the system of AMD's code objects 64.
  *handle = new LoadedModule{
      {}, module, /*is_hip=*/std::strncmp(static_cast<const char*>(image), "\177ELF\2\1\1\x40", 8) == 0};
  return kSuccess;
}

int cuModuleUnload(void* module) { return Destroy<LoadedModule>(module); }

int cuModuleGetFunction(void** function, void* handle, const char* name) {
  auto& loaded = Handle::As<LoadedModule>(handle);
  const std::optional<Kernel> kernel = loaded.module->Find(name);
  if (!kernel) return kNotFound;
  *function =
      &loaded.functions.emplace_back(Function{{}, *kernel, name, loaded.is_hip ? 64 * 1024 : kDefaultSharedBytes});
  return kSuccess;
}

int cuFuncSetAttribute(void* function, int attribute, int value) {
  if (attribute != runtime::cuda::kMostSharedBytes || value > kSharedBytes) return kInvalidValue;
  Handle::As<Function>(function).most_shared_bytes = value;
  return kSuccess;
}

int cuMemAlloc_v2(uint64_t* address, size_t bytes) {
  if (entered == 0) return kInvalidContext;
  *address = reinterpret_cast<uint64_t>(Allocate(bytes));
  return *address != 0 ? kSuccess : kOutOfMemory;
}

int cuMemFree_v2(uint64_t address) {
  return entered == 0 ? kInvalidContext : Free(reinterpret_cast<void*>(address)) ? kSuccess : kInvalidValue;
}

int cuMemcpyHtoDAsync_v2(uint64_t to, const void* from, size_t bytes, void* stream) {
  return Move(reinterpret_cast<void*>(to), from, bytes, {to}, stream);
}

int cuMemcpyDtoHAsync_v2(void* to, uint64_t from, size_t bytes, void* stream) {
  return Move(to, reinterpret_cast<void*>(from), bytes, {from}, stream);
}

int cuMemcpyDtoDAsync_v2(uint64_t to, uint64_t from, size_t bytes, void* stream) {
  return Move(reinterpret_cast<void*>(to), reinterpret_cast<void*>(from), bytes, {to, from}, stream);
}

int cuStreamCreate(void** stream, unsigned /*flags*/) {
  if (entered == 0) return kInvalidContext;
  *stream = new Stream();
  return kSuccess;
}

int cuStreamDestroy_v2(void* stream) { return Destroy<Stream>(stream); }

int cuStreamSynchronize(void* stream) {
  ++CudaActivity::Get().waits;
  return entered == 0                                                          ? kInvalidContext
         : IsDefault(stream) || Handle::As<Stream>(stream).captured == nullptr ? kSuccess
                                                                               : kInvalidValue;
}

int cuLaunchKernel(void* handle, unsigned blocks, unsigned blocks_y, unsigned blocks_z, unsigned threads,
                   unsigned threads_y, unsigned threads_z, unsigned shared_bytes, void* stream, void** parameters,
                   void** extra) {
  const auto& function = Handle::As<Function>(handle);
  const bool is_flat = blocks_y == 1 && blocks_z == 1 && threads_y == 1 && threads_z == 1;
  if (!is_flat || blocks == 0 || extra != nullptr || std::cmp_greater(shared_bytes, function.most_shared_bytes))
    return kInvalidValue;
  // The values are taken now, even if the launch is captured.
  std::vector<uint64_t> words(function.kernel.parameters);
  for (size_t i = 0; i < words.size(); ++i) words[i] = *static_cast<const uint64_t*>(parameters[i]);
  return Enqueue(stream, [&function, words, grid = Grid{blocks, threads, shared_bytes}]() mutable {
    std::vector<void*> arguments;
    for (uint64_t& word : words) arguments.push_back(&word);
    return WithContext(RunGrid(function.kernel, grid, arguments.data()), "`", function.name, "`");
  });
}

int cuStreamIsCapturing(void* stream, int* status) {
  *status = !IsDefault(stream) && Handle::As<Stream>(stream).captured != nullptr ? 1 : 0;
  return kSuccess;
}

int cuStreamBeginCapture_v2(void* stream, int /*mode*/) {
  if (IsDefault(stream) || Handle::As<Stream>(stream).captured != nullptr) return kInvalidValue;
  Handle::As<Stream>(stream).captured = new Graph();
  return kSuccess;
}

int cuStreamEndCapture(void* stream, void** graph) {
  *graph = std::exchange(Handle::As<Stream>(stream).captured, nullptr);
  return *graph != nullptr ? kSuccess : kInvalidValue;
}

int cuGraphInstantiateWithFlags(void** instance, void* graph, uint64_t /*flags*/) {
  *instance = new Graph(Handle::As<Graph>(graph));
  return kSuccess;
}

int cuGraphDestroy(void* graph) { return Destroy<Graph>(graph); }
int cuGraphExecDestroy(void* graph) { return Destroy<Graph>(graph); }

int cuGraphLaunch(void* graph, void* stream) {
  if (int is_captured = 0; cuStreamIsCapturing(stream, &is_captured) != kSuccess || is_captured != 0)
    return kInvalidValue;
  ++CudaActivity::Get().graph_launches;
  for (const auto& work : Handle::As<Graph>(graph).work) {
    if (const int result = Enqueue(stream, work); result != kSuccess) return result;
  }
  return kSuccess;
}

}  // namespace

int Enqueue(void* stream, std::function<absl::Status()> work) {
  if (entered == 0) return kInvalidContext;
  if (Graph* graph = IsDefault(stream) ? nullptr : Handle::As<Stream>(stream).captured) {
    graph->work.push_back(std::move(work));
    return kSuccess;
  }
  CudaActivity::Get().last_stream = stream;
  const absl::Status status = work();
  last_failure = status.message();
  return status.ok() ? kSuccess : kLaunchFailed;
}

CudaActivity& CudaActivity::Get() {
  static CudaActivity activity;
  return activity;
}

void ResetCudaDevice() { ++context_id; }

void* FindCudaFunction(std::string_view wanted) {
#define KILN_OFFER(name, hip_name, ...)       \
  if (wanted == #name || wanted == #hip_name) \
    return reinterpret_cast<void*>(static_cast<std::add_pointer_t<__VA_ARGS__>>(name));
  KILN_CUDA_FUNCTIONS(KILN_OFFER)
#define KILN_OFFER_ONE(name, ...) KILN_OFFER(name, name, __VA_ARGS__)
  KILN_CUDA_ONLY_FUNCTIONS(KILN_OFFER_ONE)
  KILN_HIP_ONLY_FUNCTIONS(KILN_OFFER_ONE)
#undef KILN_OFFER_ONE
#undef KILN_OFFER
  return nullptr;
}

}  // namespace kiln::emulator
