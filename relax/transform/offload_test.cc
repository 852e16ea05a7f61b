#include "relax/transform/offload.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "ir/expr/build.h"
#include "ir/expr/visit.h"
#include "ir/node/status.h"
#include "relax/analysis/verify.h"
#include "relax/interpret/interpret.h"
#include "relax/ir/control.h"
#include "relax/ir/core_ops.h"
#include "relax/ir/host_ops.h"
#include "relax/op/conv.h"
#include "relax/op/matmul.h"
#include "relax/transform/legalize.h"
#include "relax/transform/plan_memory.h"
#include "relax/transform/testing.h"
#include "tir/interpret/testing.h"

namespace kiln::relax {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Code = absl::StatusOr<std::optional<std::string>>;

Pattern Relu(const Pattern& x) { return Of(Fn::kRelu, {x}); }
Pattern Anything() {
  return OfOp([](const Op& /*op*/) { return true; });
}

// Its back end's code is the number of a composite, which runs by being interpreted.
class OffloadTest : public GraphTest {
 protected:
  // The patterns' names for the calls, and the names of the other operators. The results must stay the same.
  std::vector<std::string> Partition(const Function& function, std::vector<CompositePattern> patterns) {
    offered_.clear();
    const auto generate = [&](const Composite& composite) -> Code {
      KILN_RETURN_IF_ERROR(Verify(composite.function));
      offered_.push_back(composite);
      if (composite.pattern == "declined") return std::nullopt;
      return std::to_string(offered_.size() - 1);
    };
    const absl::StatusOr<Module> module = Offload(ModuleOf(function), {"test", std::move(patterns), generate});
    if (!module.ok()) return {module.status().ToString()};
    after_ = *module->Find<Function>("main");
    EXPECT_EQ(Verify(*module), absl::OkStatus());
    for (const int64_t size : {3, 6}) ExpectSameResults(function, *module, size);

    std::vector<std::string> steps;
    ForEachBinding(after_, [&](const Binding& binding) {
      const auto* call = binding.op.As<CallPacked>();
      if (binding.op.Is<Constant>() || binding.op.Is<Check>()) return;
      steps.emplace_back(call != nullptr ? CompositeOf(call->function).pattern : binding.op.name());
    });
    return steps;
  }

  Value Dense(const Value& x) { return Call(Fn::kAdd, {Call(Matmul{}, {x, Weight({4, 4})}), Weight({4})}); }

  const CompositePattern matmul_ = {"matmul*", Of<Matmul>()};
  const CompositePattern dense_ = {"dense", Of<Matmul>() + Any()};
  const CompositePattern dense_relu_ = {"dense_relu", Relu(dense_.pattern)};
  const CompositePattern add_relu_ = {"add_relu", Relu(Any() + Any())};
  std::vector<Composite> offered_;
  Function after_;

 private:
  const Composite& CompositeOf(const std::string& name) const {
    EXPECT_TRUE(name.starts_with("test:"));
    return offered_.at(std::stoi(name.substr(5)));
  }

