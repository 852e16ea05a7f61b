#include "ir/target/gpus.h"

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_join.h"
#include "ir/node/status.h"

namespace kiln {
namespace {

constexpr int64_t kKibibyte = 1024;

struct Architecture {
  std::string_view name;
  int shared_kibibytes;  // The most that a block can ask for on any GPU that may run its code.
  int cores;             // Of a common card.
  bool has_tensor_cores = false;
};

// Oldest first.
constexpr auto kNvidia = std::to_array<Architecture>({
    {"sm_60", 48, 56},
    {"sm_61", 48, 28},
    {"sm_70", 64, 80},
    {"sm_75", 64, 40},
    {"sm_80", 99, 108, true},
    {"sm_86", 99, 72, true},
    {"sm_87", 99, 16, true},
    {"sm_89", 99, 128, true},
    {"sm_90", 99, 132, true},
    {"sm_90a", 99, 132, true},
    {"sm_100", 99, 148, true},
    {"sm_120", 99, 170, true},
});

constexpr auto kAmd = std::to_array<Architecture>({
    {"gfx908", 64, 120},
    {"gfx90a", 64, 104},
    {"gfx942", 64, 304},
    {"gfx1030", 64, 72},
    {"gfx1100", 64, 96},
    {"gfx1101", 64, 60},
    {"gfx1201", 64, 64},
});

absl::StatusOr<Gpu> WithArchitectures(const std::vector<std::string>& names, std::span<const Architecture> known,
                                      GpuModel model) {
  for (const std::string& name : names) {
    if (std::ranges::count(known, name, &Architecture::name) > 0) continue;
    const auto append_name = [](std::string* out, const Architecture& one) { out->append(one.name); };
    return Error("unknown architecture `", name, "`; they are ", absl::StrJoin(known, ", ", append_name));
  }
  Gpu gpu;
  bool has_tensor_cores = true;
  model.shared_bytes = INT64_MAX;
  for (const Architecture& architecture : known) {
    if (!absl::c_linear_search(names, architecture.name)) continue;
    gpu.architectures.emplace_back(architecture.name);
    model.shared_bytes = std::min(model.shared_bytes, architecture.shared_kibibytes * kKibibyte);
    model.cores = std::max(model.cores, architecture.cores);
    has_tensor_cores &= architecture.has_tensor_cores;
  }
  model.has_async_copies = has_tensor_cores;
  model.matrices = has_tensor_cores ? MatrixUnit::kTensorCores : MatrixUnit::kNone;
  gpu.model = model;
  return gpu;
}

absl::StatusOr<Gpu> UsualGpu(const TargetSpec& spec) {
  // Each takes 4 KiB of arguments, of which HIP needs some for itself.
  constexpr GpuModel kLarge = {.max_threads = 1024, .max_arguments = 448, .cores = 1, .has_shuffles = true};
  const auto names_or = [&](const std::vector<std::string>& usual) {
    return spec.architectures.empty() ? usual : spec.architectures;
  };
  if (spec.kind == "cuda") return WithArchitectures(names_or({"sm_80", "sm_90"}), kNvidia, kLarge);
  if (spec.kind == "rocm") return WithArchitectures(names_or({"gfx90a", "gfx942", "gfx1100"}), kAmd, kLarge);
  if (!spec.architectures.empty()) return Error("`", spec.kind, "` has no architectures: its driver compiles the code");
  if (spec.kind == "opencl") return Gpu{.model = {.shared_bytes = 32 * kKibibyte, .max_arguments = 128}};
  if (spec.kind == "vulkan") return Gpu{.model = {.shared_bytes = 32 * kKibibyte}};
  GpuModel apple = kLarge;
  apple.shared_bytes = 32 * kKibibyte;
  apple.cores = 16;
  apple.has_float64 = false;
  apple.matrices = MatrixUnit::kSimdgroups;
  return Gpu{.model = apple};
}

}  // namespace

absl::StatusOr<Gpu> DescribeGpu(const TargetSpec& spec) {
  KILN_ASSIGN_OR_RETURN(Gpu gpu, UsualGpu(spec));
  for (const std::string& library : spec.libraries) {
    if (spec.kind != "cuda" || (library != "cublas" && library != "cudnn")) {
      return Error("unknown library `", library, "`; `cuda` has cublas and cudnn, and no other kind has any");
    }
  }
  gpu.libraries = spec.libraries;
  GpuModel& model = gpu.model;
  model.has_own_math = spec.kind != "rocm" && spec.kind != "vulkan";
  model.cores = spec.cores.value_or(model.cores);
  model.max_threads = spec.max_threads.value_or(model.max_threads);
  model.max_arguments = spec.max_arguments.value_or(model.max_arguments);
  if (spec.shared_bytes) model.shared_bytes = *spec.shared_bytes;
  return gpu;
}

}  // namespace kiln
