#pragma once

#include <cstddef>
#include <type_traits>

#include "ffi/error.h"
#include "runtime/core/accelerator.h"
#include "runtime/cuda/api.h"

namespace kiln::runtime::cuda {

// One device's part in a communicator of NCCL. Its context must be entered for each call.
class Collectives {
 public:
  ffi::MaybeError Join(const DriverChoice& choice, const Group& group);
  void Leave();

  ffi::MaybeError Sum(const void* own, void* total, size_t floats, void* stream) const;

 private:
  ffi::MaybeError Check(int result) const;

#define KILN_DECLARE(name, ...) std::add_pointer_t<__VA_ARGS__> name = nullptr;
  KILN_NCCL_FUNCTIONS(KILN_DECLARE)
#undef KILN_DECLARE
  void* communicator_ = nullptr;
};

}  // namespace kiln::runtime::cuda
