#pragma once

// The memory of regions. A piece of scratch is a counted block that grows when it must and is kept until the outermost
// loop or branch ends, so a loop whose shapes stay the same allocates in its first iteration only.

#include <vector>

#include "relax/host/host_code.h"
#include "relax/host/tensor_memory.h"

namespace kiln::relax {

struct Scratch {
  Cell block;
  Cell capacity;  // In bytes, or -1 while there is no block.
};

class ScratchPool {
 public:
  explicit ScratchPool(HostCode& code) : code_(code) {}

  // All scratch is made within such a body. It lasts until the outermost one ends.
  void During(HostCode::Body body);

  Scratch New();

  // The address of at least `bytes`, of which the first `kept_bytes` are as they were.
  Expr Reserve(const Scratch& scratch, const Expr& bytes, const Expr& kept_bytes = 0);

  void Swap(const Scratch& a, const Scratch& b);

 private:
  HostCode& code_;
  TensorMemory memory_{code_};
  bool is_open_ = false;
  std::vector<Scratch> pieces_;
};

}  // namespace kiln::relax
