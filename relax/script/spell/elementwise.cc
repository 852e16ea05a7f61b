// TVM's element-wise operators that take more than one of our functions.

#include <cmath>
#include <limits>
#include <optional>
#include <string_view>
#include <vector>

#include "relax/op/broadcast.h"
#include "relax/script/spell/spelling.h"

namespace kiln::relax::text {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <Tensor (*kFormula)(const Tensor&)>
Object ReadUnary(OpCall& call) {
  return kFormula(call.Input("x"));
}

template <Tensor (*kFormula)(const Tensor&, const Tensor&)>
Object ReadBinary(OpCall& call) {
  const std::vector<Tensor> operands = call.Inputs("*");
  if (operands.size() != 2) return call.Fail("got ", operands.size(), " inputs but needs 2");
  return kFormula(operands[0], operands[1]);
}

// Keeps NaN, which is not negative.
Tensor ReplaceNegatives(const Tensor& x, const Tensor& replacement) {
  return x.Map(Fn::kLess, 0).Where(replacement, x);
}

Tensor Square(const Tensor& x) { return x * x; }
Tensor InverseRoot(const Tensor& x) { return x.Widened().Map(Fn::kSqrt).Map(Fn::kReciprocal).As(x.dtype()); }
Tensor Relu6(const Tensor& x) { return x.Map(Fn::kMax, 0).Map(Fn::kMin, 6); }
Tensor IsNan(const Tensor& x) { return x.Map(Fn::kNotEqual, x); }
Tensor Magnitude(const Tensor& x) { return (x.dtype().is_float() ? x : x.As(kFloat32)).Map(Fn::kAbs); }
Tensor IsInfinite(const Tensor& x) { return Magnitude(x).Map(Fn::kEqual, kInfinity); }
Tensor IsFinite(const Tensor& x) { return Magnitude(x).Map(Fn::kLess, kInfinity); }
Tensor LogicalNot(const Tensor& x) { return x.As(kBool).Map(Fn::kNot); }

Tensor Selu(const Tensor& x) {
  const Tensor wide = x.Widened();
  return (ReplaceNegatives(wide, wide.Map(Fn::kExpm1) * 1.6732632423543772) * 1.0507009873554805).As(x.dtype());
}

Tensor Truncate(const Tensor& x) {
  if (x.dtype().is_integer()) return x;
  const Tensor up = x.Map(Fn::kCeil);
  const Tensor down = x.Map(Fn::kFloor);
  return x.Map(Fn::kLess, 0).Where(up, down);
}

Tensor Greater(const Tensor& a, const Tensor& b) { return b.Map(Fn::kLess, a); }
Tensor GreaterOrEqual(const Tensor& a, const Tensor& b) { return b.Map(Fn::kLessEqual, a); }

template <Fn kFn>
Tensor Logical(const Tensor& a, const Tensor& b) {
  return a.As(kBool).Map(kFn, b.As(kBool));
}

// The two roundings of a quotient differ exactly where the two remainders do.
Tensor FloorDivide(const Tensor& a, const Tensor& b) {
  const Tensor quotient = a / b;
  if (a.dtype().is_float()) return quotient.Map(Fn::kFloor);
  return quotient - a.Map(Fn::kMod, b).Map(Fn::kNotEqual, a.Map(Fn::kFloorMod, b)).As(a.dtype());
}

// Equal operands are a case of their own, as the difference of two infinities is NaN.
Tensor LogAddExp(const Tensor& a, const Tensor& b) {
  const Tensor gap = a.Map(Fn::kEqual, b).Where(a.Number(0), a.Map(Fn::kMin, b) - a.Map(Fn::kMax, b));
  return a.Map(Fn::kMax, b) + gap.Map(Fn::kSoftplus);
}

// A bound beyond what the type holds is no bound.
Tensor Limited(OpCall& call, const Tensor& x, std::string_view side) {
  const Fn fn = side == "min" ? Fn::kMax : Fn::kMin;
  const auto* bound = call[side].As<script::Scalar>();
  if (bound != nullptr && (bound->expr.AsInt() || bound->expr.Is<FloatImm>()) && x.dtype().is_integer()) {
    const double value = call.Float(side, 0);
    const double span = std::ldexp(1, x.dtype().bits - (x.dtype().is_signed() ? 1 : 0));
    if (fn == Fn::kMin ? value >= span : value <= (x.dtype().is_signed() ? -span : 0)) return x;
  }
  return x.Map(fn, call.Input(side, x.dtype()));
}

Object ReadClip(OpCall& call) { return Limited(call, Limited(call, call.Input("x"), "min"), "max"); }

Object ReadLeakyRelu(OpCall& call) {
  const Tensor x = call.Input("data");
  return ReplaceNegatives(x, x * call.Float("alpha", 0.01));
}

Object ReadPRelu(OpCall& call) {
  const Tensor x = call.Input("data");
  const Tensor slope = call.Input("alpha");
  const int axis = call.Axis("axis", x.rank(), 1);
  return ReplaceNegatives(x, x * (slope.shape() == Shape{1} ? slope : slope.Along({axis}, x)));
}

// Ours needs no threshold to stay finite, so there is one only if the text gives it.
Object ReadSoftplus(OpCall& call) {
  const Tensor x = call.Input("data");
  const double beta = call.Float("beta", 1);
  const Tensor scaled = x * beta;
  const Tensor soft = scaled.Map(Fn::kSoftplus) * (1 / beta);
  if (!call.Has("threshold")) return soft;
  return x.Number(call.Float("threshold", 0)).Map(Fn::kLess, scaled).Where(x, soft);
}

// Kiln infers and never trains, so it drops nothing.
Object ReadDropout(OpCall& call) {
  const Tensor x = call.Input("data");
  return script::ObjectOf(Objects{x, x.Number(1).Apply(BroadcastTo{x.shape()})});
}

Object ReadMultiplyAdd(OpCall& call) {
  const Tensor a = call.Input("x1");
  const Tensor product = a * call.Input("x2", a.dtype());
  return product + call.Input("x3", a.dtype());
}

// A number takes the type of the other choice, not of the condition.
Object ReadWhere(OpCall& call) {
  const Tensor condition = call.Input("condition");
  const auto* second = call["x2"].AsCustom<Value>();
  const Tensor if_true = call.Input("x1", second != nullptr ? std::optional(second->dtype()) : std::nullopt);
  return condition.Where(if_true, call.Input("x2", if_true.dtype()));
}

Object ReadMaskedFill(OpCall& call) {
  const Tensor x = call.Input("x");
  const Tensor mask = call.Input("mask");
  return mask.Where(call.Input("value", x.dtype()).As(x.dtype()), x);
}

// One number for the whole tensor, or one for each position along the axis.
Tensor QuantizationParameter(OpCall& call, std::string_view name, const Tensor& x) {
  const Tensor parameter = call.Input(name).As(kFloat32);
  if (parameter.value().type().StaticSize() == 1) return parameter.Reshaped({});
  return parameter.Along({call.Axis("axis", x.rank(), -1)}, x);
}

// A cast to an integer saturates.
Object ReadQuantize(OpCall& call) {
  const Tensor x = call.Input("data").As(kFloat32);
  const DType dtype = call.Type("out_dtype", kInt8);
  if (!dtype.is_integer()) return call.FailAt("out_dtype", "expected an integer type");
  const Tensor steps = (x / QuantizationParameter(call, "scale", x)).Map(Fn::kRound);
  return (steps + QuantizationParameter(call, "zero_point", x)).As(dtype);
}

Object ReadDequantize(OpCall& call) {
  const Tensor x = call.Input("data").As(kFloat32);
  const Tensor steps = x - QuantizationParameter(call, "zero_point", x);
  return (steps * QuantizationParameter(call, "scale", x)).As(call.Type("out_dtype", kFloat32));
}

constexpr Spelling kSpellings[] = {
    {"clip", "x min max", ReadClip},
    {"dequantize", "data scale zero_point axis? out_dtype?", ReadDequantize},
    {"ewise_fma", "x1 x2 x3", ReadMultiplyAdd},
    {"floor_divide", "*", ReadBinary<FloorDivide>},
    {"greater", "*", ReadBinary<Greater>},
    {"greater_equal", "*", ReadBinary<GreaterOrEqual>},
    {"isfinite", "x", ReadUnary<IsFinite>},
    {"isinf", "x", ReadUnary<IsInfinite>},
    {"isnan", "x", ReadUnary<IsNan>},
    {"log_add_exp", "*", ReadBinary<LogAddExp>},
    {"logical_and", "*", ReadBinary<Logical<Fn::kAnd>>},
    {"logical_not", "x", ReadUnary<LogicalNot>},
    {"logical_or", "*", ReadBinary<Logical<Fn::kOr>>},
    {"logical_xor", "*", ReadBinary<Logical<Fn::kXor>>},
    {"masked_fill", "x mask value", ReadMaskedFill},
    {"nn.dropout", "data rate?", ReadDropout},
    {"nn.leakyrelu", "data alpha?", ReadLeakyRelu},
    {"nn.prelu", "data alpha axis?", ReadPRelu},
    {"nn.relu6", "x|data", ReadUnary<Relu6>},
    {"nn.selu", "x|data", ReadUnary<Selu>},
    {"nn.softplus", "data beta? threshold?", ReadSoftplus},
    {"quantize", "data scale zero_point axis? out_dtype?", ReadQuantize},
    {"rsqrt", "x", ReadUnary<InverseRoot>},
    {"square", "x", ReadUnary<Square>},
    {"trunc", "x", ReadUnary<Truncate>},
    {"where", "condition x1 x2", ReadWhere},
};

}  // namespace

absl::Span<const Spelling> ElementwiseSpellings() { return kSpellings; }

}  // namespace kiln::relax::text
