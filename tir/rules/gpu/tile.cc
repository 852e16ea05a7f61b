#include "tir/rules/gpu/tile.h"

#include <utility>

#include "ffi/device_program.h"
#include "ir/expr/build.h"
#include "tir/gpu/check_launches.h"
#include "tir/ir/visit.h"
#include "tir/transform/passes.h"

namespace kiln::tir::gpu {
namespace {

int64_t PerVector(DType dtype) { return static_cast<int64_t>(ffi::kDeviceVectorBytes) / dtype.bytes(); }

bool IsLoadOrZero(const Expr& value) {
  const auto* choice = value.As<IfThenElse>();
  if (choice != nullptr) return IsLoadOrZero(choice->if_true) && IsLoadOrZero(choice->if_false);
  return value.Is<Load>() || value == Zero(value.dtype());
}

}  // namespace

SharedTile::SharedTile(std::string name, DType dtype, int64_t side, int64_t depth, bool depth_is_inner, int64_t slots)
    : side(side),
      depth(depth),
      depth_is_inner(depth_is_inner),
      buffer(std::move(name), dtype, {slots, depth_is_inner ? side : depth, depth_is_inner ? depth : side},
             Scope::kShared) {}

Stmt SharedTile::Allocation() const { return AllocateSkewed(buffer, PerVector(buffer->dtype)); }

std::vector<Expr> SharedTile::Indices(const Expr& slot, const Expr& along_side, const Expr& along_depth) const {
  return {slot, depth_is_inner ? along_side : along_depth, depth_is_inner ? along_depth : along_side};
}

Fetcher::Fetcher(const Stages& stages, std::string name, Expr factor, Dims side, Dims depth, const Extents& extents)
    : stages_(stages),
      factor_(std::move(factor)),
      side_(std::move(side)),
      depth_(std::move(depth)),
      threads_(extents.threads),
      tile_(name, factor_.dtype(), extents.side, extents.depth,
            stages.IsContiguous(factor_, depth_.back()) || !stages.IsContiguous(factor_, side_.back()), extents.slots) {
  const Dims& inner = tile_.depth_is_inner ? depth_ : side_;
  if (stages.IsContiguous(factor_, inner.back())) lanes_ = LanesAlong(stages, inner, PerVector(factor_.dtype()));
  registers_ = Buffer(std::move(name) + "_next", factor_.dtype(), {threads_, passes() * lanes_}, Scope::kThread);
}

bool Fetcher::IsPlainCopy() const { return lanes_ == PerVector(factor_.dtype()) && IsLoadOrZero(factor_); }

Stmt Fetcher::Sweep(const Expr& t, Visit visit) const {
  const int64_t per_line = (tile_.depth_is_inner ? tile_.depth : tile_.side) / lanes_;
  return Unrolled("pass", passes(), [&](const Expr& pass) {
    const Expr vector = pass * threads_ + t;
    const Run line = {FloorDiv(vector, per_line)};
    const Stmt lanes = Vectorized(FloorMod(vector, per_line) * lanes_, lanes_, [&](const Run& run) {
      const Expr own = pass * lanes_ + run.lane;
      return tile_.depth_is_inner ? visit(own, line, run) : visit(own, run, line);
    });
    return MakeIf(vector < tile_.side * tile_.depth / lanes_, lanes);
  });
}

Expr Fetcher::ElementAt(const Corner& corner, const Run& side, const Run& depth) const {
  const Position at =
      Locate(stages_, side_, side.After(corner.side)).And(Locate(stages_, depth_, depth.After(corner.depth)));
  return MakeIfThenElse(at.is_inside, at.Of(factor_), Zero(factor_.dtype()));
}

Stmt Fetcher::Copy(const Expr& t, const Corner& corner, const Expr& slot) const {
  return Sweep(t, [&](const Expr& /*own*/, const Run& side, const Run& depth) -> Stmt {
    return Store{tile_.buffer, tile_.Indices(slot, side.index(), depth.index()), ElementAt(corner, side, depth)};
  });
}

Stmt Fetcher::Hold(const Expr& t, const Corner& corner) const {
  return Sweep(t, [&](const Expr& own, const Run& side, const Run& depth) -> Stmt {
    return Store{registers_, {t, own}, ElementAt(corner, side, depth)};
  });
}

Stmt Fetcher::Put(const Expr& t) const {
  return Sweep(t, [&](const Expr& own, const Run& side, const Run& depth) -> Stmt {
    return Store{tile_.buffer, tile_.Indices(0, side.index(), depth.index()), registers_[{t, own}]};
  });
}

int64_t SharedBytesOf(const Stmt& launch) {
  int64_t bytes = 0;
  Walk(AlignStorage({.body = launch}).body, [&](const Stmt& stmt) {
    const auto* allocate = stmt.As<Allocate>();
    if (allocate != nullptr && allocate->buffer->scope == Scope::kShared) bytes += SharedBytes(allocate->buffer);
  });
  return bytes;
}

}  // namespace kiln::tir::gpu
