#include <cstdint>
#include <limits>
#include <numeric>
#include <string>
#include <tuple>
#include <vector>

#include "absl/strings/str_cat.h"
#include "codegen/llvm/testing.h"
#include "gtest/gtest.h"
#include "ir/expr/build.h"
#include "tir/interpret/interpret.h"
#include "tir/interpret/testing.h"

namespace kiln::codegen {
namespace {

using enum BinaryOp;
using enum Intrinsic;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
const std::vector<DType> kTypes = {kBool,   kInt8,   kInt16,   kInt32,    kInt64,   kUInt8,  kUInt16,
                                   kUInt32, kUInt64, kFloat16, kBFloat16, kFloat32, kFloat64};

// Both signs of: ties, the ends of every type's range, subnormals, and values that round differently in two steps.
Array EdgeValues(DType dtype) {
  const auto with_negatives = [](DType wide, auto values) {
    for (size_t i = values.size(); i-- > 0;) values.push_back(-values[i]);
    return Array::Of(wide, {static_cast<int64_t>(values.size())}, values);
  };
  if (dtype.is_float()) {
    return with_negatives(kFloat64, std::vector<double>{0,
                                                        0.3,
                                                        0.5,
                                                        0.7,
                                                        1,
                                                        1.5,
                                                        2.5,
                                                        127.5,
                                                        255.5,
                                                        65504,
                                                        65520,
                                                        0x1p31,
                                                        0x1p32,
                                                        0x1p23 - 0.5,
                                                        0x1p63,
                                                        0x1p64,
                                                        3.3e38,
                                                        1.7e308,
                                                        1e-7,
                                                        0x1p-25,
                                                        0x1p52 - 0.5,
                                                        1.1e-39,
                                                        5e-324,
                                                        1.5e-323,
                                                        kInfinity,
                                                        NAN,
                                                        1 + 0x1p-11 + 0x1p-40,
                                                        1 + 0x1p-8 + 0x1p-40});
  }
  return with_negatives(kInt64, std::vector<int64_t>{0,
                                                     1,
                                                     2,
                                                     3,
                                                     7,
                                                     8,
                                                     15,
                                                     16,
                                                     31,
                                                     32,
                                                     63,
                                                     64,
                                                     127,
                                                     128,
                                                     255,
                                                     32767,
                                                     32768,
                                                     0x101'0001,
                                                     INT32_MAX,
                                                     int64_t{1} << 31,
                                                     INT64_MAX,
                                                     0x4040'0000'0000'0001,
                                                     0x4000'0040'0000'0001,
                                                     65520});
}

// Every pair of edge values, as two arrays.
std::vector<Array> EdgePairs(DType dtype) {
  const Array edges = EdgeValues(dtype);
  const int64_t count = edges.size();
  const Buffer source("source", edges.dtype(), {count});
  const Buffer a("a", dtype, {count * count});
  const Buffer b("b", dtype, {count * count});
  const Var i("i");
  Expr first = source[{FloorDiv(i, count)}];
  if (!dtype.is_float()) first = MakeSelect(Eq(first, -INT64_MAX), INT64_MIN, first);
  const tir::Stmt fill = tir::MakeSeq(
      {tir::Store{a, {i}, MakeCast(dtype, first)}, tir::Store{b, {i}, MakeCast(dtype, source[{FloorMod(i, count)}])}});
  const std::vector<Array> arrays = {edges, Array::Zeros(dtype, {count * count}), Array::Zeros(dtype, {count * count})};
  EXPECT_EQ(tir::Interpret({"pairs", {source, a, b}, {}, tir::For{i, count * count, fill}}, arrays), absl::OkStatus());
  return {arrays[1], arrays[2]};
}

// Applies formulas to inputs, with an output for each.
class Table {
 public:
  Table(std::vector<Array> inputs, int lanes) : arrays_(std::move(inputs)), size_(arrays_[0].size()), lanes_(lanes) {
    for (const Array& input : arrays_)
      params_.emplace_back(absl::StrCat("x", params_.size()), input.dtype(), Shape{size_});
  }

  Expr Input(int which) const { return params_[which][{MakeRamp(step_ * lanes_, 1, lanes_)}]; }

  void Add(const Expr& formula) {
    params_.emplace_back(formula.ToString(), formula.dtype().element(), Shape{size_});
    arrays_.push_back(Array::Zeros(formula.dtype().element(), {size_}));
    stores_.emplace_back(tir::Store{params_.back(), {MakeRamp(step_ * lanes_, 1, formula.dtype().lanes)}, formula});
  }

  void Check() const {
    ExpectAgreesWithInterpreter({"table", params_, {}, tir::For{step_, size_ / lanes_, tir::MakeSeq(stores_)}},
                                arrays_);
  }

