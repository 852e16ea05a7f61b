// Offloaded graphs through the whole compiler.

#include "relax/transform/offload.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "ir/node/status.h"
#include "relax/ir/control.h"
#include "tools/driver/testing.h"

namespace kiln::relax {
namespace {

using driver::Floats;
using driver::Integer;

class OffloadedProgramTest : public driver::ProgramTest {
 protected:
  // Gives each `relu(a + b)` to a back end whose code is `code`.
  void CompileWith(const std::string& code, const Values& results) {
    const auto generate = [&](const Composite& /*composite*/) { return std::optional(code); };
    const BackEnd back_end = {"test", {{"add_relu", Of(Fn::kRelu, {Any() + Any()})}}, generate};
    module_ = *Offload(ModuleOf(Return(results)), back_end);
    packed_ = [this, code](const std::string& name, const std::vector<Array>& tensors, const std::vector<int64_t>&) {
      ++calls_;
      for (int64_t i = 0; i < tensors[2].size(); ++i) {
        const double sum = tensors[0].FloatAt(i) + tensors[1].FloatAt(i % tensors[1].size());
        tensors[2].values<float>()[i] = static_cast<float>(std::max(sum, 0.0));
      }
      return name == "test:" + code ? absl::OkStatus() : Error("the code has changed");
    };
    builder_ = Builder("identity");
    Compile({Input({1})});
  }

  Value Layer(const Value& x) { return Call(Fn::kRelu, {Call(Fn::kAdd, {x, builder_.EmitConstant(Floats({1, -2}))})}); }

  int calls_ = 0;
};

TEST_F(OffloadedProgramTest, AnyCodeSurvivesPrintingParsingAndCompiling) {
  std::string code = "\"\"\" ''' {} {{ \\n \\ %s # é \xED\xA0\x80 \xF0\x9F\x94\xA5 \xE2\x80\xA8\r\n";
  while (code.size() < 200000) code += static_cast<char>(1 + code.size() % 255);
  CompileWith(code, {Layer(Input({2}))});
  EXPECT_EQ(Run({Floats({3, 1})}), "2[4 0]");
  EXPECT_EQ(calls_, 3);
}

TEST_F(OffloadedProgramTest, CallsMixWithKernelsAndLoopsAtAnySize) {
  const Value x = Input({builder_.AddSymbol("n"), 2});
  const auto step = [&](const Var& /*index*/, const Values& carried) -> absl::StatusOr<Iteration> {
    return Iteration{.carried = {Call(Fn::kMul, {Layer(carried[0]), Scalar(2)})}};
  };
  const LoopResults loop = *EmitLoop(builder_, {.trip_count = SizeInput(), .carried = {Call(Fn::kNegate, {x})}}, step);
  CompileWith("", {Layer(loop.carried[0])});
  EXPECT_EQ(Run({Floats({2, 2}, {-1, -9, 5, 0}), Integer(2)}), "2x2[11 22 3 0]");
  EXPECT_EQ(calls_, 3 * 3);
  EXPECT_EQ(Run({Floats({0, 2}, {}), Integer(1)}), "0x2[]");
}

}  // namespace
}  // namespace kiln::relax
