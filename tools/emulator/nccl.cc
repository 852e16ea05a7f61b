// NCCL among the threads of this process, each of which is one rank. A collective returns once all have come to it.
#include <barrier>
#include <cstdint>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/cuda/api.h"
#include "tools/emulator/drivers.h"
#include "tools/emulator/memory.h"

namespace kiln::emulator {
namespace {

using runtime::cuda::NcclId;

constexpr int kInvalidArgument = 4;

struct Team {
  explicit Team(int count) : meeting(count), parts(count) {}

  std::barrier<> meeting;
  std::vector<const float*> parts;
};

struct Communicator {
  std::shared_ptr<Team> team;
  int rank;
};

struct Teams {
  static Teams& Get() {
    static auto* const teams = new Teams();
    return *teams;
  }

  std::mutex mutex;
  std::map<uint64_t, std::shared_ptr<Team>> by_id;
};

int ncclGetUniqueId(NcclId* id) {
  const std::scoped_lock lock(Teams::Get().mutex);
  const uint64_t number = Teams::Get().by_id.size() + 1;
  Teams::Get().by_id[number];
  std::memcpy(id, &number, sizeof number);
  return 0;
}

int ncclCommInitRank(void** communicator, int count, NcclId id, int rank) {
  uint64_t number = 0;
  std::memcpy(&number, &id, sizeof number);
  const std::scoped_lock lock(Teams::Get().mutex);
  const auto found = Teams::Get().by_id.find(number);
  if (found == Teams::Get().by_id.end() || rank < 0 || rank >= count) return kInvalidArgument;
  if (found->second == nullptr) found->second = std::make_shared<Team>(count);
  *communicator = new Communicator{found->second, rank};
  return 0;
}

int ncclCommDestroy(void* communicator) {
  delete static_cast<Communicator*>(communicator);
  return 0;
}

const char* ncclGetErrorString(int /*result*/) { return "the emulator refuses"; }

int ncclAllReduce(const void* own, void* total, size_t count, int type, int operation, void* communicator,
                  void* stream) {
  const auto is_on_device = [&](const void* data) {
    return AllocationHolding(reinterpret_cast<uint64_t>(data), count * sizeof(float)) != nullptr;
  };
  if (type != runtime::cuda::kNcclFloat32 || operation != runtime::cuda::kNcclSum || !is_on_device(own) ||
      !is_on_device(total))
    return kInvalidArgument;
  return Enqueue(stream, [=, self = *static_cast<Communicator*>(communicator)] {
    self.team->parts[self.rank] = static_cast<const float*>(own);
    self.team->meeting.arrive_and_wait();
    std::vector<float> sums(count);
    for (const float* part : self.team->parts) {
      for (size_t i = 0; i < count; ++i) sums[i] += part[i];
    }
    self.team->meeting.arrive_and_wait();
    std::memcpy(total, sums.data(), count * sizeof(float));
    return absl::OkStatus();
  });
}

}  // namespace

void* FindNcclFunction(std::string_view wanted) {
#define KILN_OFFER(name, ...) \
  if (wanted == #name) return reinterpret_cast<void*>(static_cast<std::add_pointer_t<__VA_ARGS__>>(name));
  KILN_NCCL_FUNCTIONS(KILN_OFFER)
#undef KILN_OFFER
  return nullptr;
}

}  // namespace kiln::emulator
