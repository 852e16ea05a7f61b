#include "relax/op/elementwise.h"

#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "gtest/gtest.h"
#include "relax/interpret/interpret.h"
#include "relax/ir/builder.h"
#include "relax/op/broadcast.h"
#include "relax/op/testing.h"

namespace kiln::relax {
namespace {

using testing::HasSubstr;

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

void ExpectFunction(Fn fn, double (*reference)(double)) {
  std::vector<double> points = {0, kNan};
  for (const double x : {1e-20, 1e-4, 0.19, 0.5, 0.999, 1.0, 1.001, 2.5, 9.0, 89.0, 1e10, 1e30, kInf}) {
    points.insert(points.end(), {x, -x});
  }
  for (const DType dtype : {kFloat32, kFloat64}) {
    const Array x = Tensor({std::ssize(points)}, points, dtype);
    const Array y = Compute(Elementwise{fn}, {x});
    for (int64_t i = 0; i < x.size(); ++i) {
      const double expected = Tensor({}, {reference(x.FloatAt(i))}, dtype).FloatAt(0);
      const double ulps = std::isfinite(expected) ? std::abs(expected) * (dtype == kFloat32 ? 1.2e-7 : 2.3e-16) : 0;
      EXPECT_THAT(y.FloatAt(i), testing::NanSensitiveDoubleNear(expected, 8 * ulps + 1e-38))
          << NameOf(fn) << "(" << x.FloatAt(i) << ") in " << dtype.name();
    }
  }
}

TEST(Elementwise, ComposedFunctionsAgreeWithTheStandardLibrary) {
  ExpectFunction(Fn::kExpm1, std::expm1);
  ExpectFunction(Fn::kTan, std::tan);
  ExpectFunction(Fn::kAsin, std::asin);
  ExpectFunction(Fn::kAcos, std::acos);
  ExpectFunction(Fn::kAtan, std::atan);
  ExpectFunction(Fn::kSinh, std::sinh);
  ExpectFunction(Fn::kCosh, std::cosh);
  ExpectFunction(Fn::kAsinh, std::asinh);
  ExpectFunction(Fn::kAcosh, std::acosh);
  ExpectFunction(Fn::kAtanh, std::atanh);
  ExpectFunction(Fn::kSigmoid, [](double x) { return 1 / (1 + std::exp(-x)); });
  ExpectFunction(Fn::kSoftplus, [](double x) { return x > 50 ? x : std::log1p(std::exp(x)); });
}

// As PyTorch has it, which also gives 0 once exp(-x) overflows.
TEST(Elementwise, Silu) {
  EXPECT_THAT(Compute(Elementwise{Fn::kSilu}, {Tensor({6}, {-kInf, -1, 0, 2.5, kInf, kNan})}),
              IsTensor({6}, {kNan, -0.268941432, 0, 2.31035447, kInf, kNan}, 3e-7));
  EXPECT_THAT(Compute(Elementwise{Fn::kSilu}, {Tensor({2}, {-89, -80})}), IsTensor({2}, {0, -1.44388111e-33}, 1e-39));
}

TEST(Elementwise, GatedActivationsSaturate) {
  const Array x = Tensor({4}, {-1e30, -200, 200, 1e30});
  for (const Fn fn : {Fn::kSilu, Fn::kGelu, Fn::kGeluTanh})
    EXPECT_THAT(Compute(Elementwise{fn}, {x}), IsTensor({4}, {0, 0, 200, 1e30F})) << NameOf(fn);
}

TEST(Elementwise, Activations) {
  const Array x = Tensor({4}, {-1, 0, 2, kNan});
  EXPECT_THAT(Compute(Elementwise{Fn::kRelu}, {x}), IsTensor({4}, {0, 0, 2, kNan}));
  EXPECT_THAT(Compute(Elementwise{Fn::kSign}, {x}), IsTensor({4}, {-1, 0, 1, kNan}));
  EXPECT_THAT(Compute(Elementwise{Fn::kGelu}, {x}), IsTensor({4}, {-0.15865525, 0, 1.95449974, kNan}, 1e-6));
  EXPECT_THAT(Compute(Elementwise{Fn::kGeluTanh}, {x}), IsTensor({4}, {-0.15880801, 0, 1.95459769, kNan}, 1e-6));
}

TEST(Elementwise, RemaindersTakeTheSignThatTheyPromise) {
  for (const DType dtype : {kInt32, kFloat32}) {
    const std::vector<Array> operands = {Tensor({4}, {7, -7, 7, -6}, dtype), Tensor({4}, {3, 3, -3, 3}, dtype)};
    EXPECT_THAT(Compute(Elementwise{Fn::kMod}, operands), IsTensor({4}, {1, -1, 1, 0}));
    EXPECT_THAT(Compute(Elementwise{Fn::kFloorMod}, operands), IsTensor({4}, {1, 2, -2, 0}));
  }
}

TEST(Elementwise, IntegerPowersAreExact) {
  const Array base = Tensor({5}, {3, -1, 2, 0, -2}, kInt64);
  const Array power = Compute(Elementwise{Fn::kPow}, {base, Tensor({5}, {39, -3, -1, 0, 3}, kInt32)});
  EXPECT_THAT(power.values<int64_t>(), testing::ElementsAre(4052555153018976267, -1, 0, 1, -8));
  EXPECT_THAT(Compute(Elementwise{Fn::kPow}, {Tensor({2}, {3, 2}, kInt32), Tensor({2}, {6, 1.5})}),
              IsTensor({2}, {729, 2}));
}

TEST(Elementwise, NotIsLogicalOrBitwise) {
  EXPECT_THAT(Compute(Elementwise{Fn::kNot}, {Tensor({2}, {0, 1}, kBool)}), IsTensor({2}, {1, 0}));
  EXPECT_THAT(Compute(Elementwise{Fn::kNot}, {Tensor({2}, {0, 5}, kUInt8)}), IsTensor({2}, {255, 250}));
}

TEST(Elementwise, Broadcasts) {
  EXPECT_THAT(Compute(Elementwise{Fn::kSub}, {Counting({2, 1}), Counting({3})}),
              IsTensor({2, 3}, {0, -1, -2, 1, 0, -1}));
  EXPECT_THAT(Compute(Elementwise{Fn::kWhere}, {Tensor({2, 1}, {1, 0}, kBool), Counting({2}), Tensor({}, {9})}),
              IsTensor({2, 2}, {0, 1, 9, 9}));
  EXPECT_THAT(Compute(Elementwise{Fn::kLess}, {Counting({}), Tensor({}, {1})}), IsTensor({}, {1}));
  EXPECT_THAT(Compute(Elementwise{Fn::kAdd}, {Counting({0, 1}), Counting({3})}), IsTensor({0, 3}, {}));
  EXPECT_THAT(Compute(BroadcastTo{{2, 1, 2}}, {Counting({2, 1})}), IsTensor({2, 2, 2}, {0, 0, 1, 1, 0, 0, 1, 1}));
}

// x[n] + y[extent], where an empty `extent` is another symbol.
absl::StatusOr<std::vector<Array>> AddDynamic(const Expr& extent, const std::vector<Array>& inputs) {
  Builder builder;
  const Value x = builder.AddParam("x", {kFloat32, {builder.AddSymbol("n")}});
  const Value y = builder.AddParam("y", {kFloat32, {extent ? extent : builder.AddSymbol("m")}});
  return Interpret(builder.Finish({{"sum", builder.Apply(Elementwise{Fn::kAdd}, {x, y})}}), inputs);
}

TEST(Elementwise, SymbolicExtentStretchesToALiteral) {
  EXPECT_THAT(AddDynamic(3, {Tensor({1}, {5}), Counting({3})})->front(), IsTensor({3}, {5, 6, 7}));
  EXPECT_THAT(AddDynamic(3, {Counting({3}), Counting({3})})->front(), IsTensor({3}, {0, 2, 4}));
  EXPECT_THAT(AddDynamic(3, {Counting({2}), Counting({3})}).status().message(), HasSubstr("2 and 3 do not broadcast"));
}

TEST(Elementwise, TwoSymbolicExtentsMustBeEqual) {
  EXPECT_THAT(AddDynamic({}, {Counting({2}), Counting({2})})->front(), IsTensor({2}, {0, 2}));
  EXPECT_THAT(AddDynamic({}, {Counting({1}), Counting({2})}).status().message(), HasSubstr("1 and 2 must be equal"));
}

TEST(Elementwise, RejectsBadOperands) {
  const Array ints = Tensor({1}, {1}, kInt32);
  EXPECT_THAT(ErrorOf(Elementwise{Fn::kAdd}, {Counting({2}), Counting({3})}), HasSubstr("2 and 3 do not broadcast"));
  EXPECT_THAT(ErrorOf(Elementwise{Fn::kAdd}, {Counting({1}), ints}), HasSubstr("float32[1] and int32[1] differ"));
  EXPECT_THAT(ErrorOf(Elementwise{Fn::kAdd}, {ints}), HasSubstr("got 1 inputs but needs 2"));
  EXPECT_THAT(ErrorOf(Elementwise{Fn::kExp}, {ints}), HasSubstr("needs floats"));
  EXPECT_THAT(ErrorOf(Elementwise{Fn::kNot}, {Counting({1})}), HasSubstr("needs bools or integers"));
  EXPECT_THAT(ErrorOf(Elementwise{Fn::kWhere}, {ints, ints, ints}), HasSubstr("must hold bools"));
  EXPECT_THAT(ErrorOf(BroadcastTo{{-2}}, {ints}), HasSubstr("negative extent"));
}

}  // namespace
}  // namespace kiln::relax
