#pragma once

// Runs all stages of a kernel on one band of its result at a time, so that what they hand each other stays in one
// core's cache, and the cores meet only at the end.
//
//   for i, j: S[i, j] = ...           parallel band:
//   for i, j: O[i, j] = f(S[i, :])  ->   for i < 48, j: S[i, j] = ...                     # A worker's, of 48 rows.
//                                       for i < 48, j: O[band * 48 + i, j] = f(S[i, :])
//
// A band is a kernel of its own, whose position is among its scalars. So the other rules schedule it like any other.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "arith/analyzer.h"
#include "ir/expr/visit.h"
#include "ir/target/target.h"
#include "tir/analysis/touches.h"
#include "tir/ir/stmt.h"

namespace kiln::tir::cpu {

inline constexpr std::string_view kIsBand = "is_band";

// A band has one index of each of the `outer` axes of the last stage, `length` indices of `axis`, and all of the rest.
struct Cut {
  std::vector<size_t> outer;
  size_t axis;
  int64_t length;
};

// The blocks of a kernel, if each fills a whole buffer from earlier ones, and only the last an output.
std::optional<std::vector<Block>> PlainStages(const PrimFunc& kernel);

class Bands {
 public:
  Bands(PrimFunc kernel, std::vector<Block> stages, const Cut& cut);

  // The part of a buffer that a whole band touches. At the edges it may overhang the buffer.
  const Box& BoxOf(const Buffer& buffer) const { return boxes_.at(buffer); }

  // Whether neighbouring bands touch different parts of it.
  bool Sweeps(const Buffer& buffer) const;

  // The kernel of one band, flagged kIsBand.
  PrimFunc Outline();

  // The whole kernel, around what Outline gave once that is scheduled.
  PrimFunc Assemble(const PrimFunc& band, const CpuModel& cpu) const;

 private:
  Box BoxAround(const Touches& touches, const Shape& shape) const;
  void FindBoxes();
  arith::Range Clip(const arith::Range& range, const Expr& whole);
  Var ScalarFor(const Expr& value, std::string_view name);

  PrimFunc kernel_;
  std::vector<Block> stages_;
  std::vector<For> outer_;  // Without bodies.
  For band_;
  arith::Analyzer analyzer_;
  absl::flat_hash_map<Buffer, Box> boxes_;
  std::vector<Bind> edges_;  // The starts and extents that are not the same in every band.
  VarMap longest_;           // Of each such extent.
};

}  // namespace kiln::tir::cpu
