#include "codegen/llvm/resolve_target.h"

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/log/check.h"
#include "absl/strings/str_join.h"
#include "codegen/llvm/machine.h"
#include "ir/node/status.h"
#include "ir/target/gpus.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/Support/Threading.h"
#include "llvm/TargetParser/ARMTargetParser.h"
#include "llvm/TargetParser/Host.h"

namespace kiln::codegen {
namespace {

// The first with Apple silicon.
constexpr char kOldestMacOs[] = "macosx11.0.0";

std::vector<std::string_view> UsableFeatures(const Architecture& architecture) {
  std::vector<std::string_view> features = architecture.essential_features;
  features.insert(features.end(), architecture.optional_features.begin(), architecture.optional_features.end());
  return features;
}

// In one spelling, which the runtime compares with its own.
absl::StatusOr<llvm::Triple> ResolveTriple(const std::string& text) {
  const llvm::Triple triple(llvm::Triple::normalize(text));
  const llvm::StringRef name = llvm::Triple::getArchTypeName(triple.getArch());
  const bool has_wide_pointers =
      !triple.isThumb() && !triple.isX32() && triple.getEnvironment() != llvm::Triple::GNUILP32;
  if (ArchitectureOf(triple) != nullptr && has_wide_pointers && !triple.isArm64e()) {
    if (triple.isWasm()) return llvm::Triple(name, "unknown", "unknown");
    if (triple.isAArch64() && triple.isMacOSX()) return llvm::Triple(name, "apple", kOldestMacOs);
    if (triple.isOSLinux() && triple.isOSBinFormatELF() && !triple.isAndroid())
      return llvm::Triple(name, "unknown", "linux", "gnu");
  }
  return Error("cannot compile for `", text,
               "`; the triples are x86_64-linux-gnu, aarch64-linux-gnu, riscv64-linux-gnu, arm64-apple-macos and "
               "wasm32-unknown-unknown, and a microcontroller is named as in -mcpu=cortex-m4");
}

llvm::Triple HostTriple() { return ResolveTriple(llvm::sys::getProcessTriple()).value(); }

std::unique_ptr<llvm::MCSubtargetInfo> Describe(const llvm::Triple& triple, const std::string& cpu,
                                                const std::vector<std::string>& changes = {}) {
  return std::unique_ptr<llvm::MCSubtargetInfo>(
      BackEndFor(triple).createMCSubtargetInfo(triple.str(), cpu, absl::StrJoin(changes, ",")));
}

bool Has(const llvm::MCSubtargetInfo& processor, std::string_view feature) {
  return absl::c_any_of(processor.getAllProcessorFeatures(), [&](const llvm::SubtargetFeatureKV& known) {
    return known.Key == feature && processor.hasFeature(known.Value);
  });
}

// LLVM itself only warns of an unknown name, and goes on.
absl::Status CheckNames(const llvm::Triple& triple, const std::string& cpu, const std::vector<std::string>& changes) {
  const Architecture& architecture = *ArchitectureOf(triple);
  const auto baseline = Describe(triple, std::string(architecture.baseline_cpu));
  if (!baseline->isCPUStringValid(cpu)) {
    return Error("unknown CPU `", cpu, "` for ", triple.str(), "; try ", architecture.example_cpus,
                 ", or name another architecture with -mtriple");
  }
  for (const std::string& change : changes) {
    const auto is_named = [&](const llvm::SubtargetFeatureKV& known) { return known.Key == change.substr(1); };
    if (absl::c_none_of(baseline->getAllProcessorFeatures(), is_named)) {
      return Error("unknown feature `", change.substr(1), "` for ", triple.str());
    }
  }
  return absl::OkStatus();
}

// How this machine differs from what its CPU's name promises: a hypervisor can hide features.
std::vector<std::string> HostFeatureChanges(const llvm::Triple& triple, const std::string& cpu) {
  const auto nominal = Describe(triple, cpu);
  const llvm::StringMap<bool> actual = llvm::sys::getHostCPUFeatures();
  std::vector<std::string> changes;
  for (const std::string_view feature : UsableFeatures(*ArchitectureOf(triple))) {
    const auto found = actual.find(feature);
    if (found == actual.end() || found->second == Has(*nominal, feature)) continue;
    changes.push_back((found->second ? "+" : "-") + std::string(feature));
  }
  // Adding a feature adds those that it builds on, so removals go last.
  absl::c_stable_partition(changes, [](const std::string& change) { return change[0] == '+'; });
  return changes;
}

void MeasureHost(CpuModel& model) {
#ifdef _SC_LEVEL1_DCACHE_SIZE
  const auto ask = [](int name, int64_t otherwise) {
    const int64_t answer = sysconf(name);
    return answer > 0 ? answer : otherwise;
  };
  model.l1_bytes = ask(_SC_LEVEL1_DCACHE_SIZE, model.l1_bytes);
  model.l2_bytes = ask(_SC_LEVEL2_CACHE_SIZE, model.l2_bytes);
  model.l1_ways = static_cast<int>(ask(_SC_LEVEL1_DCACHE_ASSOC, model.l1_ways));
#endif
  model.cores = static_cast<int>(llvm::heavyweight_hardware_concurrency().compute_thread_count());
}

bool MeansHost(const TargetSpec& spec) {
  const bool adds_features = absl::c_any_of(spec.features, [](const std::string& change) { return change[0] == '+'; });
  return spec.cpu == "native" || (spec.cpu.empty() && spec.triple.empty() && !adds_features);
}

// The CPU decides the architecture. Floats are passed in its registers, if it has any, unless the triple ends in eabi.
absl::StatusOr<llvm::Triple> TripleOf(const TargetSpec& spec) {
  if (!spec.cpu.starts_with("cortex-m"))
    return spec.triple.empty() || spec.triple == "native" ? HostTriple() : ResolveTriple(spec.triple);
  const llvm::Triple given(llvm::Triple::normalize(spec.triple));
  if (!spec.triple.empty() && (!(given.isARM() || given.isThumb()) || given.getOS() != llvm::Triple::UnknownOS))
    return Error("`", spec.cpu, "` takes a triple such as arm-none-eabi, not `", spec.triple, "`");
  const llvm::ARM::ArchKind kind = llvm::ARM::parseCPUArch(spec.cpu);
  const std::string name = "thumb" + llvm::ARM::getSubArch(kind).str();
  llvm::Triple soft(kind == llvm::ARM::ArchKind::INVALID ? "thumbv6m" : name, "unknown", "none", "eabi");
  KILN_RETURN_IF_ERROR(CheckNames(soft, spec.cpu, spec.features));
  const bool is_hard = spec.triple.empty() ? Has(*Describe(soft, spec.cpu, spec.features), "fpregs")
                                           : given.getEnvironment() == llvm::Triple::EABIHF;
  return is_hard ? llvm::Triple(name, "unknown", "none", "eabihf") : soft;
}

absl::StatusOr<Target> ResolveCpu(const TargetSpec& spec) {
  KILN_ASSIGN_OR_RETURN(const llvm::Triple triple, TripleOf(spec));
  const Architecture& architecture = *ArchitectureOf(triple);
  Target target = {.kind = spec.kind, .triple = triple.str(), .cpu = spec.cpu};
  if (target.cpu.empty()) target.cpu = triple.isMacOSX() ? "apple-m1" : architecture.baseline_cpu;
  const bool is_host = MeansHost(spec);
  if (is_host) {
    if (!HasHostArchitecture(target)) return Error("-mcpu=native cannot describe another architecture's CPU");
    target.cpu = llvm::sys::getHostCPUName();
    target.features = HostFeatureChanges(triple, target.cpu);
  }
  target.features.insert(target.features.end(), spec.features.begin(), spec.features.end());
  KILN_RETURN_IF_ERROR(CheckNames(triple, target.cpu, target.features));

  std::vector<std::string> changes;
  if (target.cpu == architecture.baseline_cpu || triple.isWasm()) {
    for (const std::string_view feature : architecture.essential_features)
      changes.push_back("+" + std::string(feature));
  }
  changes.insert(changes.end(), target.features.begin(), target.features.end());
  const auto processor = Describe(triple, target.cpu, changes);
  const auto has = [&](std::string_view feature) { return Has(*processor, feature); };
  if ((triple.isX86() || triple.isRISCV()) && !has("64bit")) return Error("`", target.cpu, "` is not a 64-bit CPU");
  for (const std::string_view feature : architecture.essential_features) {
    if (!has(feature)) return Error("generated code cannot do without ", feature);
  }
  for (const std::string_view feature : UsableFeatures(architecture)) {
    if (has(feature)) target.required_features.emplace_back(feature);
  }
  CpuModel& model = target.model = architecture.typical_model(has);
  if (is_host) MeasureHost(model);
  model.cores = spec.cores.value_or(model.cores);
  model.l1_bytes = spec.l1_bytes.value_or(model.l1_bytes);
  model.l1_ways = spec.l1_ways.value_or(model.l1_ways);
  model.l2_bytes = spec.l2_bytes.value_or(model.l2_bytes);
  return target;
}

// Its host code runs on any CPU of the architecture.
absl::StatusOr<Target> ResolveWithGpu(const TargetSpec& spec, Host host) {
  const bool is_for_mac = spec.kind == "metal" && host == Host::kUsual;
  const std::string usual = is_for_mac ? "arm64-apple-macos" : "native";
  KILN_ASSIGN_OR_RETURN(Target target, ResolveCpu({spec.kind, spec.triple.empty() ? usual : spec.triple, spec.cpu}));
  if (llvm::Triple(target.triple).isWasm()) return Error("WebAssembly cannot be the host of a GPU");
  if (target.is_bare_metal()) return Error("a microcontroller cannot be the host of a GPU");
  KILN_ASSIGN_OR_RETURN(target.gpu, DescribeGpu(spec));
  return target;
}

absl::Status CheckExtends(const Target& higher, const Target& lower) {
  if (higher.triple != lower.triple)
    return Error("one artifact cannot serve both ", lower.triple, " and ", higher.triple);
  if (higher.required_features == lower.required_features) {
    return Error("`", lower.cpu, "` and `", higher.cpu, "` would get the same instructions; leave one out");
  }
  for (const std::string& feature : lower.required_features) {
    if (absl::c_linear_search(higher.required_features, feature)) continue;
    return Error("each CPU must have all that the lesser ones have, but `", higher.cpu, "` lacks ", feature);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Target>> ResolveAll(std::string_view text, Host host) {
  KILN_ASSIGN_OR_RETURN(const std::vector<TargetSpec> specs, ParseTargets(text));
  std::vector<Target> levels;
  for (const TargetSpec& spec : specs) {
    if (specs.size() > 1 && (spec.kind == "c" || spec.cpu.starts_with("cortex-m")))
      return Error("code for bare metal is for one target");
    if (spec.kind == "c") return std::vector<Target>{{.kind = spec.kind, .model = {.vector_bytes = 0, .cores = 1}}};
    if (spec.kind != "llvm") {
      if (specs.size() > 1)
        return Error("a GPU cannot be one of several targets; list architectures, as in -arch=sm_80,sm_90");
      KILN_ASSIGN_OR_RETURN(levels.emplace_back(), ResolveWithGpu(spec, host));
      return levels;
    }
    if (specs.size() > 1 && MeansHost(spec)) return Error("`native` cannot be one of several CPUs; name it");
    KILN_ASSIGN_OR_RETURN(levels.emplace_back(), ResolveCpu(spec));
  }
  std::ranges::stable_sort(levels, {}, [](const Target& level) { return level.required_features.size(); });
  for (size_t i = 1; i < levels.size(); ++i) KILN_RETURN_IF_ERROR(CheckExtends(levels[i], levels[i - 1]));
  // Two vectors are the least for a fast tile, and wider panels would leave the lower levels a long stride.
  const int widest = levels.back().model.vector_bytes;
  if (levels.front().model.vector_bytes == widest) return levels;
  for (Target& level : levels) level.model.panel_bytes = 2 * widest;
  return levels;
}

}  // namespace

absl::StatusOr<std::vector<Target>> ResolveLevels(std::string_view text, Host host) {
  absl::StatusOr<std::vector<Target>> levels = ResolveAll(text, host);
  if (!levels.ok()) return WithContext(levels.status(), "target `", text, "`");
  return levels;
}

absl::StatusOr<Target> ResolveTarget(std::string_view text) {
  KILN_ASSIGN_OR_RETURN(std::vector<Target> levels, ResolveLevels(text));
  if (levels.size() > 1) return Error("target `", text, "`: only an artifact can serve several CPUs; name one");
  return std::move(levels.front());
}

std::vector<std::string_view> ArchitectureNames() {
  std::vector<std::string_view> names;
  for (const Architecture& architecture : Architectures()) names.push_back(architecture.name);
  return names;
}

std::string_view LlvmVersion() { return LLVM_VERSION_STRING; }

const Target& HostTarget() {
  static const absl::StatusOr<Target> host = ResolveTarget("llvm");
  CHECK_OK(host.status());
  return *host;
}

bool HasHostArchitecture(const Target& target) { return target.triple == HostTriple().str(); }

}  // namespace kiln::codegen
