#include "tools/emulator/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <iterator>
#include <map>
#include <mutex>

namespace kiln::emulator {
namespace {

constexpr size_t kAlignment = 256;
constexpr size_t kMostBytes = size_t{16} << 30;

std::mutex mutex;

// By address, the size of each.
std::map<uint64_t, size_t>& Allocations() {
  static auto* const allocations = new std::map<uint64_t, size_t>();
  return *allocations;
}

size_t RoundUp(size_t bytes, size_t granule) { return (bytes + granule - 1) / granule * granule; }

}  // namespace

char* Allocate(size_t bytes) {
  if (bytes == 0 || bytes > kMostBytes) return nullptr;
  const size_t page = getpagesize(), mapped = RoundUp(bytes, page);
  void* pages = mmap(nullptr, mapped + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  char* end = static_cast<char*>(pages) + mapped;
  mprotect(end, page, PROT_NONE);
  char* memory = static_cast<char*>(std::memset(end - RoundUp(bytes, kAlignment), 0xff, bytes));
  const std::scoped_lock lock(mutex);
  Allocations()[reinterpret_cast<uint64_t>(memory)] = bytes;
  return memory;
}

bool Free(const void* memory) {
  const std::scoped_lock lock(mutex);
  const auto allocation = Allocations().extract(reinterpret_cast<uint64_t>(memory));
  if (!allocation) return false;
  const size_t page = getpagesize();
  return munmap(reinterpret_cast<void*>(allocation.key() / page * page), RoundUp(allocation.mapped(), page) + page) ==
         0;
}

const char* AllocationHolding(uint64_t address, size_t bytes) {
  const std::scoped_lock lock(mutex);
  const auto after = Allocations().upper_bound(address);
  if (after == Allocations().begin()) return nullptr;
  const auto [start, size] = *std::prev(after);
  return address - start <= size && bytes <= size - (address - start) ? reinterpret_cast<const char*>(start) : nullptr;
}

size_t CountAllocations() {
  const std::scoped_lock lock(mutex);
  return Allocations().size();
}

}  // namespace kiln::emulator
