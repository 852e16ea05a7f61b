#include "relax/host/tensor_memory.h"

#include <utility>

#include "ir/expr/build.h"

namespace kiln::relax {

Expr TensorMemory::Arena(const Expr& bytes) {
  return code_.Bind("arena", MakeCall(Choose(Intrinsic::kArena, Intrinsic::kGpuArena), {bytes}));
}

Expr TensorMemory::Allocate(std::string name, const Expr& bytes) {
  return code_.Bind(std::move(name), MakeCall(Choose(Intrinsic::kAllocate, Intrinsic::kGpuAllocate), {bytes}));
}

void TensorMemory::Release(const Expr& block) {
  code_.Do(Choose(Intrinsic::kRelease, Intrinsic::kGpuRelease), {block});
}

void TensorMemory::Copy(const Expr& to, const Expr& from, const Expr& bytes) {
  code_.Do(Choose(Intrinsic::kCopy, Intrinsic::kGpuCopy), {to, from, bytes});
}

void TensorMemory::CopyToHost(const Expr& to, const Expr& from, const Expr& bytes) {
  code_.Do(Choose(Intrinsic::kCopy, Intrinsic::kDownload), {to, from, bytes});
}

void TensorMemory::CopyFromHost(const Expr& to, const Expr& from, const Expr& bytes) {
  code_.Do(Choose(Intrinsic::kCopy, Intrinsic::kUpload), {to, from, bytes});
}

void TensorMemory::Read(const Expr& handle, const Expr& bytes, Use use) {
  if (!code_.drives_gpu()) return use(handle);
  const Expr copy = code_.Allocate("downloaded", bytes);
  CopyToHost(copy, handle, bytes);
  use(copy);
  code_.Do(Intrinsic::kRelease, {copy});
}

void TensorMemory::Write(const Expr& handle, const Expr& bytes, Use use) {
  if (!code_.drives_gpu()) return use(handle);
  const Expr copy = code_.Allocate("to_upload", bytes);
  use(copy);
  CopyFromHost(handle, copy, bytes);
  code_.Do(Intrinsic::kRelease, {copy});
}

}  // namespace kiln::relax
