#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace kiln {

// What schedules know of a processor. The defaults describe a common AVX2 machine.
struct CpuModel {
  int vector_bytes = 32;
  int vector_registers = 16;
  bool has_masks = false;  // Whether a masked load or store costs no more than a plain one.
  bool has_fma = true;
  bool dots_bytes = false, dots_shorts = false;  // Whether T.dot_bytes and T.dot_shorts have instructions.
  int64_t l1_bytes = int64_t{32} * 1024;         // Of one core's data cache.
  int64_t l2_bytes = int64_t{256} * 1024;
  int l1_ways = 8;
  int cores = 4;  // How many to plan for. The code runs on any number.
  // If set, weights are packed in panels this wide whatever the tile, so that code for other CPUs can share them.
  int panel_bytes = 0;
};

enum class MatrixUnit : uint8_t {
  kNone,
  kTensorCores,  // NVIDIA's, since sm_80: tiles of 16 by 16 halves.
  kSimdgroups,   // Apple's: tiles of 8 by 8 floats.
};

// What schedules know of a GPU. The defaults are what any has.
struct GpuModel {
  int max_threads = 256;                      // Of a block.
  int64_t shared_bytes = int64_t{16} * 1024;  // Of a block.
  int max_arguments = 16;                     // Addresses and scalars, beyond which a kernel takes them from a table.
  int cores = 32;                             // How many blocks to plan for at the least. The code runs on any number.
  bool has_shuffles = false;                  // Among each kWarpSize neighbouring threads.
  bool has_async_copies = false;              // From main to shared memory.
  bool has_float64 = true;
  bool has_own_math = false;  // An accurate sin, cos and pow of float32. Kiln's go through float64.
  MatrixUnit matrices = MatrixUnit::kNone;
};

inline constexpr int kWarpSize = 32;

struct Gpu {
  std::vector<std::string> architectures;  // Such as "sm_90" or "gfx942", oldest first. Only CUDA and ROCm have any.
  std::vector<std::string> libraries;      // Those that get the operators that they know, such as "cublas".
  GpuModel model;
};

// The machine to compile for, with nothing left to defaults. codegen::ResolveTarget makes one.
struct Target {
  std::string kind = "llvm";
  std::string triple;
  std::string cpu;
  std::vector<std::string> features;           // Changes to those of `cpu`, such as "+avx2" or "-fma".
  std::vector<std::string> required_features;  // What a machine needs to run the code, such as "avx2".
  CpuModel model;
  std::optional<Gpu> gpu;  // If set, it runs the kernels, and the CPU above is its host.

  // Without an operating system or Kiln's runtime: C source, or a microcontroller.
  bool is_bare_metal() const { return kind == "c" || triple.find("-none-") != std::string::npos; }

  // A spelling that resolves to the same instructions on any machine.
  std::string ToString() const;

  // One that also resolves to the same schedules.
  std::string ToStringWithCaches() const;
};

// A target as the user wrote it: what was left out is empty.
struct TargetSpec {
  std::string kind;
  std::string triple;
  std::string cpu;
  std::vector<std::string> features;  // Each starts with + or -.
  std::optional<int> cores, l1_bytes, l1_ways, l2_bytes;
  std::vector<std::string> architectures, libraries;
  std::optional<int> max_threads, shared_bytes, max_arguments;
};

// Reads TVM's spellings: "llvm -mcpu=haswell -num-cores 4", {"kind": "llvm", "mcpu": "haswell"}, "aws/cpu/c5.large",
// "cuda -arch=sm_80,sm_90".
// A list of tags, as in "x86-64-v2,x86-64-v3", or of CPUs, as in "llvm -mcpu=haswell,znver4", gives one for each.
absl::StatusOr<std::vector<TargetSpec>> ParseTargets(std::string_view text);

}  // namespace kiln
