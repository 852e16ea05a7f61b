#pragma once

#include <string>
#include <utility>

#include "relax/ir/builder.h"
#include "relax/ir/core_ops.h"
#include "relax/op/elementwise.h"
#include "relax/op/movement.h"

namespace kiln::relax::llm {

// A Builder with short words for what layers do most.
class GraphBuilder : public Builder {
 public:
  explicit GraphBuilder(std::string name) : Builder(std::move(name)) {}

  Value Map(Fn fn, Values inputs) { return Apply(Elementwise{fn}, std::move(inputs)); }
  Value Add(const Value& a, const Value& b) { return Map(Fn::kAdd, {a, b}); }
  Value Multiply(const Value& a, const Value& b) { return Map(Fn::kMul, {a, b}); }

  Value Real(double value) { return EmitConstant(Array::Of<float>(kFloat32, {}, {static_cast<float>(value)})); }
  Value Integer(int64_t value) { return EmitConstant(Array::Of<int32_t>(kInt32, {}, {static_cast<int32_t>(value)})); }

  Value Widened(const Value& x) { return x.dtype() == kFloat32 ? x : Apply(AsType{kFloat32}, {x}); }
  Value Reshaped(const Value& x, Shape shape) { return Apply(Reshape{std::move(shape)}, {x}); }
  Value Sliced(const Value& x, int axis, int64_t begin, int64_t extent) {
    return Apply(Slice::Along(x.shape(), axis, begin, extent), {x});
  }
};

}  // namespace kiln::relax::llm
