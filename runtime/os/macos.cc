#include <dlfcn.h>
#include <sys/sysctl.h>
#include <unistd.h>

#include <cstdlib>
#include <numeric>
#include <string>

#include "runtime/os/mapped_file.h"
#include "runtime/os/os.h"

// libSystem has these since macOS 10.12, and libc++ builds its atomic waits on them.
extern "C" int __ulock_wait(uint32_t operation, const void* address, uint64_t value, uint32_t timeout);
extern "C" int __ulock_wake(uint32_t operation, const void* address, uint64_t wake_value);

namespace kiln::runtime::os {
namespace {

constexpr uint32_t kCompareAndWait = 1;

}  // namespace

std::string_view Name() { return "apple"; }

bool ReadStatus(int descriptor, struct stat& status) { return fstat(descriptor, &status) == 0; }

void Sleep(const std::atomic<uint32_t>& word, uint32_t seen) { __ulock_wait(kCompareAndWait, &word, seen, 0); }

void WakeOne(const std::atomic<uint32_t>& word) { __ulock_wake(kCompareAndWait, &word, 0); }

int CurrentCpu() { return -1; }

// There is no affinity. These stand for the performance cores, since the others would hold up every join.
std::vector<int> AllowedCpus() {
  int count = 1;
  size_t size = sizeof(count);
  if (sysctlbyname("hw.perflevel0.physicalcpu", &count, &size, nullptr, 0) != 0) {
    sysctlbyname("hw.physicalcpu", &count, &size, nullptr, 0);
  }
  std::vector<int> cpus(count);
  std::iota(cpus.begin(), cpus.end(), 0);
  return cpus;
}

void AskForHugePages(void* /*memory*/, size_t /*bytes*/) {}

bool WipeOnFork(void* /*pages*/, size_t /*bytes*/) { return false; }

// dyld knows a library by its path, so only a copy is sure to be loaded anew.
ffi::Result<void*> OpenLibrary(std::string_view bytes, int /*descriptor*/) {
  const char* folder = std::getenv("TMPDIR");
  std::string path = std::string(folder != nullptr ? folder : "/tmp") + "/kiln-XXXXXXXXXX";
  const int copy = mkstemp(path.data());
  if (copy < 0) return SystemError();
  const ffi::MaybeError error = WriteAll(copy, bytes) ? ffi::MaybeError() : SystemError();
  close(copy);
  void* library = error ? nullptr : dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  unlink(path.c_str());
  if (library != nullptr) return library;
  return error ? *error : ffi::Error{kKilnRuntimeError, dlerror()};
}

}  // namespace kiln::runtime::os
