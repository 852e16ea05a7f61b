#include "rpc/client/machine_target.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

namespace kiln::rpc {
namespace {

using Features = std::initializer_list<std::string_view>;

bool HasAll(const wire::Machine& machine, Features wanted) {
  return std::ranges::all_of(wanted,
                             [&](std::string_view name) { return std::ranges::count(machine.features, name) > 0; });
}

// The levels of the psABI.
std::string_view LevelOf(const wire::Machine& machine) {
  if (!HasAll(machine, {"cx16", "popcnt", "sahf", "sse3", "sse4.1", "sse4.2", "ssse3"})) return "x86-64";
  if (!HasAll(machine, {"avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe"})) return "x86-64-v2";
  return HasAll(machine, {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"}) ? "x86-64-v4" : "x86-64-v3";
}

}  // namespace

std::string TargetFor(const wire::Machine& machine, std::string_view kind) {
  const std::string triple = machine.architecture + "-" + machine.system;
  std::string target = std::string(kind) + " -mtriple=" + (wire::IsName(triple) ? triple : "unknown");
  if (kind != "llvm") return target;
  if (machine.architecture == "x86_64") target.append(" -mcpu=").append(LevelOf(machine));
  const char* separator = " -mattr=+";
  for (const std::string_view name : {"avx512vnni", "avxvnni", "fullfp16", "dotprod", "i8mm", "zvl256b", "zvl512b"}) {
    if (HasAll(machine, {name})) target.append(std::exchange(separator, ",+")).append(name);
  }
  return target + " -num-cores=" + std::to_string(machine.cores);
}

}  // namespace kiln::rpc
