#pragma once

#include <unistd.h>

#include <string>
#include <utility>

#include "ffi/error.h"

namespace kiln::rpc {

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() { Close(); }

  int number() const { return number_; }
  bool is_open() const { return number_ >= 0; }

  void Close() {
    if (is_open()) close(std::exchange(number_, -1));
  }

 private:
  int number_;
};

// "`what`: " and what errno says.
ffi::Error SystemFailure(const std::string& what);

struct SocketPair {
  Descriptor ours, theirs;
};

// `type` is SOCK_STREAM or SOCK_SEQPACKET.
ffi::Result<SocketPair> MakeSocketPair(int type);

}  // namespace kiln::rpc
