#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "ffi/error.h"
#include "rpc/server/registrar.h"
#include "rpc/transport/address.h"

namespace kiln::rpc_tool {

extern const char kUsage[];

enum class Command : uint8_t { kHelp, kVersion, kServe, kServeStdio, kTracker, kStatus };

struct Options {
  Command command;
  rpc::Address address;  // Where to listen, or the tracker to ask.
  std::string secret_file;
  std::optional<int64_t> time_limit_seconds;
  std::optional<rpc::Registration> registration;
};

ffi::Result<Options> ParseOptions(std::span<char* const> args);

}  // namespace kiln::rpc_tool
