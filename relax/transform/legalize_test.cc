#include "relax/transform/legalize.h"

#include <cstdint>
#include <random>
#include <vector>

#include "gmock/gmock.h"
#include "relax/interpret/interpret.h"
#include "relax/ir/core_ops.h"
#include "relax/op/broadcast.h"
#include "relax/op/conv.h"
#include "relax/op/gather.h"
#include "relax/op/matmul.h"
#include "relax/op/movement.h"
#include "relax/op/normalize.h"
#include "relax/op/reduce.h"
#include "relax/transform/testing.h"

namespace kiln::relax {
namespace {

using ::testing::ElementsAre;
using ::testing::SizeIs;

class LegalizeTest : public GraphTest {
 protected:
  Module Legalized(const Values& results, Fusion fusion = Fusion::kOn) {
    const Function function = Return(results);
    Module module = LegalizeModule(ModuleOf(function), fusion);
    EXPECT_TRUE(ComputesSame(function, module));
    return module;
  }

  Value Dense(const Value& x) { return Call(Fn::kAdd, {Call(Matmul{}, {x, Weight({4, 4})}), Weight({4})}); }
};

TEST_F(LegalizeTest, EqualLayersShareAKernelWhoseWeightsAreConstant) {
  const Value x = Input({builder_.AddSymbol("n"), 4});
  const Module module = Legalized({Call(Fn::kRelu, {Dense(Call(Fn::kRelu, {Dense(x)}))})});
  EXPECT_THAT(Steps(module), ElementsAre("matmul_add_relu", "matmul_add_relu"));
  std::vector<Scope> scopes;
  for (const Buffer& param : module.Find<tir::PrimFunc>("matmul_add_relu")->params) scopes.push_back(param->scope);
  EXPECT_THAT(scopes, ElementsAre(Scope::kGlobal, Scope::kConstant, Scope::kConstant, Scope::kGlobal));
}

TEST_F(LegalizeTest, WithoutFusionEachOperatorIsAKernel) {
  EXPECT_THAT(Steps(Legalized({Dense(Input({2, 4}))}, Fusion::kOff)), ElementsAre("matmul", "add"));
}

TEST_F(LegalizeTest, EpilogueMayBranchAndEndInATranspose) {
  const Value conv = Call(Conv{}, {Input({1, 3, 3, 2}), Weight({4, 2, 2, 2})});
  const Value swish = Call(Fn::kMul, {conv, Call(Fn::kSigmoid, {conv})});
  EXPECT_THAT(Steps(Legalized({Call(Transpose{{0, 2, 1, 3}}, {swish})})), ElementsAre("conv_sigmoid_mul_transpose"));
}

TEST_F(LegalizeTest, EpilogueStopsAtAValueThatIsNeededElsewhere) {
  const Value dense = Dense(Input({2, 4}));
  const Value sum = Call(Fn::kAdd, {Call(Matmul{}, {Call(Fn::kRelu, {dense}), Weight({4, 4})}), dense});
  EXPECT_THAT(Steps(Legalized({sum})), ElementsAre("matmul_add", "relu", "matmul_add_1"));
}

TEST_F(LegalizeTest, AttentionReadsItsHeadsInPlace) {
  const Var length = builder_.AddSymbol("length");
  const Value merged = Input({2, length, 12});
  const auto heads = [&](int part, const std::vector<int>& axes) {
    const Value slice = Call(Slice::Along(merged.shape(), 2, part * 4, 4), {merged});
    return Call(Transpose{axes}, {Call(Reshape{{2, length, 2, 2}}, {slice})});
  };
  const Value scores = Call(Matmul{}, {heads(0, {0, 2, 1, 3}), heads(1, {0, 2, 3, 1})});
  const Value weights = Call(Softmax{3}, {Call(Fn::kAdd, {scores, Input({2, 1, 1, length})})});
  const Value mixed = Call(Transpose{{0, 2, 1, 3}}, {Call(Matmul{}, {weights, heads(2, {0, 2, 1, 3})})});
  EXPECT_THAT(Steps(Legalized({Call(Reshape{{2, length, 4}}, {mixed})})),
              ElementsAre("matmul_add_softmax_matmul_transpose", "reshape"));
}

TEST_F(LegalizeTest, OperandThatWouldNeedDivisionIsStored) {
  const Value flat = Call(Reshape{{6, 4}}, {Call(Transpose{{1, 0, 2}}, {Input({2, 3, 4})})});
  EXPECT_THAT(Steps(Legalized({Call(Matmul{}, {flat, Weight({4, 2})})})),
              ElementsAre("transpose", "reshape", "matmul"));
}

TEST_F(LegalizeTest, ArithmeticIsNotRepeatedUnderABroadcast) {
  const Value row = Call(BroadcastTo{{3, 4}}, {Call(Fn::kExp, {Input({4})})});
  EXPECT_THAT(Steps(Legalized({Call(Fn::kAdd, {Input({3, 4}), row})})), ElementsAre("exp", "broadcast_to_add"));
}

TEST_F(LegalizeTest, ReductionTakesAPrologueAndAnEpilogue) {
  const Value sum = Call(Reduce{Reduction::kSum, {1}}, {Call(Fn::kAbs, {Input({3, 4})})});
  EXPECT_THAT(Steps(Legalized({Call(Fn::kSqrt, {sum})})), ElementsAre("abs_sum_sqrt"));
}

TEST_F(LegalizeTest, OneElementBecomesALiteralButItsIndexIsStillChecked) {
  const Value indices = builder_.AddParam("indices", {kInt64, {2}});
  const Module module = LegalizeModule(ModuleOf(Return({Call(Gather{}, {Weight({1}), indices})})));
  EXPECT_THAT(module.Find<tir::PrimFunc>("gather")->params, SizeIs(2));
  EXPECT_TRUE(Interpret(module, "main", {Array::Of<int64_t>(kInt64, {2}, {0, -1})}).ok());
  EXPECT_FALSE(Interpret(module, "main", {Array::Of<int64_t>(kInt64, {2}, {0, 1})}).ok());
}

TEST_F(LegalizeTest, ResultsWithoutStorageOfTheirOwnAreCopied) {
  const Value x = Input({4});
  const Value y = Call(Fn::kAbs, {x});
  EXPECT_THAT(Steps(Legalized({x, Weight({4}), y, Call(Reshape{{1, 4}}, {y})})),
              ElementsAre("abs", "reshape", "copy", "copy", "copy_1"));
}

TEST_F(LegalizeTest, LongChainIsCutIntoBoundedGroups) {
  Value x = Input({2});
  for (int i = 0; i < 240; ++i) x = Call(Fn::kNegate, {x});
  EXPECT_THAT(Steps(Legalized({x})), SizeIs(10));
}

TEST_F(LegalizeTest, RandomGraphsKeepTheirResults) {
  for (int seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    builder_ = Builder();
    Values values = {Input({4, 4}), Input({4, 4}), Weight({4, 4})};
    const auto pick = [&] { return values[values.size() - 1 - (random() % 3)]; };
    while (values.size() < 16) {
      switch (random() % 7) {
        case 0: values.push_back(Call(Matmul{}, {pick(), pick()})); break;
        case 1: values.push_back(Call(Transpose{{1, 0}}, {pick()})); break;
        case 2: values.push_back(Call(Reshape{{4, 4}}, {Call(Reshape{{2, 8}}, {pick()})})); break;
        case 3: values.push_back(Call(Fn::kMax, {pick(), Call(Reduce{Reduction::kMin, {1}}, {pick()})})); break;
        case 4: values.push_back(Call(Softmax{1}, {pick()})); break;
        case 5: values.push_back(Call(Fn::kTanh, {pick()})); break;
        default: values.push_back(Call(Fn::kSub, {pick(), pick()})); break;
      }
    }
    Legalized({values.back(), values[random() % values.size()]});
  }
}

}  // namespace
}  // namespace kiln::relax
