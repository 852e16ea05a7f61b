#pragma once

// What the rules need to know about a block: its loops, and how its loads move along them.

#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "arith/analyzer.h"
#include "ir/target/target.h"
#include "tir/rules/decisions.h"
#include "tir/schedule/schedule.h"

namespace kiln::tir::cpu {

inline constexpr int64_t kLineBytes = 64;
inline constexpr int64_t kMostLanes = 64;
inline constexpr int64_t kTasksPerCore = 8;  // Enough that unequal shares hardly matter.

// An axis of a block that one loop runs over.
struct Dim {
  Var axis;
  Var loop;
  Expr extent;

  bool is_unit() const { return extent.AsInt() == 1; }
};

using Dims = std::vector<Dim>;

struct Operand {
  Buffer buffer;
  Expr element;  // The load, as it stands in the block.
  Expr offset;   // In elements, in terms of the block's axes.
};

class Stage {
 public:
  // Leaves out the block's `shared_loops` outermost loops.
  static absl::StatusOr<Stage> Of(const Schedule& schedule, std::string_view block, size_t shared_loops = 0);

  std::string name;
  Dims spatial, reduce;  // Outermost first.
  Operand result;
  std::vector<Operand> inputs;  // One for each distinct load, but for the result's own.
  Expr value;

  // How far `operand` moves with each step along `dim`, if that is always the same.
  std::optional<Expr> Stride(const Operand& operand, const Dim& dim) const;
  bool IsContiguous(const Operand& operand, const Dim& dim) const { return Stride(operand, dim) == Expr(1); }

  // Whether `operand` sees `outer` and `inner` as one longer axis.
  bool IsMergeable(const Operand& operand, const Dim& outer, const Dim& inner) const;

  // The longest tail of `dims` that the whole block sees as one axis.
  Dims MergeableTail(const Dims& dims) const;

  // How many elements fill a register, going by the widest type that the block moves.
  int Lanes(const CpuModel& cpu) const;

  // Rough counts of the operations per iteration, and in all.
  int64_t CostPerIteration() const;
  double TotalCost() const;

 private:
  std::vector<Var> scalars_;
};

arith::Analyzer KnowingSizes(const std::vector<Var>& scalars);

// Whether it is a call that will become a polynomial.
bool IsMathFunction(const Expr& expr);

bool Moves(const Operand& operand, const Dim& dim);
Dims NonUnit(Dims dims);
std::vector<Var> LoopsOf(const Dims& dims);

// The extent, or a typical one if it is symbolic.
int64_t Estimate(const Expr& extent);
int64_t Estimate(const Dims& dims);

// Whether so many vector operations repay waking the other cores.
bool IsWorthThreads(double vector_operations);

// Fuses `loops`, and spreads them over the cores if `vector_operations` are worth it. Not so in a band.
absl::Status SpreadOverCores(Schedule& schedule, const std::vector<Var>& loops, double vector_operations,
                             Decisions& decisions);

template <class T>
std::vector<T> Concat(std::initializer_list<std::vector<T>> lists) {
  std::vector<T> all;
  for (const std::vector<T>& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

constexpr int64_t DivideUp(int64_t a, int64_t b) { return (a + b - 1) / b; }

// The narrowest vector that holds `extent` elements.
constexpr int64_t EnoughLanes(int64_t extent) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(extent)));
}

}  // namespace kiln::tir::cpu
