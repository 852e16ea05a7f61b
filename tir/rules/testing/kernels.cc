#include "tir/rules/testing/kernels.h"

#include <string_view>

#include "ir/expr/build.h"
#include "tir/ir/visit.h"

namespace kiln::tir {

using te::Indices;
using te::Reducer;

Buffer Input(const Shape& shape) { return {"x", kFloat32, shape}; }
Buffer Weight(const Shape& shape) { return {"w", kFloat32, shape, Scope::kConstant}; }

Buffer Epilogue(te::Builder& te, const Buffer& sum, const Buffer& bias, int extra_steps) {
  Buffer value = te.Compute("bias", sum->shape, [&](const Indices& i) { return sum[i] + bias[{i.back()}]; });
  for (int step = 0; step < extra_steps; ++step) {
    value = te.Compute("step", sum->shape, [&](const Indices& i) { return Min(value[i] + 1, value[i] * 2); });
  }
  return te.Compute("relu", sum->shape, [&](const Indices& i) { return Max(value[i], 0); });
}

PrimFunc Dense(const Expr& m, const Expr& n, const Expr& k, Scope weights, int extra_steps) {
  te::Builder te;
  const Buffer x = Input({m, k});
  const Buffer w("w", kFloat32, {n, k}, weights);
  const Buffer bias = Input({n});
  const Buffer transposed = te.Compute("transpose", {k, n}, [&](const Indices& i) { return w[{i[1], i[0]}]; });
  const Buffer sum = te.Reduce("sum", Reducer::kSum, {m, n}, {k}, [&](const Indices& i, const Indices& r) {
    return x[{i[0], r[0]}] * transposed[{r[0], i[1]}];
  });
  return te.Finish("dense", {x, w, bias}, {Epilogue(te, sum, bias, extra_steps)});
}

Buffer Padded(te::Builder& te, const Buffer& x) {
  const Shape& shape = x->shape;
  return te.Compute("pad", {shape[0] + 2, shape[1] + 2, shape[2]}, [&](const Indices& i) {
    const Expr inside = AllOf({i[0] >= 1, i[0] <= shape[0], i[1] >= 1, i[1] <= shape[1]});
    return MakeIfThenElse(inside, x[{i[0] - 1, i[1] - 1, i[2]}], 0);
  });
}

PrimFunc Convolution(const Expr& side, int64_t in, int64_t out, int64_t stride) {
  te::Builder te;
  const Buffer x = Input({side, side, in});
  const Buffer w = Weight({out, in, 3, 3});
  const Buffer bias = Weight({out});
  const Buffer padded = Padded(te, x);
  const Expr result = CeilDiv(side, stride);
  const Buffer sum =
      te.Reduce("sum", Reducer::kSum, {result, result, out}, {3, 3, in}, [&](const Indices& i, const Indices& r) {
        return padded[{i[0] * stride + r[0], i[1] * stride + r[1], r[2]}] * w[{i[2], r[2], r[0], r[1]}];
      });
  return te.Finish("conv", {x, w, bias}, {Epilogue(te, sum, bias)});
}

PrimFunc Depthwise(const Expr& side, int64_t channels, int64_t stride) {
  te::Builder te;
  const Buffer x = Input({side, side, channels});
  const Buffer w = Weight({channels, 3, 3});
  const Buffer bias = Weight({channels});
  const Buffer padded = Padded(te, x);
  const Expr result = CeilDiv(side, stride);
  const Buffer sum =
      te.Reduce("sum", Reducer::kSum, {result, result, channels}, {3, 3}, [&](const Indices& i, const Indices& r) {
        return padded[{i[0] * stride + r[0], i[1] * stride + r[1], i[2]}] * w[{i[2], r[0], r[1]}];
      });
  return te.Finish("depthwise", {x, w, bias}, {Epilogue(te, sum, bias)});
}

PrimFunc Normalize(const Expr& rows, const Expr& columns) {
  te::Builder te;
  const Buffer x = Input({2, rows, columns});
  const auto along_row = [&](std::string_view name, Reducer reducer, const Buffer& from) {
    return te.Reduce(name, reducer, {2, rows, 1}, {columns},
                     [&](const Indices& i, const Indices& r) { return from[{i[0], i[1], r[0]}]; });
  };
  const Buffer peak = along_row("peak", Reducer::kMax, x);
  const Buffer shifted = te.Compute("shift", x->shape, [&](const Indices& i) { return x[i] - peak[{i[0], i[1], 0}]; });
  const Buffer total = along_row("total", Reducer::kSum, shifted);
  const Buffer scale = te.Compute("scale", total->shape, [&](const Indices& i) { return total[i] * 2 - 1; });
  return te.Finish(
      "normalize", {x},
      {te.Compute("out", x->shape, [&](const Indices& i) { return shifted[i] + scale[{i[0], i[1], 0}]; })});
}

PrimFunc Attention(const Expr& queries, const Expr& keys, int64_t heads, int64_t depth, int64_t width) {
  te::Builder te;
  const Buffer q = Input({queries, heads, depth}), k = Input({keys, heads, depth}), v = Input({keys, heads, width});
  const Buffer scores =
      te.Reduce("scores", Reducer::kSum, {heads, queries, keys}, {depth},
                [&](const Indices& i, const Indices& r) { return q[{i[1], i[0], r[0]}] * k[{i[2], i[0], r[0]}]; });
  const Buffer peak = te.Reduce("peak", Reducer::kMax, {heads, queries}, {keys},
                                [&](const Indices& i, const Indices& r) { return scores[{i[0], i[1], r[0]}]; });
  const Buffer weights =
      te.Compute("weights", scores->shape, [&](const Indices& i) { return Max(scores[i] - peak[{i[0], i[1]}], -40); });
  const Buffer mix = te.Reduce(
      "mix", Reducer::kSum, {heads, queries, width}, {keys},
      [&](const Indices& i, const Indices& r) { return weights[{i[0], i[1], r[0]}] * v[{r[0], i[0], i[2]}]; });
  return te.Finish(
      "attention", {q, k, v},
      {te.Compute("out", {queries, heads, width}, [&](const Indices& i) { return mix[{i[1], i[0], i[2]}]; })});
}

PrimFunc InvertedResidual(const Expr& height, int64_t width, int64_t stride) {
  te::Builder te;
  const Buffer x = Input({height, width, 4}), up = Weight({4, 40}), taps = Weight({3, 3, 40}), down = Weight({40, 5});
  const auto pointwise = [&](const Buffer& data, const Buffer& w) {
    return te.Reduce("pointwise", Reducer::kSum, {data->shape[0], data->shape[1], w->shape[1]}, {w->shape[0]},
                     [&](const Indices& i, const Indices& r) { return data[{i[0], i[1], r[0]}] * w[{r[0], i[2]}]; });
  };
  const Buffer padded = Padded(te, pointwise(x, up));
  const Buffer filtered =
      te.Reduce("depthwise", Reducer::kSum, {CeilDiv(height, stride), CeilDiv(width, stride), 40}, {3, 3},
                [&](const Indices& i, const Indices& r) {
                  return padded[{i[0] * stride + r[0], i[1] * stride + r[1], i[2]}] * taps[{r[0], r[1], i[2]}];
                });
  return te.Finish("block", {x, up, taps, down}, {pointwise(filtered, down)});
}

PrimFunc MultiplyAdd(const Expr& rows, const Expr& columns) {
  te::Builder te;
  const Buffer x = Input({rows, columns});
  const Buffer bias = Input({columns});
  return te.Finish("multiply_add", {x, bias},
                   {te.Compute("out", x->shape, [&](const Indices& i) { return x[i] * x[i] + bias[{i[1]}]; })});
}

int CountAllocations(const PrimFunc& func, Scope scope) {
  int count = 0;
  Walk(func.body,
       [&](const Stmt& s) { count += s.Is<Allocate>() && s.As<Allocate>()->buffer->scope == scope ? 1 : 0; });
  return count;
}

}  // namespace kiln::tir
