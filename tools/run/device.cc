#include "tools/run/device.h"

#include <array>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "ir/node/status.h"

namespace kiln::run {

absl::StatusOr<Device> Device::Parse(std::string_view text) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"cpu", "cuda", "metal", "opencl", "rocm", "vulkan", "emulator", "interpreter"});
  const auto [name, index] = std::pair<std::string, std::string>(absl::StrSplit(text, absl::MaxSplits(':', 1)));
  Device device = {name == "cl" ? "opencl" : name};
  if (text.empty()) return device;
  if (!absl::c_linear_search(kNames, device.name))
    return Error("unknown device `", text, "`; they are ", absl::StrJoin(kNames, ", "));
  const bool is_gpu = device.name != "cpu" && device.name != "emulator" && device.name != "interpreter";
  if (name != text && (!absl::SimpleAtoi(index, &device.index) || device.index < 0 || (!is_gpu && device.index > 0))) {
    return Error("there is no device `", text, "`; a GPU may have a number, as in cuda:1");
  }
  return device;
}

std::string Device::UsualTarget() const {
  if (is_emulator()) return "cuda";
  return name.empty() || name == "cpu" || name == "interpreter" ? "llvm" : name;
}

}  // namespace kiln::run
