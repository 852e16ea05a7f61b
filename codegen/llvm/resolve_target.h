#pragma once

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "ir/target/target.h"

namespace kiln::codegen {

// Parses a target, checks its names and fills in the rest. One that names no triple, no CPU and no added feature, as
// plain "llvm" does, is this machine; so is -mcpu=native. Otherwise the CPU defaults to its architecture's baseline.
absl::StatusOr<Target> ResolveTarget(std::string_view text);

// Of a GPU whose target names none. The usual one is this machine, but for Metal, which is Apple's.
enum class Host : uint8_t { kUsual, kThisMachine };

// The same for the levels of one artifact, lowest first. Each has all the features of those before it, and all agree on
// the layout of weights.
absl::StatusOr<std::vector<Target>> ResolveLevels(std::string_view text, Host host = Host::kUsual);

// "x86_64", "aarch64" and so on.
std::vector<std::string_view> ArchitectureNames();
std::string_view LlvmVersion();

// This machine, as ResolveTarget("llvm") gives it.
const Target& HostTarget();

// Whether `target` has this machine's architecture and operating system, whatever its features.
bool HasHostArchitecture(const Target& target);

}  // namespace kiln::codegen
