#include "arith/analyzer.h"

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "gtest/gtest.h"
#include "ir/expr/build.h"
#include "ir/expr/visit.h"

namespace kiln::arith {
namespace {

constexpr int64_t kHighest = std::numeric_limits<int64_t>::max();
constexpr int64_t kLowest = std::numeric_limits<int64_t>::min();

#define EXPECT_SIMPLIFIES(before, after) EXPECT_EQ(analyzer.Simplify(before).ToString(), Expr(after).ToString())
#define EXPECT_UNCHANGED(expr) EXPECT_SIMPLIFIES(expr, expr)

class AnalyzerTest : public testing::Test {
 public:
  AnalyzerTest() {
    for (const Var& size : {b, s, w}) analyzer.BindSize(size);
  }

  Expr Check(const Expr& value) const { return MakeChecked(value < s, value, "out of range"); }

  const Var b{"b"}, s{"s"}, w{"w"};
  const Var m{"m"}, i{"i"}, j{"j"}, x{"x"};
  const Buffer data{"data", kInt64, {s}};
  const Buffer reals{"reals", kFloat32, {s}};
  Analyzer analyzer;
};

TEST_F(AnalyzerTest, OrdersTermsByAgeWithTheConstantLast) {
  EXPECT_SIMPLIFIES(3 + j + 4 * (i + m) - 1, m * 4 + i * 4 + j + 2);
  EXPECT_SIMPLIFIES((i + 1) * s - i * s - 7, s - 7);
  EXPECT_SIMPLIFIES(Min(j, i) - Min(i, j), 0);
}

TEST_F(AnalyzerTest, FlatteningUndoesUnflattening) {
  const std::vector<Shape> shapes = {
      {2, 14, 14, 64}, {b, s, 384}, {b, s, w, 3}, {b, s + 1, w + 2}, {b, FloorDiv(s + 1, 2), w - 2}, {4, 1, 7, 8}};
  for (const Shape& shape : shapes) {
    analyzer.BindLoop(m, Product(shape));
    analyzer.BindLoop(i, CeilDiv(Product(shape), 6));
    analyzer.BindLoop(j, 6);
    for (const Expr& flat : std::vector<Expr>{m, i * 6 + j, i * 6 + 5, i * 28 + j + 17, i * 64 + j * 8 + 3}) {
      EXPECT_SIMPLIFIES(FlatIndex(UnflatIndex(flat, shape), shape), flat);
      EXPECT_SIMPLIFIES(FlatIndex(UnflatIndex(flat, shape), shape) * 32 + x, analyzer.Simplify(flat * 32 + x));
    }
  }
}

TEST_F(AnalyzerTest, RecombinesDigits) {
  EXPECT_SIMPLIFIES(FloorDiv(m, w) * w * s + FloorMod(m, w) * s, s * m);
  EXPECT_SIMPLIFIES((FloorDiv(m, s * w) * s + FloorMod(FloorDiv(m, w), s)) * w + FloorMod(m, w), m);
  EXPECT_SIMPLIFIES(FloorMod(FloorDiv(m, 7), 5) * 7 + FloorMod(m, 7), FloorMod(m, 35));
  EXPECT_UNCHANGED(FloorDiv(m, 7) * 9 + FloorMod(m, 7));
}

TEST_F(AnalyzerTest, DividesByLiterals) {
  analyzer.BindLoop(j, 8);
  EXPECT_SIMPLIFIES(FloorDiv(i * 8 + j, 8), i);
  EXPECT_SIMPLIFIES(FloorMod(i * 8 + j, 8), j);
  EXPECT_SIMPLIFIES(FloorDiv(i * 8 + j, 16), FloorDiv(i, 2));
  EXPECT_SIMPLIFIES(FloorMod(i * 8 + j, 16), FloorMod(i, 2) * 8 + j);
  EXPECT_SIMPLIFIES(FloorDiv(FloorDiv(x, 3), 5), FloorDiv(x, 15));
  EXPECT_SIMPLIFIES(FloorMod(FloorMod(x, 64), 8), FloorMod(x, 8));
  EXPECT_SIMPLIFIES(FloorDiv(j - 8, 8), -1);
  EXPECT_SIMPLIFIES(FloorDiv(x - 1, 2) + 1, FloorDiv(x + 1, 2));
  EXPECT_SIMPLIFIES(FloorDiv(x, 0), 0);
  EXPECT_SIMPLIFIES((s * 4 + 1) / 4, s);
  EXPECT_UNCHANGED((x * 4 + 1) / 4);
}

TEST_F(AnalyzerTest, DividesBySizes) {
  analyzer.BindLoop(j, s);
  EXPECT_SIMPLIFIES(FloorDiv(i * s + j, s), i);
  EXPECT_SIMPLIFIES(FloorMod(i * s + j, s), j);
  EXPECT_SIMPLIFIES(FloorDiv(i * s + j, s * 12), FloorDiv(i, 12));
  EXPECT_SIMPLIFIES(FloorDiv(b * s * 384, b * s), 384);
  EXPECT_SIMPLIFIES(FloorDiv(b * s * 384, 64 * b * s), 6);
  EXPECT_SIMPLIFIES(FloorDiv(b * s * 12 * 32, 12 * s * 32), b);
  EXPECT_SIMPLIFIES(FloorDiv((s + 1) * (w + 1) * b, (w + 1) * (s + 1)), b);
}

TEST_F(AnalyzerTest, DecidesChoices) {
  EXPECT_SIMPLIFIES(Min(s, kHighest), s);
  EXPECT_SIMPLIFIES(Max(x, kLowest), x);
  EXPECT_SIMPLIFIES(Min(Max(kHighest, 0), s + 1), s + 1);
  EXPECT_SIMPLIFIES(Max(s, 0), s);
  EXPECT_SIMPLIFIES(Max(x, x), x);
  EXPECT_SIMPLIFIES(Min(Min(x, 5), 3), Min(x, 3));
  EXPECT_SIMPLIFIES(Eq(s, -1), false);
  EXPECT_SIMPLIFIES(MakeSelect(Eq(s, 1), 1, s), s);
  EXPECT_SIMPLIFIES(MakeSelect(Ne(s, 1), s, 1), s);
  EXPECT_SIMPLIFIES(MakeSelect(Eq(b * s, 0), 0, b * s), b * s);
  EXPECT_SIMPLIFIES(MakeIfThenElse(x < 4, Min(x, 4), Max(x, 2)), MakeIfThenElse(x < 4, x, x));
}

TEST_F(AnalyzerTest, BoundsTheLengthOfAClampedRange) {
  EXPECT_TRUE(analyzer.CanProve(Min(b + 1, 9) - Min(b, 9) <= 1));
  EXPECT_TRUE(analyzer.CanProve(Min(b + s, 9) - Min(b, 9) >= 0));
  EXPECT_FALSE(analyzer.CanProve(Min(b + 2, 9) - Min(b, 9) <= 1));
}

TEST_F(AnalyzerTest, PutsComparisonsInOneForm) {
  EXPECT_SIMPLIFIES(2 * s >= 4 * i + 2, i * 2 < s);
  EXPECT_SIMPLIFIES(i * 6 + j + 1 <= s, i * 6 + j < s);
  EXPECT_SIMPLIFIES(i * 6 + 5 < 48, i < 8);
  EXPECT_SIMPLIFIES(i - 1 >= 0, 0 < i);
  EXPECT_SIMPLIFIES(Eq(3, i + 1), Eq(i, 2));
  EXPECT_SIMPLIFIES(Eq(i * 2, j * 4 + 1), false);
  EXPECT_SIMPLIFIES(Not(Or(i < 3, j < 3)), And(2 < i, 2 < j));
}

TEST_F(AnalyzerTest, ProvesFromLoops) {
  analyzer.BindLoop(m, b * s);
  analyzer.BindLoop(i, b);
  analyzer.BindLoop(j, s);
  EXPECT_TRUE(analyzer.CanProve(And(j < s, i * s + j < b * s)));
  EXPECT_TRUE(analyzer.CanProve(And(FloorDiv(m, s) < b, FloorMod(m, s) < s)));
  EXPECT_FALSE(analyzer.CanProve(i * s + j + 1 < b * s));
  EXPECT_FALSE(analyzer.CanProve(0 < s));
}

TEST_F(AnalyzerTest, ProvesThatTilesStayInside) {
  analyzer.BindLoop(i, FloorDiv(s, 6));
  analyzer.BindLoop(j, 6);
  EXPECT_TRUE(analyzer.CanProve(i * 6 + j < s));
  analyzer.BindLoop(i, CeilDiv(s, 6));
  EXPECT_FALSE(analyzer.CanProve(i * 6 + j < s));
  analyzer.BindLoop(j, Min(6, s - i * 6));
  EXPECT_TRUE(analyzer.CanProve(i * 6 + j < s));
  analyzer.BindLoop(j, FloorMod(s, 6));
  EXPECT_TRUE(analyzer.CanProve(FloorDiv(s, 6) * 6 + j < s));
}

TEST_F(AnalyzerTest, AssumptionsHoldWhileTheyLive) {
  analyzer.BindLoop(j, 6);
  {
    const Analyzer::Assumption fits(analyzer, And(i * 6 + 6 <= b * s, Not(Or(i < 0, Eq(w, 0)))));
    EXPECT_TRUE(analyzer.CanProve(i * 6 + 5 < b * s));
    EXPECT_TRUE(analyzer.CanProve(FloorDiv(i * 6 + j, s) < b));
    EXPECT_FALSE(analyzer.CanProve(i * 6 + 6 < b * s));
    EXPECT_EQ(analyzer.BoundsOf(w).min, 1);
  }
  EXPECT_FALSE(analyzer.CanProve(i * 6 + 5 < b * s));
  EXPECT_TRUE(analyzer.CanProve(Or(x < 5, x > 2)));
}

TEST_F(AnalyzerTest, AFactAboutAQuotientBoundsItsDividend) {
  const Analyzer::Assumption has_tiles(analyzer, CeilDiv(s, 64) > 1);
  EXPECT_TRUE(analyzer.CanProve(s > 64));
  EXPECT_FALSE(analyzer.CanProve(s > 65));
}

TEST_F(AnalyzerTest, BoundsDoNotOverflow) {
  analyzer.BindLoop(i, int64_t{1} << 40);
  EXPECT_EQ(analyzer.BoundsOf(i * i).min, 0);
  EXPECT_EQ(analyzer.BoundsOf(i * i).max, std::nullopt);
  EXPECT_EQ(analyzer.BoundsOf(FloorDiv(s, 1024)).max, std::nullopt);
  EXPECT_EQ(analyzer.BoundsOf(FloorDiv(s + 5, 8) - FloorDiv(s, 8)).max, 1);
  EXPECT_SIMPLIFIES(Max(s + kLowest, 0), Max(s + kLowest, 0));
}

TEST_F(AnalyzerTest, DataWraps) {
  EXPECT_UNCHANGED(FloorDiv(data[{i}] * 2, 2));
  EXPECT_UNCHANGED(data[{i}] < data[{i}] + 1);
  EXPECT_UNCHANGED(MakeLet(x, data[{i}], FloorDiv(x * 2, 2)));
  EXPECT_TRUE(analyzer.CanProve(Min(Max(data[{i}], 0), 9) < 10));
  EXPECT_FALSE(analyzer.CanProve(Max(data[{i}], 0) + 1 > 0));
  analyzer.BindValue(x, data[{i}]);
  EXPECT_UNCHANGED(x < x + 1);
  const Analyzer::Assumption once(analyzer, data[{i}] < 4);
  EXPECT_FALSE(analyzer.CanProve(data[{i}] < 4));
}

TEST_F(AnalyzerTest, KeepsChecksUntilTheyAreProved) {
  EXPECT_UNCHANGED(Check(x) - Check(x));
  EXPECT_UNCHANGED(Check(x) * (i + j));
  EXPECT_UNCHANGED(Check(x) * 0);
  analyzer.BindLoop(x, s);
  EXPECT_SIMPLIFIES(Check(x) - Check(x), 0);
}

TEST_F(AnalyzerTest, ReachesIndicesInsideFloatArithmetic) {
  const Expr roundabout = FloorDiv(i * 4, 4);
  EXPECT_SIMPLIFIES(reals[{roundabout}] * 1.0 + 0.0, reals[{i}] * 1.0 + 0.0);
  EXPECT_SIMPLIFIES(MakeIfThenElse(i < 3, reals[{Min(i, 2)}], 0.0), MakeIfThenElse(i < 3, reals[{i}], 0.0));
}

TEST_F(AnalyzerTest, FoldsVectorIndices) {
  analyzer.BindLoop(i, 4);
  const Expr lanes = MakeRamp(i * 16, 1, 16);
  EXPECT_SIMPLIFIES(lanes * 2 + j + lanes, MakeRamp(i * 48 + j, 3, 16));
  EXPECT_SIMPLIFIES(FloorDiv(lanes, 32), MakeBroadcast(FloorDiv(i, 2), 16));
  EXPECT_SIMPLIFIES(FloorMod(lanes, 32), MakeRamp(FloorMod(i, 2) * 16, 1, 16));
  EXPECT_SIMPLIFIES(FloorDiv(lanes, 7) * 7 + FloorMod(lanes, 7), lanes);
  EXPECT_SIMPLIFIES(MakeLoad(reals, {lanes}, lanes < 64), reals[{lanes}]);
  EXPECT_SIMPLIFIES(And(lanes < 64, lanes < s), lanes < s);
  EXPECT_UNCHANGED(FloorDiv(lanes, 7));
  EXPECT_UNCHANGED(lanes < 63);
}

TEST_F(AnalyzerTest, FindsSlopes) {
  analyzer.BindLoop(j, 8);
  const auto affine = analyzer.AffineIn((data[{i}] + j) * 3 + FloorDiv(i * 8 + j, 8) + j * s, j);
  ASSERT_TRUE(affine);
  EXPECT_EQ(affine->coefficient, s + 3);
  EXPECT_EQ(affine->rest, data[{i}] * 3 + i);
  EXPECT_FALSE(analyzer.AffineIn(j * j, j));
  EXPECT_FALSE(analyzer.AffineIn(data[{j}], j));
}

TEST_F(AnalyzerTest, CoversRanges) {
  const auto cover = [&](const Expr& expr) {
    const std::optional<Range> range = analyzer.Cover(expr, {{i, {0, 3}}, {j, {0, 8}}});
    return range ? Shape{range->min, range->extent} : Shape{};
  };
  EXPECT_EQ(cover(m * 8 + j + i - 1), (Shape{m * 8 - 1, 10}));
  EXPECT_EQ(cover(s * i - j), (Shape{-7, s * 2 + 8}));
  EXPECT_EQ(cover(FloorMod(m * 8 + j, 16)), (Shape{FloorMod(m, 2) * 8, 8}));
  EXPECT_EQ(cover(FloorMod(m + j, s)), (Shape{0, s}));
  EXPECT_EQ(cover(data[{j}]), Shape{});
}

TEST_F(AnalyzerTest, HandlesLongSumsAndProductsOfSums) {
  Expr sum = 0;
  Expr product = 1;
  for (int count = 0; count < 2000; ++count) sum = sum + Var("v");
  for (int count = 0; count < 60; ++count) product = product * (Var("v") + 1);
  EXPECT_SIMPLIFIES(sum + x - sum, x);
  EXPECT_EQ(FreeVars(analyzer.Simplify(product)).size(), 60);
}

}  // namespace
}  // namespace kiln::arith
