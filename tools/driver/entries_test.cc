// What entries share with their callers and each other: state, functions and weights.

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "ir/expr/build.h"
#include "ir/node/status.h"
#include "relax/ir/control.h"
#include "relax/ir/core_ops.h"
#include "relax/ir/host_ops.h"
#include "relax/op/matmul.h"
#include "relax/op/reduce.h"
#include "tir/interpret/testing.h"
#include "tir/ir/stmt.h"
#include "tools/driver/testing.h"

namespace kiln::relax {
namespace {

using driver::Floats;
using driver::Integer;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class StateTest : public driver::ProgramTest {
 protected:
  // cache[position] += x
  StateTest() {
    const Var position("position");
    const Buffer cache("cache", kFloat32, {3});
    const Buffer x("x", kFloat32, {});
    module_.Put(
        tir::PrimFunc{"add_at", {cache, x}, {position}, tir::Store{cache, {position}, cache[{position}] + x[{}]}});
  }

  void AddAt(const Expr& position, const Value& x) {
    ASSERT_EQ(builder_.Require(position < 3, "the cache is full"), absl::OkStatus());
    ASSERT_EQ(builder_.EmitAll(CallTir{"add_at", {position}}, {cache_, x}).status(), absl::OkStatus());
  }

  Value Total() { return Call(Reduce{Reduction::kSum, {0}}, {cache_}); }

  Value cache_ = builder_.AddParam("cache", ValueType::State({kFloat32, {3}}));
};

TEST_F(StateTest, WritesAreNeitherMergedNorDroppedAndReadsSeeTheirOwnTime) {
  const Value before = Call(Fn::kNegate, {cache_});
  const Value unchanged = Call(AsType{kFloat32}, {cache_});
  AddAt(1, Scalar(10));
  AddAt(1, Scalar(10));
  const Value after = Call(Fn::kNegate, {cache_});
  AddAt(2, Scalar(100));
  const Value difference = Call(Fn::kSub, {before, after});
  AddAt(0, Scalar(5));
  Compile({difference, unchanged, cache_});
  EXPECT_TRUE(metadata_.entries.at(0).inputs.at(0).in_place);
  EXPECT_EQ(Run({Floats({1, 2, 3})}), "3[0 20 0] 3[1 2 3] 3[6 22 103] | 3[6 22 103]");
}

TEST_F(StateTest, ALoopThatOnlyWritesStays) {
  const Expr trips = SizeInput();
  const Value first = builder_.Read(cache_);
  const auto accumulate = [&](const Var& i, const Values& /*carried*/) {
    const auto add = [&] {
      AddAt(i, Call(Fn::kAdd, {Total(), Call(Reduce{Reduction::kMax, {0}}, {first})}));
      return Values{};
    };
    EXPECT_TRUE(EmitIf(builder_, Ne(i, 1), add, [] { return Values{}; }).ok());
    return Iteration{};
  };
  ASSERT_TRUE(EmitLoop(builder_, {.trip_count = trips}, accumulate).ok());
  Compile({Total()});
  EXPECT_EQ(Run({Floats({1, 1, 1}), Integer(3)}), "[15] | 3[5 1 9]");
  EXPECT_EQ(Run({Floats({1, 1, 1}), Integer(4)}), "error: the cache is full");
}

TEST_F(StateTest, CallsOutHappenInOrderAndMayFail) {
  std::vector<std::string> calls;
  packed_ = [&](const std::string& name, const std::vector<Array>& tensors, const std::vector<int64_t>& scalars) {
    calls.push_back(name);
    if (name == "bump \"it\"") tensors[0].values<float>()[0] += 1;
    if (name != "repeat") return absl::OkStatus();
    std::ranges::fill(tensors[1].values<float>(), tensors[0].FloatAt(0) * static_cast<double>(scalars[0]));
    return tensors[1].shape() == std::vector<int64_t>{0, 2} ? Error("nothing to repeat") : absl::OkStatus();
  };
  const Expr count = SizeInput();
  for (int i = 0; i < 2; ++i) ASSERT_TRUE(builder_.EmitAll(CallPacked{"bump \"it\""}, {cache_}).ok());
  Call(CallPacked{"unused", {}, {{kFloat32, {0}}}}, {Scalar(1)});
  Compile({Call(Fn::kNegate, {Call(CallPacked{"repeat", {count * 5}, {{kFloat32, {count, 2}}}}, {Total()})})});
  EXPECT_EQ(Run({Floats({1, 2, 3}), Integer(1)}), "1x2[-40 -40] | 3[3 2 3]");
  EXPECT_THAT(std::vector(calls.end() - 4, calls.end()), ElementsAre("bump \"it\"", "bump \"it\"", "unused", "repeat"));
  EXPECT_EQ(Run({Floats({1, 2, 3}), Integer(0)}), "error: nothing to repeat");
}

using EntriesTest = driver::ProgramTest;

TEST_F(EntriesTest, AWeightIsStoredOnceWhateverRowsEachEntryHas) {
  const auto layer = [&](const std::string& name, bool is_one_row) {
    builder_ = Builder(name);
    const Value x = Input({is_one_row ? Expr(1) : builder_.AddSymbol("n"), 64});
    const Value weights = builder_.EmitConstant(tir::RandomArray(kFloat32, {64, 384}, 1));
    return Call(Fn::kAdd, {Call(Matmul{}, {x, weights}), builder_.EmitConstant(tir::RandomArray(kFloat32, {384}, 2))});
  };
  module_.Put(Return({layer("prefill", false)}));
  Compile({layer("decode", true)});
  EXPECT_EQ(weight_bytes_, 4 * (64 + 1) * 384);
  const Array row = tir::RandomArray(kFloat32, {1, 64}, 3);
  EXPECT_EQ(Run({row}, "decode"), Run({row}, "prefill"));
  EXPECT_THAT(Run({tir::RandomArray(kFloat32, {7, 64}, 4)}, "prefill"), HasSubstr("7x384["));
}

}  // namespace
}  // namespace kiln::relax
