#include "codegen/cuda/nvrtc.h"

#include <dlfcn.h>

#include <algorithm>
#include <type_traits>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "codegen/cuda/nvrtc_api.h"
#include "codegen/outside/library.h"
#include "codegen/outside/program.h"
#include "ir/node/status.h"

namespace kiln::codegen {
namespace {

struct Nvrtc {
#define KILN_DECLARE(name, ...) std::add_pointer_t<__VA_ARGS__> name = nullptr;
  KILN_NVRTC_FUNCTIONS(KILN_DECLARE)
#undef KILN_DECLARE
};

absl::StatusOr<void*> FindLibrary() {
  return Open(
      {"KILN_NVRTC",
       {Runfile("cuda/lib"), "", Within("CUDA_HOME", "lib64"), Within("CONDA_PREFIX", "lib"), "/usr/local/cuda/lib64"},
       {"libnvrtc.so.12", "libnvrtc.so.13"},
       "cannot find NVRTC: build Kiln with --config=cuda, install the CUDA Toolkit 12 or 13, or set KILN_NVRTC to "
       "the path of libnvrtc.so"});
}

absl::StatusOr<Nvrtc> Load() {
  KILN_ASSIGN_OR_RETURN(void* library, FindLibrary());
  Nvrtc nvrtc;
#define KILN_LOAD(name, ...)                                                  \
  nvrtc.name = reinterpret_cast<decltype(nvrtc.name)>(dlsym(library, #name)); \
  if (nvrtc.name == nullptr) return Error("the library that was found as NVRTC lacks " #name);
  KILN_NVRTC_FUNCTIONS(KILN_LOAD)
#undef KILN_LOAD
  return nvrtc;
}

std::string Fetch(void* program, int (*get_size)(void*, size_t*), int (*get)(void*, char*)) {
  size_t size = 0;
  get_size(program, &size);
  std::string bytes(size, '\0');
  get(program, bytes.data());
  return bytes;
}

std::string AsText(std::string bytes) {
  while (bytes.ends_with('\0')) bytes.pop_back();
  return bytes;
}

bool Spills(std::string_view log) {
  const std::vector<std::string_view> pieces = absl::StrSplit(log, " bytes spill stores");
  return !std::all_of(pieces.begin(), pieces.end() - 1, [](std::string_view before) { return before.ends_with(" 0"); });
}

absl::StatusOr<NvrtcOutput> Compile(const std::string& source, const std::string& architecture, bool may_fill_core) {
  static const absl::StatusOr<Nvrtc> nvrtc = Load();
  KILN_RETURN_IF_ERROR(nvrtc.status());
  void* program = nullptr;
  int result = nvrtc->nvrtcCreateProgram(&program, source.c_str(), "kernels.cu", 0, nullptr, nullptr);
  if (result != 0) return Error("NVRTC failed: ", nvrtc->nvrtcGetErrorString(result));
  const absl::Cleanup destroy = [&] { nvrtc->nvrtcDestroyProgram(&program); };

  // The source spells out each fused multiply-add that it wants.
  const std::string target = "--gpu-architecture=" + architecture;
  std::vector<const char*> options = {target.c_str(), "--std=c++17", "--fmad=false", "--disable-warnings",
                                      "--ptxas-options=-v"};
  if (may_fill_core) options.push_back("--ptxas-options=--minnctapersm=1");
  result = nvrtc->nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());
  const std::string log = AsText(Fetch(program, nvrtc->nvrtcGetProgramLogSize, nvrtc->nvrtcGetProgramLog));
  if (result != 0)
    return Error("NVRTC failed for ", architecture, ": ", nvrtc->nvrtcGetErrorString(result), ": ",
                 absl::StripAsciiWhitespace(log));
  return NvrtcOutput{Fetch(program, nvrtc->nvrtcGetCUBINSize, nvrtc->nvrtcGetCUBIN),
                     AsText(Fetch(program, nvrtc->nvrtcGetPTXSize, nvrtc->nvrtcGetPTX)), log};
}

}  // namespace

// Left to itself, ptxas may spill a few registers so that one more block fits.
absl::StatusOr<NvrtcOutput> CompileWithNvrtc(const std::string& source, const std::string& architecture) {
  const absl::StatusOr<NvrtcOutput> usual = Compile(source, architecture, /*may_fill_core=*/false);
  return usual.ok() && Spills(usual->log) ? Compile(source, architecture, /*may_fill_core=*/true) : usual;
}

}  // namespace kiln::codegen
