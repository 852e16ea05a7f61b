#pragma once

// Kernels for the tests of rules. On whole numbers their arithmetic is exact, in any order.

#include <cstdint>

#include "tir/ir/stmt.h"
#include "tir/te/builder.h"

namespace kiln::tir {

Buffer Input(const Shape& shape);
Buffer Weight(const Shape& shape);

// Bias and ReLU, after `extra_steps` further operations.
Buffer Epilogue(te::Builder& te, const Buffer& sum, const Buffer& bias, int extra_steps = 0);

// With a border of one zero around each channel.
Buffer Padded(te::Builder& te, const Buffer& x);

PrimFunc Dense(const Expr& m, const Expr& n, const Expr& k, Scope weights = Scope::kConstant, int extra_steps = 0);
PrimFunc Convolution(const Expr& side, int64_t in, int64_t out, int64_t stride);
PrimFunc Depthwise(const Expr& side, int64_t channels, int64_t stride);
PrimFunc MultiplyAdd(const Expr& rows, const Expr& columns);

// The stages of a softmax.
PrimFunc Normalize(const Expr& rows, const Expr& columns);

// Two products around a pass over rows. The heads lie between the rows and the features.
PrimFunc Attention(const Expr& queries, const Expr& keys, int64_t heads, int64_t depth = 8, int64_t width = 19);

// A pointwise convolution, a depthwise one whose windows reach into the neighbouring bands, and a pointwise one.
PrimFunc InvertedResidual(const Expr& height, int64_t width, int64_t stride);

int CountAllocations(const PrimFunc& func, Scope scope);

}  // namespace kiln::tir
