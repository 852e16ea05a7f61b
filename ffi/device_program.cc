#include "ffi/device_program.h"

#include <algorithm>
#include <concepts>
#include <type_traits>

#include "ffi/tagged.h"

namespace kiln::ffi {
namespace {

struct Schema {
  // A tag never changes its meaning.
  template <typename Structure>
  static void ForEachField(Structure& s, auto field) {
    using Type = std::remove_const_t<Structure>;
    if constexpr (std::same_as<Type, DeviceImage>) {
      field(1, s.architecture);
      field(2, s.bytes);
    } else if constexpr (std::same_as<Type, DeviceModule>) {
      field(1, s.images);
    } else if constexpr (std::same_as<Type, DeviceKernel>) {
      field(1, s.symbol);
      field(2, s.module);
      field(3, s.threads);
      field(4, s.shared_bytes);
      field(5, s.addresses);
      field(6, s.uses_status);
      field(7, s.takes_table);
    } else if constexpr (std::same_as<Type, DeviceCheck>) {
      field(1, s.kind);
      field(2, s.message);
    } else {
      field(1, s.device);
      field(2, s.modules);
      field(3, s.kernels);
      field(4, s.checks);
      field(5, s.types);
    }
  }

  static bool IsWellFormed(const auto& /*structure*/) { return true; }
  static bool IsWellFormed(const DeviceModule& module) { return module.Find(kSourceImage) != nullptr; }
  static bool IsWellFormed(const DeviceProgram& program) {
    return std::ranges::all_of(program.kernels,
                               [&](const DeviceKernel& kernel) { return kernel.module < program.modules.size(); });
  }
};

}  // namespace

const DeviceImage* DeviceModule::Find(std::string_view architecture) const {
  const auto found = std::ranges::find(images, architecture, &DeviceImage::architecture);
  return found == images.end() ? nullptr : &*found;
}

std::string EncodeDeviceProgram(const DeviceProgram& program) { return tagged::Encode<Schema>(program); }

Result<DeviceProgram> DecodeDeviceProgram(std::string_view bytes) {
  DeviceProgram program;
  if (tagged::Decode<Schema>(bytes, program)) return program;
  return Error{kKilnArtifactError, "the artifact is damaged: its device program is malformed"};
}

}  // namespace kiln::ffi
