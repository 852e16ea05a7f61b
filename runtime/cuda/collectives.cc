#include "runtime/cuda/collectives.h"

#include <string>
#include <utility>

#include "runtime/gpu/driver.h"

namespace kiln::runtime::cuda {

ffi::MaybeError Collectives::Join(const DriverChoice& choice, const Group& group) {
  if (communicator_ != nullptr) return std::nullopt;
  ffi::Result<DriverLibrary> library = DriverLibrary::Open("NCCL", {"libnccl.so.2"}, choice);
  if (!library.ok()) return library.error();
#define KILN_NEED(name, ...) library->Need(name, #name);
  KILN_NCCL_FUNCTIONS(KILN_NEED)
#undef KILN_NEED
  if (ffi::MaybeError error = library->error()) return error;
  NcclId id = {};
  if (ffi::MaybeError error = Check(group.rank == 0 ? ncclGetUniqueId(&id) : 0)) return error;
  if (group.broadcast(group.user, &id, sizeof id) != 0)
    return ffi::Error{kKilnRuntimeError, "the group's broadcast has failed"};
  return Check(ncclCommInitRank(&communicator_, group.count, id, group.rank));
}

void Collectives::Leave() {
  if (communicator_ != nullptr) ncclCommDestroy(std::exchange(communicator_, nullptr));
}

ffi::MaybeError Collectives::Sum(const void* own, void* total, size_t floats, void* stream) const {
  if (communicator_ == nullptr)
    return ffi::Error{kKilnUsageError, "the model is a shard, but has not joined the others"};
  return Check(floats > 0 ? ncclAllReduce(own, total, floats, kNcclFloat32, kNcclSum, communicator_, stream) : 0);
}

ffi::MaybeError Collectives::Check(int result) const {
  if (result == 0) return std::nullopt;
  return ffi::Error{kKilnRuntimeError, std::string("NCCL failed: ") + ncclGetErrorString(result)};
}

}  // namespace kiln::runtime::cuda
