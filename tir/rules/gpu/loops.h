#pragma once

// Writes the loops of a launch.

#include <cstdint>
#include <set>
#include <string>

#include "absl/functional/function_ref.h"
#include "ir/expr/build.h"
#include "ir/target/target.h"
#include "tir/ir/stmt.h"
#include "tir/rules/gpu/stage.h"

namespace kiln::tir::gpu {

using Body = absl::FunctionRef<Stmt(const Expr& index)>;

Stmt Blocks(const Expr& count, Body body);
Stmt Warps(int64_t count, Body body);
Stmt Threads(int64_t count, Body body);
Stmt AsyncThreads(int64_t count, Body body);
Stmt Serial(std::string name, const Expr& extent, Body body);
Stmt Unrolled(std::string name, int64_t extent, Body body);

// Neighbouring elements that one thread moves at once.
struct Run {
  Expr first;  // A multiple of `lanes`.
  Expr lane = 0;
  int64_t lanes = 1;

  Expr index() const { return first + lane; }
  Run After(const Expr& offset) const { return {offset + first, lane, lanes}; }
};
Stmt Vectorized(const Expr& first, int64_t lanes, absl::FunctionRef<Stmt(const Run&)> body);

// Puts the rows of a shared buffer an odd multiple of `unit` elements apart, so that a column lies in many banks.
Stmt AllocateSkewed(const Buffer& buffer, int64_t unit);

// A point of some axes, which may lie beyond their end.
struct Position {
  Position And(const Position& other) const;
  Expr Of(const Expr& expr) const { return Substitute(expr, axes); }
  Stmt Storing(const Stage& stage, const Expr& value) const;

  VarMap axes;
  Expr is_inside = true;
};

// Where `run` lies in row-major order. If it cannot straddle two rows, only the last axis depends on its lane.
Position Locate(const Stages& stages, const Dims& dims, const Run& run);

// The most lanes, up to `most`, for which no run straddles two rows.
int64_t LanesAlong(const Stages& stages, const Dims& dims, int64_t most);

// How many elements of the widest type that a formula moves make a vector.
int64_t MostLanes(const Expr& value);

// `wanted`, which is a power of two, or the most that the GPU has.
int64_t ThreadsUpTo(int64_t wanted, const GpuModel& gpu);

// The powers of two from `least` to `most`.
std::set<int64_t> PowersOfTwo(int64_t least, int64_t most);

// Leaves in each element of `partial`, a buffer in Scope::kThread, the combination of `lanes` of them. Those lie
// `stride` apart, and differ only in those bits of the thread's index. Both numbers are powers of two.
Stmt CombineAcrossThreads(const Buffer& partial, BinaryOp op, int64_t lanes, int64_t stride, const GpuModel& gpu);

}  // namespace kiln::tir::gpu
