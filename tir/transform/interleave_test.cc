#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "tir/transform/testing.h"

namespace kiln::tir {
namespace {

class InterleaveTest : public PassTest {
 protected:
  static Expr Row(const Expr& row) { return MakeRamp(row * 4, 1, 4); }

  static Expr LongFormula(const Expr& operand) {
    const Var x("x", operand.dtype());
    Expr value = x;
    for (int i = 0; i < 8; ++i) value = value * 0.25 + x;
    return MakeLet(x, operand, value);
  }

  Stmt StoreRow(int row, const Expr& operand) const { return Store{b_, {Row(row)}, LongFormula(operand)}; }

  // How many stores follow each other at each place.
  std::vector<int> GroupsOf(const std::vector<Stmt>& stmts) const {
    std::vector<int> groups;
    bool follows_store = false;
    for (const Stmt& stmt : Statements(RunChecked(Interleave, Kernel(MakeSeq(stmts)), {{64}}).body)) {
      if (stmt.Is<Store>() && !follows_store) groups.push_back(0);
      follows_store = stmt.Is<Store>();
      if (follows_store) ++groups.back();
    }
    return groups;
  }

  bool IsLeftAlone(const std::vector<Stmt>& stmts) const {
    const PrimFunc before = Kernel(MakeSeq(stmts));
    return Script(RunChecked(Interleave, before, {{64}})) == Script(before);
  }
};

TEST_F(InterleaveTest, SharesManyFormulasEvenlyAmongGroups) {
  std::vector<Stmt> stmts;
  stmts.reserve(14);
  for (int row = 0; row < 14; ++row) stmts.push_back(StoreRow(row, a_[{Row(row)}]));
  EXPECT_EQ(GroupsOf(stmts), (std::vector{7, 7}));
}

TEST_F(InterleaveTest, MovesAnIndexOutOfTheWay) {
  EXPECT_EQ(GroupsOf({StoreRow(0, a_[{Row(0)}]), Bind{i_, FloorDiv(n_, 9)}, StoreRow(1, a_[{Row(i_)}])}),
            std::vector{2});
}

TEST_F(InterleaveTest, ReadsNoResultBeforeItIsStored) {
  const Stmt first = StoreRow(0, a_[{Row(0)}]);
  const Var stored("stored", kFloat32.WithLanes(4));
  EXPECT_TRUE(IsLeftAlone({first, StoreRow(1, b_[{Row(0)}])}));
  EXPECT_TRUE(IsLeftAlone({first, Bind{stored, b_[{Row(0)}]}, StoreRow(1, stored)}));
  EXPECT_TRUE(IsLeftAlone({first, Store{b_, {5}, a_[{0}]}, StoreRow(1, a_[{Row(1)}])}));
}

TEST_F(InterleaveTest, CountsAMaskAsARead) {
  const Stmt first = StoreRow(0, a_[{Row(0)}]);
  const auto masked_by = [&](const Buffer& buffer) {
    return Store{b_, {Row(0)}, LongFormula(a_[{Row(1)}]), buffer[{Row(0)}] < 0};
  };
  EXPECT_EQ(GroupsOf({first, masked_by(a_)}), std::vector{2});
  EXPECT_TRUE(IsLeftAlone({first, masked_by(b_)}));
}

TEST_F(InterleaveTest, MovesNoCheckAheadOfAStore) {
  EXPECT_TRUE(IsLeftAlone({StoreRow(0, a_[{Row(0)}]), StoreRow(1, a_[{Row(MakeChecked(n_ > 8, 1, "too short"))}])}));
}

TEST_F(InterleaveTest, ALetVariableMayRecur) {
  const Var t("t", kFloat32.WithLanes(4));
  const Expr again = MakeIfThenElse(n_ > 8, MakeLet(t, a_[{Row(3)}], t * t), a_[{Row(4)}]);
  const Expr once = MakeLet(t, a_[{Row(2)}], t + t);
  EXPECT_EQ(GroupsOf({StoreRow(0, once + again), StoreRow(1, again + once)}), std::vector{2});
}

TEST_F(InterleaveTest, KeepsALoadBehindItsGuard) {
  const Expr padded = MakeIfThenElse(n_ > 64, a_[{Row(16)}] * 2, a_[{Row(1)}]);
  EXPECT_FALSE(IsLeftAlone({StoreRow(0, a_[{Row(0)}]), StoreRow(1, padded)}));
}

TEST_F(InterleaveTest, LeavesShortFormulasAlone) {
  EXPECT_TRUE(IsLeftAlone({Store{b_, {Row(0)}, a_[{Row(0)}] * 2 + 1}, Store{b_, {Row(1)}, a_[{Row(1)}] * 2 + 1}}));
}

}  // namespace
}  // namespace kiln::tir
