// Gives every buffer, parameters included, rank 1, unless its axes tell which threads of a GPU hold an element.
//
//   A: T.Buffer((n, 8))    =>    A: T.Buffer((n * 8,))
//   A[i, j]                      A[i * 8 + j]

#include <utility>
#include <vector>

#include "ir/expr/build.h"
#include "ir/expr/expr.h"
#include "tir/ir/stmt.h"
#include "tir/ir/visit.h"
#include "tir/transform/passes.h"

namespace kiln::tir {
namespace {

std::vector<Expr> FlatIndices(const Buffer& buffer, std::vector<Expr> indices) {
  if (indices.empty() || !indices.back().Is<Ramp>()) return {FlatIndex(indices, buffer->shape)};
  // It stays a ramp, by which a back end knows a contiguous access.
  const Ramp ramp = *indices.back().As<Ramp>();
  indices.back() = ramp.base;
  return {MakeRamp(FlatIndex(indices, buffer->shape), ramp.stride, ramp.dtype.lanes)};
}

}  // namespace

PrimFunc FlattenBuffers(const PrimFunc& func) {
  BufferMap flat;
  const auto flatten = [&](const Buffer& buffer) {
    if (buffer.rank() == 1 || IsSpreadOverThreads(buffer)) return buffer;
    return flat.try_emplace(buffer, buffer->name, buffer->dtype, Shape{Product(buffer->shape)}, buffer->scope)
        .first->second;
  };
  PrimFunc result = func;
  for (Buffer& param : result.params) param = flatten(param);
  Walk(func.body, [&](const Stmt& stmt) {
    if (const auto* allocate = stmt.As<Allocate>()) flatten(allocate->buffer);
  });
  return WithBody(std::move(result), Relayout(func.body, flat, FlatIndices));
}

}  // namespace kiln::tir
