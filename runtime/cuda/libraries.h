// The calls that the compiler hands to cuBLASLt, cuDNN and NCCL. Each library is opened when it is first needed.
//
//   kiln.shards.all_reduce                (x, its sum over all shards), in float32
//   kiln.cublas:                          (x[..., k], w[k, n], [bias[n],] y[..., n])
//   kiln.cudnn:SH SW PH PW DH DW GROUPS   (x[n, h, w, c], w[o, kh, kw, c / groups], y), by strides, pads and dilations
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "ffi/error.h"
#include "runtime/cuda/context.h"
#include "runtime/gpu/device.h"

namespace kiln::runtime::cuda {

// Of one queue. The context must be entered for each call, and to destroy it.
class Libraries {
 public:
  Libraries(const Context& context, Device& device);
  ~Libraries();

  // `words` are as in a Batch.
  ffi::MaybeError Call(const char* name, std::span<const uint64_t> words, void* stream);

  // For when the context is gone.
  void Abandon();

 private:
  class Blas;
  class Dnn;

  const Context& context_;
  DeviceBuffer workspace_;
  std::unique_ptr<Blas> blas_;
  std::unique_ptr<Dnn> dnn_;
};

}  // namespace kiln::runtime::cuda
