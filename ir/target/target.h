#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace kiln {

// What schedules know of a processor. The defaults describe a common AVX2 machine.
struct CpuModel {
  int vector_bytes = 32;
  int vector_registers = 16;
  bool has_masks = false;  // Whether a masked load or store costs no more than a plain one.
  bool has_fma = true;
  int64_t l1_bytes = int64_t{32} * 1024;  // Of one core's data cache.
  int64_t l2_bytes = int64_t{256} * 1024;
  int l1_ways = 8;
  int cores = 4;  // How many to plan for. The code runs on any number.
  // If set, weights are packed in panels this wide whatever the tile, so that code for other CPUs can share them.
  int panel_bytes = 0;
};

// The machine to compile for, with nothing left to defaults. codegen::ResolveTarget makes one.
struct Target {
  std::string kind = "llvm";
  std::string triple;
  std::string cpu;
  std::vector<std::string> features;           // Changes to those of `cpu`, such as "+avx2" or "-fma".
  std::vector<std::string> required_features;  // What a machine needs to run the code, such as "avx2".
  CpuModel model;

  // A spelling that resolves to the same instructions on any machine.
  std::string ToString() const;

  // One that also resolves to the same schedules.
  std::string ToStringWithCaches() const;
};

// A target as the user wrote it: what was left out is empty.
struct TargetSpec {
  std::string kind;
  std::string triple;
  std::string cpu;
  std::vector<std::string> features;  // Each starts with + or -.
  std::optional<int> cores, l1_bytes, l1_ways, l2_bytes;
};

// Reads TVM's spellings: "llvm -mcpu=haswell -num-cores 4", {"kind": "llvm", "mcpu": "haswell"}, "aws/cpu/c5.large".
// A list of tags, as in "x86-64-v2,x86-64-v3", or of CPUs, as in "llvm -mcpu=haswell,znver4", gives one for each.
absl::StatusOr<std::vector<TargetSpec>> ParseTargets(std::string_view text);

}  // namespace kiln
