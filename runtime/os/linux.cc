#include <dlfcn.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <string>

#include "runtime/os/mapped_file.h"
#include "runtime/os/os.h"

namespace kiln::runtime::os {
namespace {

// A path to the very file that is open as `descriptor`. dlopen answers a name that it has seen with the library that it
// already has, so the path also spells the file's identity, in steps that lead nowhere: "/." for a one, "/" for a zero.
std::string UniquePath(int descriptor) {
  std::array<char, PATH_MAX> process;  // Resolved, since a debugger would take "self" for itself.
  std::string path = realpath("/proc/self", process.data()) != nullptr ? process.data() : "/proc/self";
  struct stat status = {};
  ReadStatus(descriptor, status);
  for (uint64_t bits : {uint64_t{status.st_dev}, uint64_t{status.st_ino}}) {
    for (; bits != 0; bits >>= 1) path += (bits & 1) != 0 ? "/." : "/";
    path += "/fd/..";
  }
  return path + "/fd/" + std::to_string(descriptor);
}

ffi::Result<void*> OpenDescriptor(int descriptor) {
  if (void* library = dlopen(UniquePath(descriptor).c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
  return ffi::Error{kKilnRuntimeError, dlerror()};
}

}  // namespace

std::string_view Name() { return "linux"; }

bool ReadStatus(int descriptor, struct stat& status) { return syscall(SYS_fstat, descriptor, &status) == 0; }

void Sleep(const std::atomic<uint32_t>& word, uint32_t seen) {
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, seen, nullptr);
}

void WakeOne(const std::atomic<uint32_t>& word) { syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1, nullptr); }

int CurrentCpu() { return sched_getcpu(); }

std::vector<int> AllowedCpus() {
  std::array<cpu_set_t, 8> set = {};  // One holds 1024 CPUs, and the call fails if the machine could have more.
  if (sched_getaffinity(0, sizeof(set), set.data()) != 0) return {0};
  std::vector<int> cpus;
  for (size_t cpu = 0; cpu < 8 * sizeof(set); ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof(set), set.data())) cpus.push_back(static_cast<int>(cpu));
  }
  return cpus;
}

void AskForHugePages(void* memory, size_t bytes) { madvise(memory, bytes, MADV_HUGEPAGE); }

// Old kernels and sandboxes refuse the advice, and some emulators accept any advice but follow none.
bool WipeOnFork(void* pages, size_t bytes) {
  constexpr int kNoSuchAdvice = -1;
  return madvise(pages, bytes, kNoSuchAdvice) != 0 && madvise(pages, bytes, MADV_WIPEONFORK) == 0;
}

ffi::Result<void*> OpenLibrary(std::string_view bytes, int descriptor) {
  if (descriptor >= 0) return OpenDescriptor(descriptor);
  const int copy = memfd_create("kiln", MFD_CLOEXEC);
  if (copy < 0) return SystemError();
  ffi::Result<void*> library = WriteAll(copy, bytes) ? OpenDescriptor(copy) : SystemError();
  close(copy);
  return library;
}

}  // namespace kiln::runtime::os
