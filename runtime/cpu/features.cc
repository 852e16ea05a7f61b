#include "runtime/cpu/features.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__APPLE__)
#include <sys/sysctl.h>
#else
#include <sys/auxv.h>
#endif

#include "runtime/os/os.h"

namespace kiln::runtime {
namespace {

#if defined(__x86_64__)

constexpr std::string_view kArchitecture = "x86_64";
constexpr std::string_view kAlwaysPresent[] = {"sse2"};

// The answers of CPUID that hold features, by leaf, subleaf and register.
enum Word : uint8_t { k1C, k7B, k7C, k7D, k71A, k71D, kExtended1C, kWordCount };

// The bits of XCR0 that say that the operating system saves a set of registers.
constexpr uint32_t kYmm = 0x6;
constexpr uint32_t kZmm = 0xe6;
constexpr uint32_t kTiles = 0x6'0000;
constexpr uint32_t kApx = 0x8'0000;

struct Feature {
  std::string_view name;
  Word word;
  uint8_t bit;
  uint32_t registers = 0;
};

constexpr auto kFeatures = std::to_array<Feature>({
    {"sse3", k1C, 0},
    {"pclmul", k1C, 1},
    {"ssse3", k1C, 9},
    {"fma", k1C, 12, kYmm},
    {"cx16", k1C, 13},
    {"sse4.1", k1C, 19},
    {"sse4.2", k1C, 20},
    {"movbe", k1C, 22},
    {"popcnt", k1C, 23},
    {"avx", k1C, 28, kYmm},
    {"f16c", k1C, 29, kYmm},
    {"bmi", k7B, 3},
    {"avx2", k7B, 5, kYmm},
    {"bmi2", k7B, 8},
    {"avx512f", k7B, 16, kZmm},
    {"avx512dq", k7B, 17, kZmm},
    {"adx", k7B, 19},
    {"avx512ifma", k7B, 21, kZmm},
    {"avx512cd", k7B, 28, kZmm},
    {"avx512bw", k7B, 30, kZmm},
    {"avx512vl", k7B, 31, kZmm},
    {"avx512vbmi", k7C, 1, kZmm},
    {"avx512vbmi2", k7C, 6, kZmm},
    {"gfni", k7C, 8},
    {"vpclmulqdq", k7C, 10, kYmm},
    {"avx512vnni", k7C, 11, kZmm},
    {"avx512bitalg", k7C, 12, kZmm},
    {"avx512vpopcntdq", k7C, 14, kZmm},
    {"avx512vp2intersect", k7D, 8, kZmm},
    {"amx-bf16", k7D, 22, kTiles},
    {"avx512fp16", k7D, 23, kZmm},
    {"amx-tile", k7D, 24, kTiles},
    {"amx-int8", k7D, 25, kTiles},
    {"avxvnni", k71A, 4, kYmm},
    {"avx512bf16", k71A, 5, kZmm},
    {"amx-fp16", k71A, 21, kTiles},
    {"avxifma", k71A, 23, kYmm},
    {"avxvnniint8", k71D, 4, kYmm},
    {"avxneconvert", k71D, 5, kYmm},
    {"avxvnniint16", k71D, 10, kYmm},
    {"egpr", k71D, 21, kApx},
    {"ndd", k71D, 21, kApx},
    {"sahf", kExtended1C, 0},
    {"lzcnt", kExtended1C, 5},
    {"sse4a", kExtended1C, 6},
    {"xop", kExtended1C, 11, kYmm},
    {"fma4", kExtended1C, 16, kYmm},
    {"tbm", kExtended1C, 21},
});

class Cpu {
 public:
  Cpu() {
    uint32_t unused = 0;
    __get_cpuid(1, &unused, &unused, &words_[k1C], &unused);
    __get_cpuid(0x8000'0001, &unused, &unused, &words_[kExtended1C], &unused);
    uint32_t last_subleaf = 0;
    __get_cpuid_count(7, 0, &last_subleaf, &words_[k7B], &words_[k7C], &words_[k7D]);
    if (last_subleaf >= 1) __get_cpuid_count(7, 1, &words_[k71A], &unused, &unused, &words_[k71D]);
    if ((words_[k1C] & bit_OSXSAVE) != 0) asm volatile("xgetbv" : "=a"(saved_registers_), "=d"(unused) : "c"(0));
  }

  bool Has(const Feature& feature) const {
    return (words_[feature.word] >> feature.bit & 1) != 0 && (feature.registers & ~saved_registers_) == 0;
  }

 private:
  std::array<uint32_t, kWordCount> words_ = {};
  uint32_t saved_registers_ = 0;
};

#elif defined(__aarch64__) && defined(__APPLE__)

constexpr std::string_view kArchitecture = "aarch64";
constexpr std::string_view kAlwaysPresent[] = {"neon", "fullfp16", "dotprod"};

struct Feature {
  std::string_view name;
  const char* key;
};

constexpr auto kFeatures = std::to_array<Feature>({{"i8mm", "hw.optional.arm.FEAT_I8MM"}});

struct Cpu {
  bool Has(const Feature& feature) const {
    int value = 0;
    size_t size = sizeof(value);
    return sysctlbyname(feature.key, &value, &size, nullptr, 0) == 0 && value != 0;
  }
};

#elif defined(__aarch64__)

constexpr std::string_view kArchitecture = "aarch64";
constexpr std::string_view kAlwaysPresent[] = {"neon"};

struct Feature {
  std::string_view name;
  uint8_t word;
  uint8_t bit;
};

constexpr auto kFeatures = std::to_array<Feature>({
    {"fp-armv8", AT_HWCAP, 0},
    {"lse", AT_HWCAP, 8},
    {"fullfp16", AT_HWCAP, 10},
    {"rdm", AT_HWCAP, 12},
    {"complxnum", AT_HWCAP, 14},
    {"rcpc", AT_HWCAP, 15},
    {"sha3", AT_HWCAP, 17},
    {"dotprod", AT_HWCAP, 20},
    {"sve", AT_HWCAP, 22},
    {"fp16fml", AT_HWCAP, 23},
    {"sve2", AT_HWCAP2, 1},
    {"fptoint", AT_HWCAP2, 8},
    {"i8mm", AT_HWCAP2, 13},
    {"bf16", AT_HWCAP2, 14},
    {"sme", AT_HWCAP2, 23},
    {"cssc", AT_HWCAP2, 34},
    {"sme2", AT_HWCAP2, 37},
});

struct Cpu {
  bool Has(const Feature& feature) const { return (getauxval(feature.word) >> feature.bit & 1) != 0; }
};

#elif defined(__riscv)

constexpr std::string_view kArchitecture = "riscv64";
constexpr std::string_view kAlwaysPresent[] = {"m", "f", "d", "c"};

struct Feature {
  std::string_view name;
  uint64_t vector_bytes;
};

constexpr auto kFeatures = std::to_array<Feature>({{"v", 16}, {"zvl256b", 32}, {"zvl512b", 64}});

struct Cpu {
  bool Has(const Feature& feature) const {
    if ((getauxval(AT_HWCAP) >> ('V' - 'A') & 1) == 0) return false;
    uint64_t vector_bytes = 0;
    asm volatile("csrr %0, 0xc22" : "=r"(vector_bytes));  // vlenb
    return vector_bytes >= feature.vector_bytes;
  }
};

#else
#error "the runtime cannot check the features of this architecture"
#endif

// "avx2, fma", or nothing if the CPU has them all.
std::string Missing(const std::vector<std::string>& features) {
  const Cpu cpu;
  std::string missing;
  for (const std::string& name : features) {
    const auto* known = std::ranges::find(kFeatures, name, &Feature::name);
    if (known != kFeatures.end() ? cpu.Has(*known) : std::ranges::count(kAlwaysPresent, name) > 0) continue;
    missing.append(missing.empty() ? "" : ", ")
        .append(name)
        .append(known == kFeatures.end() ? " (unknown to this runtime)" : "");
  }
  return missing;
}

}  // namespace

std::string_view Architecture() { return kArchitecture; }

std::vector<std::string> OptionalFeatures() {
  const Cpu cpu;
  std::vector<std::string> names;
  for (const Feature& feature : kFeatures) {
    if (cpu.Has(feature)) names.emplace_back(feature.name);
  }
  return names;
}

ffi::Result<size_t> ChooseLevel(const ffi::Metadata& metadata) {
  if (metadata.context_functions > kKilnContextFunctions) {
    return ffi::Error{kKilnUnsupportedError,
                      "the artifact needs a newer Kiln: its code calls " + std::to_string(metadata.context_functions) +
                          " functions of the runtime, and this one has " + std::to_string(kKilnContextFunctions)};
  }
  if (!metadata.triple.starts_with(kArchitecture) || metadata.triple.find(os::Name()) == std::string::npos) {
    return ffi::Error{kKilnUnsupportedError, "the artifact was compiled for " + metadata.triple +
                                                 ", but this machine is " + std::string(kArchitecture) + "-" +
                                                 std::string(os::Name())};
  }
  if (const std::string missing = Missing(metadata.cpu_features); !missing.empty()) {
    return ffi::Error{kKilnUnsupportedError, "this CPU lacks " + missing + ", which the artifact (target `" +
                                                 metadata.target + "`) needs; compile the model for this machine"};
  }
  size_t level = metadata.higher_levels.size();
  while (level > 0 && !Missing(metadata.higher_levels[level - 1].cpu_features).empty()) --level;
  return level;
}

}  // namespace kiln::runtime