  void ExpectSameResults(const Function& before, const Module& after, int64_t size) const {
    VarMap sizes;
    for (const Symbol& symbol : before.symbols) sizes[symbol.var] = size;
    std::vector<Datum> inputs;
    for (const Value& param : before.params) {
      inputs.emplace_back(
          tir::RandomArray(param.dtype(), *StaticShape(Substitute(param.shape(), sizes)), inputs.size()));
    }
    const auto serve = [&](const std::string& name, const std::vector<Array>& tensors, const std::vector<int64_t>&) {
      const Function& function = CompositeOf(name).function;
      const auto outputs = tensors.begin() + std::ssize(function.params);
      const absl::StatusOr<std::vector<Array>> results = Interpret(function, {tensors.begin(), outputs});
      for (int i = 0; results.ok() && i < std::ssize(*results); ++i) {
        if ((*results)[i].shape() != outputs[i].shape()) return Error("the composite gives another shape");
        std::copy_n((*results)[i].data(), outputs[i].bytes(), outputs[i].data());
      }
      return results.status();
    };
    const auto expected = InterpretValues(ModuleOf(before), "main", inputs);
    const auto actual = InterpretValues(after, "main", inputs, {serve});
    ASSERT_EQ(expected.status(), absl::OkStatus());
    ASSERT_EQ(actual.status(), absl::OkStatus());
    EXPECT_TRUE(*actual == *expected);
  }
};

TEST_F(OffloadTest, ACompositeTakesItsLeavesInOrderAndKeepsScalars) {
  const Value x = Input({builder_.AddSymbol("n", {1, 9}), 4});
  const Value bias = Weight({4});
  builder_.SetSources({"gemm"});
  const Value sum = Call(Fn::kAdd, {bias, Call(Matmul{}, {x, Weight({4, 4})})});
  builder_.SetSources({"scale"});
  const Value y = Call(Fn::kMul, {Call(Fn::kMul, {sum, Weight({1})}), x});
  EXPECT_THAT(Partition(Return({y}), {{"all", dense_.pattern * Any() * Any()}}), ElementsAre("all"));

  ASSERT_EQ(offered_.size(), 1);
  const Function& function = offered_[0].function;
  EXPECT_EQ(function.name, "main");
  EXPECT_EQ(TypesOf(function.params), (Types{x.type(), {kFloat32, {4, 4}}, bias.type()}));
  EXPECT_THAT(offered_[0].is_constant, ElementsAre(false, true, true));
  EXPECT_EQ(function.symbols.at(0).bounds.max, 9);
  EXPECT_EQ(after_.bindings.size(), 3);
  EXPECT_THAT(after_.bindings.back().sources, ElementsAre("gemm", "scale"));
}

TEST_F(OffloadTest, ALargerMatchWinsOverOneInsideIt) {
  const Function function = Return({Dense(Call(Fn::kRelu, {Dense(Input({2, 4}))}))});
  EXPECT_THAT(Partition(function, {matmul_, dense_, dense_relu_}), ElementsAre("dense_relu", "dense"));
  EXPECT_EQ(offered_.size(), 2);
}

TEST_F(OffloadTest, OtherwiseTheEarlierPatternWins) {
  const Function function = Return({Call(Fn::kRelu, {Dense(Input({2, 4}))})});
  EXPECT_THAT(Partition(function, {add_relu_, dense_relu_}), ElementsAre("matmul", "add_relu"));
  EXPECT_THAT(Partition(function, {dense_relu_, add_relu_}), ElementsAre("dense_relu"));
  EXPECT_THAT(Partition(function, {add_relu_, dense_}), ElementsAre("matmul", "add_relu"));
  EXPECT_THAT(Partition(function, {dense_, add_relu_}), ElementsAre("dense", "elementwise"));
  EXPECT_EQ(offered_.size(), 1);
}

TEST_F(OffloadTest, WhatIsDeclinedIsLeftToOthers) {
  const Function function = Return({Call(Fn::kRelu, {Dense(Input({2, 4}))})});
  EXPECT_THAT(Partition(function, {{"declined", dense_relu_.pattern}, matmul_}),
              ElementsAre("matmul*", "elementwise", "elementwise"));
  EXPECT_THAT(Partition(function, {{"declined", dense_.pattern}, add_relu_}), ElementsAre("matmul", "add_relu"));
  EXPECT_THAT(Partition(function, {{"declined", Any() + Any()}}), ElementsAre("matmul", "elementwise", "elementwise"));
  EXPECT_EQ(offered_.size(), 1) << "though it matches in both orders";
}

TEST_F(OffloadTest, AValueThatIsUsedElsewhereEndsAMatch) {
  const Value x = Input({2, 4}), returned = Dense(x), shared = Dense(x);
  const Value y = Call(Fn::kSub, {Call(Fn::kRelu, {shared}), shared});
  const Function function = Return({Call(Fn::kRelu, {returned}), returned, y});
  EXPECT_THAT(Partition(function, {{"layer", Optional(dense_relu_.pattern)}}),
              ElementsAre("layer", "layer", "elementwise", "elementwise", "elementwise"));
  EXPECT_THAT(Partition(function, {{"diamond", dense_relu_.pattern - Any()}}),
              ElementsAre("matmul", "elementwise", "diamond", "elementwise"));
}

TEST_F(OffloadTest, AnExtentWhoseSymbolsNoLeafGivesBecomesASymbol) {
  const Conv halve = {{.strides = {2}, .pad_before = {1}, .pad_after = {1}}};
  const Value x = Input({builder_.AddSymbol("n"), builder_.AddSymbol("w"), 2});
  const Value y = Call(halve, {Call(halve, {x, Weight({2, 2, 3})}), Weight({2, 2, 3})});
  const Value z = Call(Reshape{{y.shape()[0], y.shape()[1] * 2}}, {Call(Fn::kRelu, {y})});
  EXPECT_THAT(Partition(Return({z}), {{"conv", Optional(Relu(Of<Conv>()))}}), ElementsAre("conv", "conv", "reshape"));
  EXPECT_TRUE(offered_.at(0).function.params[0].shape()[1].Is<Variable>());
}

TEST_F(OffloadTest, AMatchThatNeedsASizeFromElsewhereIsNotOffered) {
  const Var n = builder_.AddSymbol("n"), m = builder_.AddSymbol("m");
  const Value flat = Call(Reshape{{n * m}}, {Input({n, m})});
  const Function function = Return({Call(Reshape{{m, n}}, {Call(Fn::kRelu, {flat})})});
  EXPECT_THAT(Partition(function, {{"any", Anything()}}), ElementsAre("any", "any", "reshape"));
}

TEST_F(OffloadTest, WorksInRegionsAndLeavesHostOperators) {
  const Var n = builder_.AddSymbol("n");
  const Value x = Input({n, 4}), weights = Weight({4, 4});
  const auto step = [&](const Var& /*index*/, const Values& carried) -> absl::StatusOr<Iteration> {
    KILN_ASSIGN_OR_RETURN(const Values next,
                          EmitIf(
                              builder_, n > 4, [&] { return Values{Call(Matmul{}, {carried[0], weights})}; },
                              [&] { return Values{Call(Fn::kAdd, {carried[0], x})}; }));
    return Iteration{.carried = next};
  };
  const Function function = Return(EmitLoop(builder_, {.trip_count = 2, .carried = {x}}, step)->carried);
  EXPECT_THAT(Partition(function, {matmul_, {"any", Anything()}}), ElementsAre("loop", "if", "matmul*", "any"));
  EXPECT_THAT(offered_.at(0).is_constant, ElementsAre(false, true));
}

TEST_F(OffloadTest, LeavesDeadOperatorsAndPatternsWithoutOperators) {
  const Value x = Input({2, 4});
  Function function = Return({Call(Fn::kRelu, {x})});
  EXPECT_THAT(Partition(function, {{"leaf", Any()}}), ElementsAre("elementwise"));
  function.results[0].value = x;
  EXPECT_THAT(Partition(function, {{"any", Anything()}}), IsEmpty());
}

TEST_F(OffloadTest, LeavesWhatACallOutCannotTake) {
  const Value narrow = Call(AsType{DType{kDLInt, 4}}, {Input({2, 4})});
  const Function function = Return({Call(AsType{kFloat32}, {narrow})});
  EXPECT_THAT(Partition(function, {{"one", Of<AsType>()}}), ElementsAre("astype", "astype"));
  EXPECT_THAT(Partition(function, {{"both", Of<AsType>({Of<AsType>()})}}), ElementsAre("both"));
}

TEST_F(OffloadTest, LeavesKernelsAndRefusesAMemoryPlan) {
  const BackEnd greedy = {"test", {{"any", Anything()}}, [](const Composite& /*composite*/) -> Code { return ""; }};
  const Module legalized = LegalizeModule(ModuleOf(Return({Dense(Input({2, 4}))})));
  EXPECT_EQ(Steps(*Offload(legalized, greedy)), Steps(legalized));
  EXPECT_THAT(Offload(*PlanMemory(legalized), greedy).status().message(), HasSubstr("before `plan-memory`"));
}

TEST_F(OffloadTest, TakesLinearTime) {
  constexpr int kLayers = 5000;
  const Value shared = Weight({4});
  Value y = Input({4});
  for (int i = 0; i < kLayers; ++i) y = Call(Fn::kRelu, {Call(Fn::kAdd, {y, shared})});
  int tests = 0, calls = 0;
  const Pattern counted = Any().Where([&](const Value& /*value*/) { return ++tests > 0; });
  const auto generate = [&](const Composite& /*composite*/) -> Code { return std::to_string(++calls); };
  ASSERT_TRUE(Offload(ModuleOf(Return({y})), {"test", {{"layer", Relu(counted + Any())}}, generate}).ok());
  EXPECT_EQ(calls, kLayers);
  EXPECT_EQ(tests, kLayers);
}

TEST_F(OffloadTest, SaysWhatIsWrongWithABackEnd) {
  builder_.SetSources({"fc"});
  const Module module = ModuleOf(Return({Dense(Input({2, 4}))}));
  const auto error_of = [&](const std::string& name, const Code& code) {
    const auto generate = [&](const Composite& /*composite*/) { return code; };
    return std::string(Offload(module, {name, {dense_}, generate}).status().message());
  };
  EXPECT_EQ(error_of("c", Error("no")), "node `fc`: the back end `c` failed on its pattern `dense`: no");
  EXPECT_THAT(error_of("c", std::string("a\0b", 3)), HasSubstr("its code holds a null character"));
  for (const std::string name : {"", "a:b"}) EXPECT_THAT(error_of(name, "code"), HasSubstr("needs a name"));
  EXPECT_THAT(Offload(module, {"c", {dense_}, nullptr}).status().message(), HasSubstr("has no function"));
}

}  // namespace
}  // namespace kiln::relax
