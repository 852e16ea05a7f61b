// The part of the tvm-ffi C ABI that the shim uses. The functions are weak, so that an artifact also loads into a
// process without tvm-ffi, where they are null.
#pragma once

#include <dlpack/dlpack.h>

#include <cstddef>
#include <cstdint>

#include "ffi/value.h"

namespace kiln::runtime {

// Kinds of a KilnAny whose handle is a counted object.
inline constexpr int32_t kTvmFirstObject = 64;
inline constexpr int32_t kTvmTensorObject = 70;
inline constexpr int32_t kTvmArrayObject = 71;

// In a tensor object, the DLTensor follows the header that all objects have.
inline constexpr size_t kTvmObjectHeaderBytes = 24;

struct TvmByteArray {
  const char* data;
  size_t size;
};

}  // namespace kiln::runtime

#pragma GCC visibility push(default)
extern "C" {
[[gnu::weak]] void TVMFFIErrorSetRaisedFromCStr(const char* kind, const char* message);
[[gnu::weak]] int TVMFFITensorFromDLPackVersioned(DLManagedTensorVersioned* from, int32_t require_alignment,
                                                  int32_t require_contiguous, void** tensor);
[[gnu::weak]] int TVMFFIFunctionGetGlobal(const kiln::runtime::TvmByteArray* name, void** function);
[[gnu::weak]] int TVMFFIFunctionCall(void* function, KilnAny* args, int32_t count, KilnAny* result);
[[gnu::weak]] void* TVMFFIEnvGetStream(int32_t device_type, int32_t device_id);
[[gnu::weak]] int TVMFFIObjectDecRef(void* object);
}
#pragma GCC visibility pop
