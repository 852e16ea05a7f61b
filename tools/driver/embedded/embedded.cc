#include "tools/driver/embedded/embedded.h"

#include <cstddef>

namespace kiln::driver {
namespace {

// NOLINTBEGIN(bugprone-string-literal-with-embedded-nul)
constexpr unsigned char kAArch64Shim[] = {
#embed KILN_SHIM_AARCH64
};

constexpr unsigned char kX86Shim[] = {
#embed KILN_SHIM_X86_64
};
constexpr unsigned char kAArch64GpuShim[] = {
#embed KILN_GPU_SHIM_AARCH64
};
constexpr unsigned char kX86GpuShim[] = {
#embed KILN_GPU_SHIM_X86_64
};
// NOLINTEND(bugprone-string-literal-with-embedded-nul)

constexpr unsigned char kLoader[] = {
#embed KILN_LOADER
};

constexpr unsigned char kServerHeader[] = {
#embed KILN_SERVER_HEADER
};

constexpr unsigned char kServerSource[] = {
#embed KILN_SERVER_SOURCE
};

template <size_t kSize>
std::string_view View(const unsigned char (&bytes)[kSize]) {
  return {reinterpret_cast<const char*>(bytes), kSize};
}

}  // namespace

std::string_view ShimFor(std::string_view triple, bool drives_gpu) {
  if (triple == "x86_64-unknown-linux-gnu") return drives_gpu ? View(kX86GpuShim) : View(kX86Shim);
  if (triple == "aarch64-unknown-linux-gnu") return drives_gpu ? View(kAArch64GpuShim) : View(kAArch64Shim);
  return {};
}

std::string_view JavaScriptLoader() { return View(kLoader); }
std::string_view BoardServerHeader() { return View(kServerHeader); }
std::string_view BoardServerSource() { return View(kServerSource); }

}  // namespace kiln::driver
