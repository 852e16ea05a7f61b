#include "relax/host/scratch.h"

#include <utility>

#include "ir/expr/build.h"

namespace kiln::relax {

void ScratchPool::During(HostCode::Body body) {
  if (std::exchange(is_open_, true)) return body();
  const tir::Stmt stmts = code_.Collect(body);
  for (const Scratch& piece : pieces_) {
    code_.Add(tir::Allocate{piece.block.buffer()});
    code_.Add(tir::Allocate{piece.capacity.buffer()});
    code_.Set(piece.capacity, -1);
  }
  code_.Add(stmts);
  for (const Scratch& piece : pieces_) {
    code_.If(piece.capacity.value() >= 0, [&] { memory_.Release(piece.block.value()); });
  }
  pieces_.clear();
  is_open_ = false;
}

Scratch ScratchPool::New() { return pieces_.emplace_back(Cell("scratch", kHandle), Cell("capacity", kIndex)); }

// It at least doubles, so what grows step by step is copied only a few times.
Expr ScratchPool::Reserve(const Scratch& scratch, const Expr& bytes, const Expr& kept_bytes) {
  code_.If(scratch.capacity.value() < bytes, [&] {
    const Expr capacity = code_.Bind("capacity", Max(bytes, scratch.capacity.value() * 2));
    const Expr block = memory_.Allocate("block", capacity);
    code_.If(scratch.capacity.value() >= 0, [&] {
      if (kept_bytes.AsInt() != 0) memory_.Copy(block, scratch.block.value(), kept_bytes);
      memory_.Release(scratch.block.value());
    });
    code_.Set(scratch.block, block);
    code_.Set(scratch.capacity, capacity);
  });
  return code_.Bind("memory", scratch.block.value());
}

void ScratchPool::Swap(const Scratch& a, const Scratch& b) {
  for (const auto member : {&Scratch::block, &Scratch::capacity}) {
    const Expr first = code_.Bind("swapped", (a.*member).value());
    code_.Set(a.*member, (b.*member).value());
    code_.Set(b.*member, first);
  }
}

}  // namespace kiln::relax
