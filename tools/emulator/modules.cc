#include "tools/emulator/modules.h"

#include <dlfcn.h>

#include <algorithm>
#include <list>
#include <mutex>
#include <vector>

#include "codegen/outside/program.h"
#include "ir/node/status.h"
#include "ir/parallel/parallel_for.h"
#include "runtime/os/os.h"
#include "tools/emulator/translate.h"

namespace kiln::emulator {
namespace {

struct Known {
  std::vector<ffi::DeviceImage> images;
  Module module;
};

std::mutex known_mutex;

// The latest first.
std::list<Known>& KnownModules() {
  static auto* const known = new std::list<Known>();
  return *known;
}

// A misaligned vector would stop a GPU too. Metal's compiler is the one that no flag keeps from fusing products.
absl::StatusOr<void*> Compile(const ffi::DeviceProgram& program, size_t index) {
  std::vector<std::string> kernels;
  for (const ffi::DeviceKernel& kernel : program.kernels) {
    if (kernel.module == index) kernels.push_back(kernel.symbol);
  }
  KILN_ASSIGN_OR_RETURN(const std::string source,
                        Translate(static_cast<DLDeviceType>(program.device),
                                  program.modules[index].Find(ffi::kSourceImage)->bytes, kernels));
  KILN_ASSIGN_OR_RETURN(const std::string library,
                        codegen::Run(codegen::Clang(),
                                     {"--no-default-config",
                                      "-xc++",
                                      "-std=c++20",
                                      "-O1",
                                      "-march=native",
                                      "-w",
                                      program.device == kDLMetal ? "-ffp-contract=on" : "-ffp-contract=off",
                                      "-fno-math-errno",
                                      "-fno-exceptions",
                                      "-fno-strict-aliasing",
                                      "-fbracket-depth=4096",
                                      "-fsanitize=alignment",
                                      "-fsanitize-trap=alignment",
                                      "-fPIC",
                                      "-fno-semantic-interposition",
                                      "-shared",
                                      "-nostdinc",
                                      "-nostdlib",
                                      "-fuse-ld=lld",
                                      "-Wl,-Bsymbolic",
                                      "-o",
                                      "-",
                                      "-"},
                                     source));
  const ffi::Result<void*> opened = runtime::os::OpenLibrary(library, /*descriptor=*/-1);
  if (!opened.ok()) return Error(opened.error().message);
  return *opened;
}

}  // namespace

absl::Status Module::Add(const ffi::DeviceProgram& program) {
  std::vector<absl::StatusOr<void*>> libraries(program.modules.size());
  ParallelFor(libraries.size(), UsableCpus(), [&](size_t i, int /*worker*/) { libraries[i] = Compile(program, i); });
  const std::scoped_lock lock(known_mutex);
  for (size_t i = 0; i < libraries.size(); ++i) {
    KILN_RETURN_IF_ERROR(libraries[i].status());
    KnownModules().push_front({program.modules[i].images, Module(*libraries[i])});
  }
  return absl::OkStatus();
}

const Module* Module::WithImage(const void* image) {
  const auto matches = [&](const ffi::DeviceImage& known) {
    return std::ranges::mismatch(known.bytes.begin(), known.bytes.end(), static_cast<const char*>(image),
                                 std::unreachable_sentinel)
               .in1 == known.bytes.end();
  };
  const std::scoped_lock lock(known_mutex);
  for (const Known& known : KnownModules()) {
    if (std::ranges::any_of(known.images, matches)) return &known.module;
  }
  return nullptr;
}

std::optional<Kernel> Module::Find(const std::string& name) const {
  void* launch = dlsym(library_, ("launch_" + name).c_str());
  if (launch == nullptr) return std::nullopt;
  return Kernel{reinterpret_cast<void (*)(void**)>(launch),
                *static_cast<const size_t*>(dlsym(library_, ("parameters_" + name).c_str())),
                static_cast<Machine*>(dlsym(library_, "kiln_machine")),
                {static_cast<char*>(dlsym(library_, "shared_pool")), kSharedBytes}};
}

}  // namespace kiln::emulator
