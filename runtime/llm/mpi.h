#pragma once

#include <cstdint>

#include "ffi/error.h"

namespace kiln::runtime::llm {

// The processes of MPI_COMM_WORLD. The library is opened at run time, and may be Open MPI or have MPICH's interface.
class Mpi {
 public:
  // It lasts until the process ends. Any thread may call it.
  static ffi::Result<const Mpi*> Join();

  int rank() const { return rank_; }
  int count() const { return count_; }

  ffi::MaybeError Sum(const float* own, float* total, int64_t size) const;

  // From rank 0. It gives MPI's status.
  int Broadcast(void* bytes, int size) const { return broadcast_(bytes, size, byte_, 0, world_); }

 private:
  // An address for Open MPI and an int for MPICH, which are passed alike.
  using Handle = intptr_t;

  ffi::MaybeError Open();

  int (*all_reduce_)(const void*, void*, int, Handle, Handle, Handle) = nullptr;
  int (*broadcast_)(void*, int, Handle, int, Handle) = nullptr;
  Handle world_ = 0, byte_ = 0, float_ = 0, sum_ = 0;
  int rank_ = 0, count_ = 1;
};

}  // namespace kiln::runtime::llm
