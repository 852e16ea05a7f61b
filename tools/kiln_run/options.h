#pragma once

#include <span>
#include <string>

#include "ffi/error.h"

namespace kiln::runner {

extern const char kUsage[];

struct Options {
  std::string artifact, inputs, outputs, weights, entry;
  std::string fill_mode;
  int threads = 0;
  int repeat = 10;
  bool prints_time = false, wants_help = false, wants_version = false;
};

ffi::Result<Options> ParseOptions(std::span<char* const> args);

}  // namespace kiln::runner
