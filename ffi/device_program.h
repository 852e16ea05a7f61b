// The kernels of an artifact for a GPU, and what the runtime must know to launch them.
//
// A kernel takes 64-bit words: addresses in the GPU's memory, then scalars, and last the address of the DeviceStatus if
// it uses that. Fields may be added as to the metadata, whose reader version covers these too.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ffi/error.h"
#include "ffi/value_type.h"

namespace kiln::ffi {

// Of the architecture of the image that is a module's source, as it was compiled. Every module has one.
inline constexpr std::string_view kSourceImage = "source";

// A call out whose name starts like this goes to a library of the GPU, and never to the application.
inline constexpr std::string_view kDeviceCallPrefix = "kiln.";

// The address of a tensor that the caller passes on the GPU is a multiple of this, or the tensor is copied.
inline constexpr uint64_t kDeviceVectorBytes = 16;

struct DeviceImage {
  std::string architecture;  // Such as "sm_90" for a cubin, "compute_90" for PTX, "gfx942" or "spirv".
  std::string bytes;
};

// Kernels that were compiled together.
struct DeviceModule {
  std::vector<DeviceImage> images;  // The best first.

  // Null if it has none.
  const DeviceImage* Find(std::string_view architecture) const;
};

struct DeviceKernel {
  std::string symbol;
  uint32_t module = 0;
  uint32_t threads = 1;       // Of a block.
  uint32_t shared_bytes = 0;  // Of a block.
  uint32_t addresses = 0;     // How many of the words come before the scalars.
  bool uses_status = false;
  bool takes_table = false;  // Its words are too many to pass, so it takes one: the address of a table of them.
};

// A failure that a kernel can report.
struct DeviceCheck {
  int32_t kind = kKilnIndexError;  // A KilnErrorKind.
  std::string message;             // As KilnContext::fail takes it.
};

struct DeviceProgram {
  int32_t device = 0;  // A DLDeviceType.
  std::vector<DeviceModule> modules;
  std::vector<DeviceKernel> kernels;
  std::vector<DeviceCheck> checks;
  std::vector<std::string> types;  // Those among int8, int16 and float64 that the kernels use, which a GPU may lack.
};

// All zeros until a check fails. Kernels that could go astray on what a failed one left do nothing after that.
struct DeviceStatus {
  static constexpr int kMostDetails = 7;

  int64_t has_failed;
  int64_t check;
  int64_t details[kMostDetails];
};

// Whether the host code has an input or output in the GPU's memory. It keeps containers, and unpacks narrow elements.
inline bool LivesOnGpu(const ValueType& type) { return type.kind == kKilnTensorType && type.dtype.bits >= 8; }

// What DLPack is to call a tensor in such a GPU's memory. For all but two it expects handles, and Kiln has addresses.
inline DLDeviceType MemoryOf(int32_t device) {
  return device == kDLCUDA || device == kDLROCM ? static_cast<DLDeviceType>(device) : kDLExtDev;
}

std::string EncodeDeviceProgram(const DeviceProgram& program);

// Takes any bytes. In the result, each kernel's module exists and has its source.
Result<DeviceProgram> DecodeDeviceProgram(std::string_view bytes);

}  // namespace kiln::ffi
