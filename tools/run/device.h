#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace kiln::run {

// Where to run, as --device says.
struct Device {
  // "cpu", "cuda:1", "emulator" and so on. Nothing is whatever the artifact is for.
  static absl::StatusOr<Device> Parse(std::string_view text);

  bool is_emulator() const { return name == "emulator"; }

  // The target for a model that is to run on it, if no other is given.
  std::string UsualTarget() const;

  std::string name;
  int index = 0;
};

}  // namespace kiln::run
