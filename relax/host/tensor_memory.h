#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "relax/host/host_code.h"

namespace kiln::relax {

// The memory that kernels work in, as host code handles it: the host's own, or a GPU's, which it can only copy.
class TensorMemory {
 public:
  explicit TensorMemory(HostCode& code) : code_(code) {}

  Expr Arena(const Expr& bytes);
  Expr Allocate(std::string name, const Expr& bytes);
  void Release(const Expr& block);

  void Copy(const Expr& to, const Expr& from, const Expr& bytes);
  void CopyToHost(const Expr& to, const Expr& from, const Expr& bytes);
  void CopyFromHost(const Expr& to, const Expr& from, const Expr& bytes);

  // `use` gets an address at which host code can read the bytes, or write all of them.
  using Use = absl::FunctionRef<void(const Expr& on_host)>;
  void Read(const Expr& handle, const Expr& bytes, Use use);
  void Write(const Expr& handle, const Expr& bytes, Use use);

 private:
  Intrinsic Choose(Intrinsic on_cpu, Intrinsic on_gpu) const { return code_.drives_gpu() ? on_gpu : on_cpu; }

  HostCode& code_;
};

}  // namespace kiln::relax