 private:
  std::vector<Array> arrays_;
  int64_t size_;
  int lanes_;
  Var step_{"i"};
  std::vector<Buffer> params_;
  std::vector<tir::Stmt> stores_;
};

// Of two zeros, a minimum may be either.
Expr WithoutNegativeZero(const Expr& x) { return x.dtype().is_float() ? x + 0 : x; }

// Words whose fields are all at the ends of their ranges, where sums in 16 bits would saturate, and some others.
Array EdgeWords(uint32_t stride) {
  const std::vector<uint32_t> edges = {0xFFFFFFFF, 0x80808080, 0x7F7F7F7F, 0x80008000,
                                       0x7FFF7FFF, 0,          0x01FE80F3, 0x9ABC1234};
  std::vector<uint32_t> words(edges.size() * edges.size());
  for (size_t i = 0; i < words.size(); ++i) words[i] = edges[i / stride % edges.size()];
  return Array::Of(kInt32, {std::ssize(words)}, words);
}

TEST(DotProducts, NeverSaturate) {
  for (const int lanes : {1, 4, 8, 16}) {
    Table table({EdgeWords(1), EdgeWords(8)}, lanes);
    for (const int mask : {-1, 0x0F0F0F0F, 0x3F3F3F3F, 0x7F7F7F7F}) {
      std::vector<Expr> operands = {table.Input(1)};
      for (int pair = 0; pair < 9; ++pair) operands.insert(operands.end(), {And(table.Input(0), mask), table.Input(1)});
      for (const Intrinsic product : {kDotBytes, kDotShorts}) table.Add(MakeCall(product, operands));
    }
    table.Check();
  }
}

class ArithmeticTest : public ::testing::TestWithParam<std::tuple<DType, int>> {
 protected:
  DType dtype_ = std::get<0>(GetParam());
  int lanes_ = std::get<1>(GetParam());
};

TEST_P(ArithmeticTest, EveryOperatorOnEdgeValues) {
  Table table(EdgePairs(dtype_), lanes_);
  const Expr a = table.Input(0);
  const Expr b = table.Input(1);
  for (const BinaryOp op : {kAdd, kSub, kMul, kDiv, kMod, kEq, kNe, kLt, kLe}) table.Add(MakeBinary(op, a, b));
  for (const Expr& extreme : {Min(a, b), Max(a, b), Min(a, 6), Max(0, a)}) table.Add(WithoutNegativeZero(extreme));
  for (const DType to : kTypes) table.Add(MakeCast(to, a));
  table.Add(MakeSelect(a < b, a, b));
  table.Add(MakeCall(kMulAdd, {a, -1, b}));
  for (const Intrinsic unary : {kNegate, kAbs}) table.Add(MakeCall(unary, {a}));
  if (dtype_.is_float()) {
    for (const Intrinsic unary : {kSqrt, kFloor, kCeil, kTrunc, kRound}) table.Add(MakeCall(unary, {a}));
    table.Add(MakeSelect(Eq(a, a), Reinterpret({kDLInt, dtype_.bits}, a), 0));
    table.Add(a * 0.1);
  } else {
    for (const BinaryOp op : {kFloorDiv, kFloorMod, kAnd, kOr, kXor, kShiftLeft, kShiftRight}) {
      table.Add(MakeBinary(op, a, b));
    }
    for (const BinaryOp op : {kFloorDiv, kFloorMod}) {
      for (const int divisor : {8, 7, -1, 0}) table.Add(MakeBinary(op, a, divisor));
    }
    table.Add(a + 1 < a);
  }
  table.Check();
}

INSTANTIATE_TEST_SUITE_P(, ArithmeticTest, ::testing::Combine(::testing::ValuesIn(kTypes), ::testing::Values(1, 8)),
                         [](const auto& test) {
                           return std::get<0>(test.param).WithLanes(std::get<1>(test.param)).name();
                         });

TEST(Arithmetic, ConvertsEveryHalf) {
  std::vector<uint16_t> bits(1 << 16);
  std::iota(bits.begin(), bits.end(), 0);
  for (const DType half : {kFloat16, kBFloat16}) {
    Table table({Array::Of(half, {1 << 16}, bits)}, 16);
    const Expr wide = MakeCast(kFloat32, table.Input(0));
    for (const double scale : {1.0, 1.5, 0.3}) table.Add(MakeCast(half, wide * scale));
    table.Add(wide);
    table.Check();
  }
}

TEST(Arithmetic, ReducesAnyNumberOfLanes) {
  for (const int lanes : {2, 7, 16}) {
    Table table({tir::RandomArray(kFloat32, {448}, 1), tir::RandomArray(kInt8, {448}, 2)}, lanes);
    for (const Intrinsic reduce : {kReduceAdd, kReduceMul, kReduceMin, kReduceMax}) {
      table.Add(WithoutNegativeZero(MakeCall(reduce, {table.Input(0)})));
      table.Add(MakeCall(reduce, {table.Input(1)}));
      table.Add(MakeCall(reduce, {table.Input(1) < 2}));
    }
    for (const Intrinsic reduce : {kReduceMin, kReduceMax}) {
      table.Add(WithoutNegativeZero(MakeCall(reduce, {MakeCall(kSqrt, {table.Input(0) + 2})})));
    }
    table.Check();
  }
}

}  // namespace
}  // namespace kiln::codegen
