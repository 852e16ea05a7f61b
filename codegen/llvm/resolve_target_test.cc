#include "codegen/llvm/resolve_target.h"

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace kiln::codegen {
namespace {

using ::testing::_;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::Not;

Target X86(const std::string& options) { return ResolveTarget("llvm -mtriple=x86_64-linux-gnu " + options).value(); }

TEST(ResolveTarget, DerivesTheModelFromTheFeatures) {
  EXPECT_THAT(X86("").model, FieldsAre(16, 16, false, false, false, false, _, _, _, 4, 0));
  EXPECT_THAT(X86("-mcpu=haswell -num-cores=6").model, FieldsAre(32, 16, false, true, false, true, _, _, _, 6, 0));
  EXPECT_THAT(X86("-mcpu=skylake-avx512").model, FieldsAre(64, 32, true, true, false, true, _, _, _, 4, 0));
  EXPECT_THAT(X86("-mcpu=znver4 -mattr=-avx512f").model, FieldsAre(32, 16, false, true, false, true, _, _, _, 4, 0));
  EXPECT_THAT(ResolveTarget("arm/rk3399")->model, FieldsAre(16, 32, false, true, false, false, _, _, _, 2, 0));
}

TEST(ResolveTarget, RequiresOnlyWhatCodeCanUse) {
  EXPECT_THAT(X86("").required_features, ElementsAre("sse2"));
  EXPECT_THAT(X86("-mattr=+avx2").required_features, IsSupersetOf({"sse4.1", "avx", "avx2"}));
  EXPECT_THAT(X86("-mcpu=znver4").required_features, Not(Contains("clzero")));
  EXPECT_THAT(X86("-mcpu=znver4 -mattr=-avx2").required_features, Not(Contains("avx512vl")));
  EXPECT_THAT(ResolveTarget("arm/rk3399")->required_features, ElementsAre("neon"));
}

TEST(ResolveTarget, SpellsOutTheHost) {
  const Target& host = HostTarget();
  EXPECT_TRUE(HasHostArchitecture(host));
  EXPECT_EQ(ResolveTarget("llvm -mcpu=native")->ToString(), host.ToString());
  EXPECT_EQ(ResolveTarget(host.ToString())->required_features, host.required_features);
  EXPECT_EQ(ResolveTarget(host.ToStringWithCaches())->model.l1_bytes, host.model.l1_bytes);
}

TEST(ResolveTarget, KnowsTheOtherArchitectures) {
  EXPECT_THAT(ResolveTarget("aarch64 -mcpu=neoverse-v1")->required_features,
              ElementsAre("neon", "fullfp16", "dotprod", "i8mm"));
  EXPECT_EQ(ResolveTarget("llvm -mtriple=arm64-apple-darwin")->cpu, "apple-m1");
  EXPECT_EQ(ResolveTarget("riscv64")->model.vector_bytes, 16);
  EXPECT_EQ(ResolveTarget("riscv64 -mcpu=spacemit-x60")->model.vector_bytes, 32);
  EXPECT_THAT(ResolveTarget("wasm32")->required_features, Contains("simd128"));
}

TEST(ResolveLevels, SortsThemAndGivesThemOneLayout) {
  const std::vector<Target> levels = ResolveLevels("x86-64-v4,x86-64-v2,x86-64-v3").value();
  ASSERT_EQ(levels.size(), 3);
  EXPECT_EQ(levels[0].cpu, "x86-64-v2");
  EXPECT_EQ(levels[2].cpu, "x86-64-v4");
  for (const Target& level : levels) EXPECT_EQ(level.model.panel_bytes, 128);
}

TEST(ResolveTarget, NamesWhatIsWrong) {
  const std::vector<std::pair<std::string_view, std::string_view>> cases = {
      {"llvm -mcpu=hasswell", "target `llvm -mcpu=hasswell`: unknown CPU `hasswell`"},
      {"llvm -mcpu=help", "unknown CPU `help`"},
      {"llvm -mattr=+avx3", "unknown feature `avx3`"},
      {"llvm -mtriple=riscv32-linux-gnu", "cannot compile for `riscv32-linux-gnu`"},
      {"llvm -mtriple=x86_64-apple-darwin", "cannot compile for `x86_64-apple-darwin`"},
      {"riscv64 -mcpu=sifive-u74", "cannot do without v"},
      {"riscv64 -mcpu=sifive-e31", "not a 64-bit CPU"},
      {"x86-64-v2,x86-64-v3", "name one"},
      {"x86-64-v3,aarch64", "cannot serve both"},
      {"llvm -mcpu=haswell,broadwell", "the same instructions"},
      {"llvm -mcpu=x86-64,native", "`native` cannot be one of several"},
      {"aarch64 -mcpu=cortex-a76,generic -mattr=+i8mm", "name one"},
      {"llvm -mtriple=x86_64-linux-gnu -mcpu=i486", "not a 64-bit CPU"},
      {"llvm -mtriple=x86_64-linux-gnu -mattr=-sse2", "cannot do without sse2"},
      {"llvm -mtriple=aarch64-linux-gnu -mattr=-neon", "cannot do without neon"},
  };
  for (const auto& [text, error] : cases) EXPECT_THAT(ResolveTarget(text).status().message(), HasSubstr(error));
}

}  // namespace
}  // namespace kiln::codegen
