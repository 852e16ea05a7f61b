#pragma once

// Cuts a kernel's result into bands, and finds the part of each earlier stage that a band needs. Running all stages on
// one band at a time keeps what they hand each other in one core's cache, and the cores meet only at the end.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "tir/analysis/touches.h"
#include "tir/ir/stmt.h"

namespace kiln::tir::cpu {

// A band has `length` indices of this axis of the result, and all of the axes that no cut names.
struct Cut {
  size_t axis;
  int64_t length;
};

struct Bands {
  std::vector<Block> stages;
  std::vector<For> loops;  // Count the bands along each cut, outermost first. They have no bodies.

  // What a whole band touches of each buffer, which is of one size in all. At the edges it may overhang the buffer.
  absl::flat_hash_map<Buffer, Box> boxes;

  // Whether neighbouring bands touch different parts of it.
  bool Sweep(const Buffer& buffer) const;
};

// The blocks of a kernel, if each fills a whole buffer from earlier ones, and only the last an output.
std::optional<std::vector<Block>> PlainStages(const PrimFunc& kernel);

Bands CutIntoBands(const PrimFunc& kernel, std::vector<Block> stages, const std::vector<Cut>& cuts);

// Of a plain stage.
const Buffer& ResultOf(const Block& stage);

// A plain stage in loops over `box`, with axes that count from the box's start.
Stmt NestOver(Block stage, const Box& box);

}  // namespace kiln::tir::cpu
