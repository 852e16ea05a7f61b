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
// NOLINTEND(bugprone-string-literal-with-embedded-nul)

constexpr unsigned char kLoader[] = {
#embed KILN_LOADER
};

template <size_t kSize>
std::string_view View(const unsigned char (&bytes)[kSize]) {
  return {reinterpret_cast<const char*>(bytes), kSize};
}

}  // namespace

std::string_view ShimFor(std::string_view triple) {
  if (triple == "x86_64-unknown-linux-gnu") return View(kX86Shim);
  return triple == "aarch64-unknown-linux-gnu" ? View(kAArch64Shim) : std::string_view();
}

std::string_view JavaScriptLoader() { return View(kLoader); }

}  // namespace kiln::driver
