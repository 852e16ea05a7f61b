#include <kiln/runtime.hpp>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/shipping/doubler.h"
#include "tests/shipping/fixed-doubler.h"

namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

std::vector<float> Apply(const kiln::Model& model, std::vector<float> x) {
  std::vector<float> y(x.size());
  kiln::Session(model).Run({{x.data(), {std::ssize(x)}}}, {{y.data(), {std::ssize(y)}}});
  return y;
}

TEST(StaticLibraries, SeveralLinkIntoOneProgram) {
  const kiln::Model any(kiln_model_doubler);
  const kiln::Model fixed(kiln_model_fixed_doubler, {.weights_path = "tests/shipping/fixed-doubler.a.weights"});
  EXPECT_THAT(Apply(any, {1, 2}), ElementsAre(2, 4));
  EXPECT_THAT(Apply(fixed, {1, 2, 3}), ElementsAre(2, 4, 6));
  EXPECT_THAT([&] { Apply(fixed, {1, 2}); }, ThrowsMessage<kiln::Error>(HasSubstr("expected float32[3]")));
  EXPECT_THAT(any.target(), HasSubstr(__builtin_cpu_supports("avx2") ? "-mcpu=x86-64-v3" : "-mcpu=x86-64 "));
}

}  // namespace
