#pragma once

// Frames over a serial line, which may lose or change bytes. Each request is repeated until its answer comes whole.

#include <memory>
#include <string>

#include "ffi/error.h"
#include "rpc/transport/patience.h"
#include "rpc/wire/frame.h"

namespace kiln::rpc {

struct SerialPort {
  // "DEVICE" or "DEVICE:BAUD".
  static ffi::Result<SerialPort> Parse(const std::string& text);

  std::string device;
  int baud = 115200;
};

// Takes one whole frame of a request with each write, and gives that of its answer. It has the port to itself.
ffi::Result<std::unique_ptr<wire::Stream>> OpenSerialLine(const SerialPort& port, IsCancelled is_cancelled);

}  // namespace kiln::rpc
