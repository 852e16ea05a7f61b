#pragma once

// A kernel as the GPU rules see it: formulas for whole tensors, which they fuse and then write out as launches.

#include <cstdint>
#include <optional>
#include <vector>

#include "arith/analyzer.h"
#include "ir/expr/visit.h"
#include "tir/ir/stmt.h"

namespace kiln::tir::gpu {

// An axis whose extent is not 1.
struct Dim {
  Var axis;
  Expr extent;
};
using Dims = std::vector<Dim>;

Shape ExtentsOf(const Dims& dims);
Expr SizeOf(const Dims& dims);
Dims Join(Dims first, const Dims& second);

// The size, or a typical one if it is symbolic.
int64_t Estimate(const Dims& dims);

constexpr int64_t DivideUp(int64_t a, int64_t b) { return (a + b - 1) / b; }

// result[indices] = value, or the combination of `value` over `reduce`.
struct Stage {
  Expr element() const { return result[indices]; }
  bool is_plain() const { return !loops; }
  bool reduces() const { return !reduce.empty(); }

  // With the axes of the same formula at another element.
  VarMap AxesAt(const std::vector<Expr>& other) const;

  Buffer result;
  std::vector<Expr> indices;  // Each is a spatial axis, or 0.
  Dims spatial, reduce;
  Expr value;
  BinaryOp combine = BinaryOp::kAdd;
  Expr identity = {};

  Stmt loops = {};         // Set for what has no such formula, and then nothing else is.
  bool is_pinned = false;  // It must run just where it stands, since something it touches changes later.
};

// Whether `expr` reads `buffer`, and the loads that do, once for each time that they occur.
bool Reads(const Expr& expr, const Buffer& buffer);
std::vector<Expr> LoadsOf(const Expr& expr, const Buffer& buffer);

// `expr` with `element(indices)` for each load of `buffer`.
Expr ReplaceLoads(const Expr& expr, const Buffer& buffer, absl::FunctionRef<Expr(const std::vector<Expr>&)> element);

// `consumer` in terms of the axes of `producers`, which all have the same ones, if it reads each of their results just
// at its own element. Its `spatial` are then the axes that it has besides.
std::optional<Stage> Follow(const Stage& consumer, const std::vector<Stage>& producers);

class Stages {
 public:
  // Nothing if its statements share a variable.
  static std::optional<Stages> Of(const PrimFunc& kernel);

  // Positions in `all`.
  std::vector<size_t> ReadersOf(const Buffer& buffer) const;

  // Whether nothing outside the kernel sees it.
  bool IsTemporary(const Buffer& buffer) const;
  Buffer NewTemporary(std::string name, DType dtype, Shape shape, Scope scope = Scope::kGlobal);

  // Whether some load of `expr` takes the next element with each step along `dim`.
  bool IsContiguous(const Expr& expr, const Dim& dim) const;
  bool Divides(int64_t factor, const Expr& extent) const;

  // The kernel that runs `launches`.
  PrimFunc Finish(const std::vector<Stmt>& launches) const;

  std::vector<Stage> all;

 private:
  PrimFunc kernel_;
  std::vector<Allocate> temporaries_;
  arith::Analyzer analyzer_;
};

}  // namespace kiln::tir::gpu
