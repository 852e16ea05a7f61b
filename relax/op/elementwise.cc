#include "relax/op/elementwise.h"

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/log/log.h"
#include "ir/expr/build.h"
#include "ir/math/conversions.h"
#include "ir/math/functions.h"
#include "ir/node/status.h"
#include "relax/op/broadcast.h"
#include "relax/op/operands.h"
#include "relax/op/precision.h"

namespace kiln::relax {
namespace {

using Operands = std::vector<Expr>;

enum class Domain : uint8_t { kFloats, kNumbers, kIntegers, kBits, kAny };

struct Definition {
  std::string_view name;
  size_t arity;
  Domain domain;
  Expr (*apply)(const Operands&);
};

template <Intrinsic kIntrinsic>
Expr Calls(const Operands& x) {
  return MakeCall(kIntrinsic, {x[0]});
}

template <Expr (*kFunction)(const Expr&)>
Expr Applies(const Operands& x) {
  return kFunction(x[0]);
}

template <BinaryOp kOp>
Expr Combines(const Operands& x) {
  return MakeBinary(kOp, x[0], x[1]);
}

Expr Complement(const Expr& x) { return x.dtype().is_bool() ? Not(x) : MakeBinary(BinaryOp::kXor, x, -1); }

Definition DefinitionOf(Fn fn) {
  using enum Domain;
  switch (fn) {
    case Fn::kNegate: return {"negate", 1, kNumbers, [](const Operands& x) { return -x[0]; }};
    case Fn::kAbs: return {"abs", 1, kNumbers, Applies<functions::Abs>};
    case Fn::kSign: return {"sign", 1, kNumbers, Applies<functions::Sign>};
    case Fn::kRelu: return {"relu", 1, kNumbers, [](const Operands& x) { return Max(x[0], 0); }};
    case Fn::kFloor: return {"floor", 1, kFloats, Calls<Intrinsic::kFloor>};
    case Fn::kCeil: return {"ceil", 1, kFloats, Calls<Intrinsic::kCeil>};
    case Fn::kRound: return {"round", 1, kFloats, Calls<Intrinsic::kRound>};
    case Fn::kReciprocal: return {"reciprocal", 1, kFloats, [](const Operands& x) { return 1 / x[0]; }};
    case Fn::kSqrt: return {"sqrt", 1, kFloats, Calls<Intrinsic::kSqrt>};
    case Fn::kExp: return {"exp", 1, kFloats, Calls<Intrinsic::kExp>};
    case Fn::kExpm1: return {"expm1", 1, kFloats, Applies<functions::Expm1>};
    case Fn::kLog: return {"log", 1, kFloats, Calls<Intrinsic::kLog>};
    case Fn::kErf: return {"erf", 1, kFloats, Calls<Intrinsic::kErf>};
    case Fn::kSin: return {"sin", 1, kFloats, Calls<Intrinsic::kSin>};
    case Fn::kCos: return {"cos", 1, kFloats, Calls<Intrinsic::kCos>};
    case Fn::kTan: return {"tan", 1, kFloats, Applies<functions::Tan>};
    case Fn::kAsin: return {"asin", 1, kFloats, Applies<functions::Asin>};
    case Fn::kAcos: return {"acos", 1, kFloats, Applies<functions::Acos>};
    case Fn::kAtan: return {"atan", 1, kFloats, Applies<functions::Atan>};
    case Fn::kSinh: return {"sinh", 1, kFloats, Applies<functions::Sinh>};
    case Fn::kCosh: return {"cosh", 1, kFloats, Applies<functions::Cosh>};
    case Fn::kTanh: return {"tanh", 1, kFloats, Calls<Intrinsic::kTanh>};
    case Fn::kAsinh: return {"asinh", 1, kFloats, Applies<functions::Asinh>};
    case Fn::kAcosh: return {"acosh", 1, kFloats, Applies<functions::Acosh>};
    case Fn::kAtanh: return {"atanh", 1, kFloats, Applies<functions::Atanh>};
    case Fn::kSigmoid: return {"sigmoid", 1, kFloats, Applies<functions::Sigmoid>};
    case Fn::kSilu: return {"silu", 1, kFloats, Applies<functions::Silu>};
    case Fn::kSoftplus: return {"softplus", 1, kFloats, Applies<functions::Softplus>};
    case Fn::kGelu: return {"gelu", 1, kFloats, Applies<functions::Gelu>};
    case Fn::kGeluTanh: return {"gelu_tanh", 1, kFloats, Applies<functions::GeluTanh>};
    case Fn::kAdd: return {"add", 2, kNumbers, Combines<BinaryOp::kAdd>};
    case Fn::kSub: return {"sub", 2, kNumbers, Combines<BinaryOp::kSub>};
    case Fn::kMul: return {"mul", 2, kNumbers, Combines<BinaryOp::kMul>};
    case Fn::kDiv: return {"div", 2, kNumbers, Combines<BinaryOp::kDiv>};
    case Fn::kMod: return {"mod", 2, kNumbers, Combines<BinaryOp::kMod>};
    case Fn::kFloorMod:
      return {"floor_mod", 2, kNumbers, [](const Operands& x) { return functions::Modulo(x[0], x[1]); }};
    case Fn::kMin: return {"min", 2, kNumbers, Combines<BinaryOp::kMin>};
    case Fn::kMax: return {"max", 2, kNumbers, Combines<BinaryOp::kMax>};
    case Fn::kPow: return {"pow", 2, kNumbers, [](const Operands& x) { return functions::Power(x[0], x[1]); }};
    case Fn::kEqual: return {"equal", 2, kAny, Combines<BinaryOp::kEq>};
    case Fn::kNotEqual: return {"not_equal", 2, kAny, Combines<BinaryOp::kNe>};
    case Fn::kLess: return {"less", 2, kNumbers, Combines<BinaryOp::kLt>};
    case Fn::kLessEqual: return {"less_equal", 2, kNumbers, Combines<BinaryOp::kLe>};
    case Fn::kNot: return {"not", 1, kBits, Applies<Complement>};
    case Fn::kAnd: return {"and", 2, kBits, Combines<BinaryOp::kAnd>};
    case Fn::kOr: return {"or", 2, kBits, Combines<BinaryOp::kOr>};
    case Fn::kXor: return {"xor", 2, kBits, Combines<BinaryOp::kXor>};
    case Fn::kShiftLeft: return {"shift_left", 2, kIntegers, Combines<BinaryOp::kShiftLeft>};
    case Fn::kShiftRight: return {"shift_right", 2, kIntegers, Combines<BinaryOp::kShiftRight>};
    case Fn::kWhere: return {"where", 3, kAny, [](const Operands& x) { return MakeSelect(x[0], x[1], x[2]); }};
  }
  LOG(FATAL) << "unknown function";
}

absl::Status RequireDomain(const TensorType& input, Domain domain) {
  const DType dtype = input.dtype;
  switch (domain) {
    case Domain::kFloats: return RequireFloat(input);
    case Domain::kNumbers: return RequireNumber(input);
    case Domain::kIntegers: return dtype.is_integer() ? absl::OkStatus() : Error("needs integers but got ", input);
    case Domain::kBits: return dtype.is_float() ? Error("needs bools or integers but got ", input) : absl::OkStatus();
    case Domain::kAny: return absl::OkStatus();
  }
  LOG(FATAL) << "unknown domain";
}

absl::StatusOr<DType> ResultDType(Fn fn, const Types& inputs) {
  if (fn == Fn::kPow) return inputs[0].dtype;
  if (fn == Fn::kWhere) {
    if (!inputs[0].dtype.is_bool()) return Error("the condition must hold bools but is ", inputs[0]);
    KILN_RETURN_IF_ERROR(RequireSameDType({inputs[1], inputs[2]}));
    return inputs[1].dtype;
  }
  KILN_RETURN_IF_ERROR(RequireSameDType(inputs));
  const bool compares = fn == Fn::kEqual || fn == Fn::kNotEqual || fn == Fn::kLess || fn == Fn::kLessEqual;
  return compares ? kBool : inputs[0].dtype;
}

}  // namespace

std::string_view NameOf(Fn fn) { return DefinitionOf(fn).name; }

absl::StatusOr<TensorType> Elementwise::Infer(const Types& inputs, InferContext& context) const {
  const Definition definition = DefinitionOf(fn);
  KILN_RETURN_IF_ERROR(RequireInputs(inputs, definition.arity));
  Shape shape;
  for (const TensorType& input : inputs) {
    if (fn != Fn::kWhere) KILN_RETURN_IF_ERROR(RequireNotNarrow(input));
    KILN_RETURN_IF_ERROR(RequireDomain(input, definition.domain));
    KILN_ASSIGN_OR_RETURN(shape, BroadcastShapes(shape, input.shape, context));
  }
  KILN_ASSIGN_OR_RETURN(const DType dtype, ResultDType(fn, inputs));
  return TensorType{dtype, shape};
}

Buffer Elementwise::Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const {
  const Definition definition = DefinitionOf(fn);
  const TensorType& output = outputs[0];
  return te.Compute(definition.name, output.shape, [&](const te::Indices& i) {
    Operands operands;
    for (const Buffer& input : inputs) operands.push_back(Widen(input[BroadcastIndex(input->shape, output.shape, i)]));
    return MakeCast(output.dtype, definition.apply(operands));
  });
}

absl::StatusOr<TensorType> AsType::Infer(const Types& inputs, InferContext& /*context*/) const {
  KILN_RETURN_IF_ERROR(RequireInputs(inputs, 1));
  return TensorType{dtype, inputs[0].shape};
}

Buffer AsType::Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const {
  return te.Compute("astype", outputs[0].shape,
                    [&](const te::Indices& i) { return ConvertElement(dtype, inputs[0][i]); });
}

}  // namespace kiln::relax
