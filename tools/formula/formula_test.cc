#include "tools/formula/formula.h"

#include <cstdint>
#include <optional>

#include "gtest/gtest.h"
#include "ir/expr/build.h"

namespace kiln {
namespace {

std::optional<int64_t> ExtentOf(InputAxis place) {
  return place.input == 1 ? std::optional(10 + place.axis) : std::nullopt;
}

TEST(Formula, ComesBackWithTheExtentsOfARun) {
  const Var n("n");
  const Expr amount = MakeCast(kFloat64, Max(FloorDiv(n - 20, 4), -9) + FloorMod(n, 5) + Min(n, 40)) * 3e9;
  EXPECT_EQ(EvaluateFormula(WriteFormula(amount, {{n, {1, 3}}}), ExtentOf), (-2 + 3 + 13) * 3'000'000'000);
}

TEST(Formula, IsEmptyWhereDataDecides) { EXPECT_EQ(WriteFormula(Var("found") * 2, {}), ""); }

TEST(Formula, MayBeDamaged) {
  for (const char* text : {"", "1 2", "1 +", "$0.0", "$1.-1", "$1", "$1.2.3", "x", "nan", "1e30", "0 1 -"}) {
    EXPECT_EQ(EvaluateFormula(text, ExtentOf), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace kiln
