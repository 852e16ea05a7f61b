#include "relax/transform/plan_arena.h"

#include <algorithm>
#include <random>

#include "gmock/gmock.h"
#include "relax/ir/core_ops.h"

namespace kiln::relax {
namespace {

// Each call reads the one before, and with `skips` some earlier one too.
Function RandomCalls(int seed, bool skips) {
  std::mt19937 random(seed);
  Values values = {Value("x", TensorType{kInt8, {1}})};
  Function function = {"main", values};
  for (int call = 0; call < 20; ++call) {
    const TensorType type = {skips && random() % 3 == 0 ? kFloat32 : kInt8, {static_cast<int64_t>(1 + random() % 99)}};
    Values inputs = {values.back()};
    if (skips) inputs.push_back(values[random() % values.size()]);
    function.bindings.push_back({CallTir{"f", {}, {type}}, inputs, {values.emplace_back("y", type)}});
  }
  function.results = {{"y", values.back()}};
  return function;
}

int64_t BytesOf(const Value& value) { return value.type().StaticBytes().value_or(0); }

TEST(PlanArena, AChainTakesJustItsLargestPair) {
  for (int seed = 0; seed < 50; ++seed) {
    const Function function = RandomCalls(seed, false);
    int64_t largest = 0;
    for (const Binding& call : absl::MakeConstSpan(function.bindings).subspan(1, 18))
      largest = std::max(largest, BytesOf(call.inputs[0]) + BytesOf(call.outputs[0]));
    EXPECT_EQ(PlanArena(function)->bytes, largest) << "seed " << seed;
  }
}

TEST(PlanArena, NoCallOverwritesWhatIsStillRead) {
  for (int seed = 0; seed < 200; ++seed) {
    const Function function = RandomCalls(seed, true);
    const ArenaPlan plan = *PlanArena(function);
    Values owners(plan.bytes);
    for (const Binding& call : absl::MakeConstSpan(function.bindings).first(19)) {
      const Value& output = call.outputs[0];
      ASSERT_EQ(plan.offsets.at(output) % output.dtype().bytes(), 0);
      ASSERT_LE(plan.offsets.at(output) + BytesOf(output), plan.bytes);
      std::fill_n(owners.begin() + plan.offsets.at(output), BytesOf(output), output);
      for (const Value& input : call.inputs) {
        if (input == function.params[0]) continue;
        const auto start = owners.begin() + plan.offsets.at(input);
        EXPECT_EQ(std::count(start, start + BytesOf(input), input), BytesOf(input)) << "seed " << seed;
      }
    }
  }
}

}  // namespace
}  // namespace kiln::relax
