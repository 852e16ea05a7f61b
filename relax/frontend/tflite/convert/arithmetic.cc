// Functions of several tensors that broadcast.

#include <algorithm>
#include <cmath>

#include "relax/frontend/tflite/convert/converter.h"
#include "relax/frontend/tflite/convert/quantized.h"

namespace kiln::relax::tflite {
namespace {

constexpr int kFusedActivation = 0;

// Both inputs in one unit: twice the larger of their steps, over 2^bits.
struct Aligned {
  static absl::StatusOr<Aligned> Of(const Operation& node, int bits) {
    KILN_ASSIGN_OR_RETURN(const Scales first, Scales::Of(node, 0));
    KILN_ASSIGN_OR_RETURN(const Scales second, Scales::Of(node, 1));
    const double common = 2 * double{std::max(first.in.step, second.in.step)};
    const auto align = [&](int index, const Scale& scale) {
      return Rescaled(node, Centered(node, index, scale) * node.Int32(1 << bits), scale.step / common);
    };
    return Aligned{align(0, first.in), align(1, second.in), std::ldexp(common, -bits), first.out};
  }

  Tensor a, b;
  double unit;
  Scale out;
};

bool HasCodes(const Operation& node) { return IsQuantized(node, 0) || IsQuantized(node, 1); }

template <Fn fn>
Outputs ConvertPlain(const Operation& node) {
  return node.Input(0).Map(fn, node.Input(1));
}

template <Fn fn>
Outputs ConvertSum(const Operation& node) {
  KILN_ASSIGN_OR_RETURN(const Activation activation, ActivationIn(node, kFusedActivation));
  if (!HasCodes(node)) return Activate(node.Input(0).Map(fn, node.Input(1)), activation);
  KILN_ASSIGN_OR_RETURN(const Aligned terms, Aligned::Of(node, 20));
  return ToCodes(node, Rescaled(node, terms.a.Map(fn, terms.b), terms.unit / terms.out.step), terms.out, activation);
}

Outputs ConvertMul(const Operation& node) {
  KILN_ASSIGN_OR_RETURN(const Activation activation, ActivationIn(node, kFusedActivation));
  if (!HasCodes(node)) return Activate(node.Input(0) * node.Input(1), activation);
  KILN_ASSIGN_OR_RETURN(const Scales a, Scales::Of(node, 0));
  KILN_ASSIGN_OR_RETURN(const Scales b, Scales::Of(node, 1));
  const Tensor product = Centered(node, 0, a.in) * Centered(node, 1, b.in);
  return ToCodes(node, Rescaled(node, product, a.in.step * b.in.step / a.out.step), a.out, activation);
}

Outputs ConvertDiv(const Operation& node) {
  KILN_ASSIGN_OR_RETURN(const Activation activation, ActivationIn(node, kFusedActivation));
  return Activate(node.Input(0) / node.Input(1), activation);
}

Outputs ConvertSquaredDifference(const Operation& node) {
  if (!HasCodes(node)) {
    const Tensor difference = node.Input(0) - node.Input(1);
    return difference * difference;
  }
  KILN_ASSIGN_OR_RETURN(const Aligned terms, Aligned::Of(node, 7));
  const Tensor difference = terms.a - terms.b;
  return ToCodes(node, Rescaled(node, difference * difference, terms.unit * terms.unit / terms.out.step), terms.out);
}

Outputs ConvertFloorDiv(const Operation& node) {
  const Tensor a = node.Input(0), b = node.Input(1);
  if (a.dtype().is_float()) return (a / b).Map(Fn::kFloor);
  const Tensor is_rounded_up = a.Map(Fn::kFloorMod, b).Map(Fn::kNotEqual, a.Map(Fn::kMod, b));
  return a / b - is_rounded_up.As(a.dtype());
}

Tensor Comparable(const Operation& node, int index) {
  if (!HasCodes(node)) return node.Input(index);
  KILN_ASSIGN_OR_RETURN(const Scale scale, Scale::Of(node.InputInfo(index)));
  return Rescaled(node, Centered(node, index, scale) * node.Int32(1 << 8), scale.step);
}

template <Fn fn, bool kSwapped = false>
Outputs ConvertComparison(const Operation& node) {
  const Tensor a = Comparable(node, 0), b = Comparable(node, 1);
  return kSwapped ? b.Map(fn, a) : a.Map(fn, b);
}

Outputs ConvertAddN(const Operation& node) {
  Tensor sum = node.Input(0);
  for (int index = 1; index < node.input_count(); ++index) sum = sum + node.Input(index);
  return sum;
}

Outputs ConvertSelectV2(const Operation& node) { return Where(node.Input(0), node.Input(1), node.Input(2)); }

// A vector of conditions chooses along the first axis.
Outputs ConvertSelect(const Operation& node) {
  const Tensor condition = node.Input(0), chosen = node.Input(1);
  const bool chooses_rows = condition.rank() == 1 && chosen.rank() > 1;
  return Where(chooses_rows ? condition.AlongAxis(0, chosen.rank()) : condition, chosen, node.Input(2));
}

using enum Takes;

constexpr Converter kConverters[] = {
    {"ADD", ConvertSum<Fn::kAdd>, 2, 11},
    {"ADD_N", ConvertAddN, 1, 0, kNothingElse},
    {"BITWISE_XOR", ConvertPlain<Fn::kXor>, 2, 0, kNothingElse},
    {"DIV", ConvertDiv, 2, 29, kNothingElse},
    {"EQUAL", ConvertComparison<Fn::kEqual>, 2, 0},
    {"FLOOR_DIV", ConvertFloorDiv, 2, 0, kNothingElse},
    {"FLOOR_MOD", ConvertPlain<Fn::kFloorMod>, 2, 0, kNothingElse},
    {"GREATER", ConvertComparison<Fn::kLess, true>, 2, 0},
    {"GREATER_EQUAL", ConvertComparison<Fn::kLessEqual, true>, 2, 0},
    {"LESS", ConvertComparison<Fn::kLess>, 2, 0},
    {"LESS_EQUAL", ConvertComparison<Fn::kLessEqual>, 2, 0},
    {"LOGICAL_AND", ConvertPlain<Fn::kAnd>, 2, 0, kNothingElse},
    {"LOGICAL_OR", ConvertPlain<Fn::kOr>, 2, 0, kNothingElse},
    {"MAXIMUM", ConvertPlain<Fn::kMax>, 2, 0},
    {"MINIMUM", ConvertPlain<Fn::kMin>, 2, 0},
    {"MUL", ConvertMul, 2, 21},
    {"NOT_EQUAL", ConvertComparison<Fn::kNotEqual>, 2, 0},
    {"POW", ConvertPlain<Fn::kPow>, 2, 0, kNothingElse},
    {"SELECT", ConvertSelect, 3, 0},
    {"SELECT_V2", ConvertSelectV2, 3, 0},
    {"SQUARED_DIFFERENCE", ConvertSquaredDifference, 2, 0},
    {"SUB", ConvertSum<Fn::kSub>, 2, 28},
};

}  // namespace

absl::Span<const Converter> ArithmeticConverters() { return kConverters; }

}  // namespace kiln::relax::tflite
