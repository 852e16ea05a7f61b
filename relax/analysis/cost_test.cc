#include "relax/analysis/cost.h"

#include <optional>

#include "gtest/gtest.h"
#include "ir/expr/build.h"
#include "relax/ir/evaluate.h"
#include "relax/op/gather.h"
#include "relax/op/matmul.h"

namespace kiln::relax {
namespace {

KernelCost KnownCostOf(const tir::PrimFunc& kernel) { return CostOf(kernel).value_or(KernelCost{-1.0, -1.0, -1.0}); }

TEST(CostOf, MatmulDoesTwoOperationsPerTerm) {
  const KernelCost cost =
      KnownCostOf(Legalize(Matmul{}, {{kFloat32, {2, 3}}, {kFloat32, {3, 5}}}, {{kFloat32, {2, 5}}}));
  EXPECT_EQ(AsCount(cost.flops), 2 * 2 * 3 * 5);
  EXPECT_EQ(AsCount(cost.bytes), 4 * (6 + 15 + 10));
}

TEST(CostOf, GatherTouchesOnlyItsRows) {
  const tir::PrimFunc gather = Legalize(Gather{}, {{kFloat32, {1000, 8}}, {kInt64, {2}}}, {{kFloat32, {2, 8}}});
  EXPECT_EQ(AsCount(KnownCostOf(gather).bytes), 64 + 16 + 64);
}

TEST(CostOf, IsAnExpressionOfSymbolicSizes) {
  const Var n("n");
  const KernelCost cost = KnownCostOf(Legalize(Matmul{}, {{kFloat32, {n}}, {kFloat32, {n}}}, {{kFloat32, {}}}));
  EXPECT_EQ(cost.flops, 2.0 * MakeCast(kFloat64, n));
}

}  // namespace
}  // namespace kiln::relax
