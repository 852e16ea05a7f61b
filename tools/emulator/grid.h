#pragma once

#include <cstdint>
#include <span>

#include "absl/status/status.h"

namespace kiln::emulator {

// What emulated code knows of the thread that runs it. device/machine.inc declares the same.
struct Machine {
  unsigned thread, block;
  void (*sync_block)();
  void (*sync_warp)();
  void (*fail)(const char* why);
};

struct Kernel {
  void (*run_thread)(void** arguments);
  size_t parameters;
  Machine* machine;
  std::span<char> shared_memory;
};

struct Grid {
  int64_t blocks, threads, shared_bytes;
};

// Runs one block after another, and a block's threads as fibers, in the order that is least kind to a missing barrier:
// each warp goes on until it must wait, every other block takes them backwards, and shared memory starts as NaNs. It is
// an error if only some threads come to a barrier or to a warp's instruction.
//
// Callers take turns.
absl::Status RunGrid(const Kernel& kernel, const Grid& grid, void** arguments);

}  // namespace kiln::emulator
