#pragma once

#include <limits>
#include <string>
#include <vector>

namespace kiln::rpc {

// How to reach a device: by one of an address, a command, a tracker with a key, and a serial port.
struct Destination {
  bool is_given() const { return !address.empty() || !command.empty() || !tracker.empty() || !serial.empty(); }

  std::string address;
  std::vector<std::string> command;
  std::string tracker, key;

  std::string secret_file;                                        // Empty for the environment's. A command needs none.
  double wait_seconds = std::numeric_limits<double>::infinity();  // Behind other clients.

  std::string serial = {};  // Of a board, whose firmware holds its one model.
};

}  // namespace kiln::rpc
