#pragma once

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "ffi/device_program.h"
#include "tools/emulator/grid.h"

namespace kiln::emulator {

// The source of a module, compiled for the CPU. It stays loaded until the process ends.
class Module {
 public:
  // Compiles each module of `program`, and makes it known by its images.
  static absl::Status Add(const ffi::DeviceProgram& program);

  // The one that has an image with the bytes at `image`, or null. A driver is told no length.
  static const Module* WithImage(const void* image);

  std::optional<Kernel> Find(const std::string& name) const;

  explicit Module(void* library) : library_(library) {}

 private:
  void* library_;
};

}  // namespace kiln::emulator
